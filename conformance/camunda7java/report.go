package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// particulars are the parts of a failure's message that differ from test to test.
var particulars = regexp.MustCompile(`'[^']*'|"[^"]*"|<[^>]*>|\d+`)

// kindOf words a failure so that those of one kind read the same.
func kindOf(reason string) string {
	class, message, _ := strings.Cut(reason, ": ")
	if strings.Contains(class, "Assertion") || class == "ComparisonFailure" {
		return "an assertion does not hold"
	}
	message, _, _ = strings.Cut(message, "\n")
	return fmt.Sprintf("%s: %.160s", class, particulars.ReplaceAllString(message, "…"))
}

// report lists the failures by reason, the commonest first, and ends with the totals.
func report(w io.Writer, results []result, verbose bool) {
	totals, groups := map[string]int{}, map[string][]result{}
	for _, r := range results {
		totals[r.Outcome]++
		switch r.Outcome {
		case failed:
			heading := "Failed, " + kindOf(r.Reason)
			groups[heading] = append(groups[heading], r)
		case skipped:
			groups["Skipped, "+r.Reason] = append(groups["Skipped, "+r.Reason], r)
		}
	}
	headings := slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(a[0], b[0]), len(groups[b])-len(groups[a]), cmp.Compare(a, b))
	})
	for _, heading := range headings {
		fmt.Fprintf(w, "%s (%d)\n", heading, len(groups[heading]))
		for _, r := range groups[heading] {
			name := strings.TrimPrefix(r.Test, "org.camunda.bpm.engine.test.")
			switch reason := strings.Join(strings.Fields(r.Reason), " "); {
			case verbose:
				fmt.Fprintf(w, "  %s: %.400s (%.200s)\n", name, reason, strings.Join(strings.Fields(r.Detail), " "))
			case r.Outcome == failed:
				fmt.Fprintf(w, "  %s: %.160s\n", name, reason)
			}
		}
	}
	fmt.Fprintf(w, "%d passed, %d failed, %d skipped\n", totals[passed], totals[failed], totals[skipped])
}
