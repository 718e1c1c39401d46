package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/conformance/internal/lockstep"
)

const (
	// A difference is cut to this many lines a side, of this many characters, unless --verbose is given.
	shownLines = 4
	shownWidth = 300

	refusedReason  = "refused by Camunda"
	acceptedByOnly = "refused by Camunda only (not a failure)"
	differsAnyway  = "even without an import (not a failure)"
)

// report prints results as they come, and sums them up.
type report struct {
	opts options
	out  io.Writer

	skipped            map[string]int // by reason
	differences        map[string][]result
	passed, failed     int
	unknown            int // failures that --known does not name
	runs, steps        int
	imports            lockstep.Imports
	recorded, agreed   coverage
	elements, deployed int
}

// coverage is what a set of models achieved.
type coverage struct{ ended, reached int }

func newReport(opts options, out io.Writer) *report {
	return &report{opts: opts, out: out, skipped: map[string]int{}, differences: map[string][]result{}}
}

func (r *report) printf(format string, args ...any) { fmt.Fprintf(r.out, format+"\n", args...) }

func (r *report) add(res result) {
	if r.opts.Verbose {
		r.trace(res)
	}
	if res.recording.Refusal != "" {
		r.skipped[refusedReason]++
		if res.difference != nil {
			r.differences[acceptedByOnly] = append(r.differences[acceptedByOnly], res)
		}
		return
	}
	if d := res.difference; r.opts.Import && d != nil && d.Imported == nil && d.Kind != "breakdown" {
		r.skipped["differ without an import"]++
		r.differences[differsAnyway] = append(r.differences[differsAnyway], res)
		return
	}
	r.imports.Made += res.imports.Made
	r.imports.CutShort += res.imports.CutShort
	reached, all := lockstep.Coverage(res.model, res.recording.Runs)
	r.deployed++
	r.elements += all
	r.recorded.add(res, reached)
	for _, run := range res.recording.Runs {
		r.runs++
		r.steps += len(run.Steps)
	}
	if res.difference == nil {
		r.passed++
		r.agreed.add(res, reached)
		return
	}
	r.failed++
	if !bytes.Contains(r.opts.Known, []byte(res.path)) {
		r.unknown++
	}
	r.differences[res.difference.Kind] = append(r.differences[res.difference.Kind], res)
	if !r.opts.Kinds {
		r.show("FAIL", res)
	}
}

func (c *coverage) add(res result, reached int) {
	c.reached += reached
	if res.recording.Ended() {
		c.ended++
	}
}

func (r *report) show(prefix string, res result) {
	d := res.difference
	r.printf("%s %s: %s", prefix, res.path, d.Kind)
	if d.Imported != nil {
		r.printf("    run %d, imported after step %d", d.Run, *d.Imported)
	}
	if d.Step > 0 {
		r.showLines(fmt.Sprintf("run %d, step %d:", d.Run, d.Step), []string{d.Action.String()})
	}
	r.showLines("Camunda:", d.Want)
	r.showLines("Potok:  ", d.Got)
}

func (r *report) showLines(prefix string, lines []string) {
	for i, line := range lines {
		switch {
		case r.opts.Verbose:
			r.printf("    %s %s", prefix, line)
		case i == shownLines:
			r.printf("    %s and %d more", prefix, len(lines)-i)
			return
		default:
			r.printf("    %s %.*s", prefix, shownWidth, strings.Join(strings.Fields(line), " "))
		}
	}
}

// trace prints a recording, with each step's lines as changes to those before.
func (r *report) trace(res result) {
	reached, all := lockstep.Coverage(res.model, res.recording.Runs)
	r.printf("MODEL %s: %d of %d elements reached %s", res.path, reached, all, res.recording.Refusal)
	for _, f := range res.model.Files[1:] {
		r.printf("  deployed with %s", f.Name)
	}
	for i, run := range res.recording.Runs {
		var before []string
		for j, step := range run.Steps {
			r.printf("  run %d, step %d: %s", i+1, j+1, step.Action)
			if step.Refusal != 0 {
				r.printf("    ! %d %s", step.Refusal, step.Message)
			}
			gone, come := lockstep.Unmatched(before, step.Lines)
			r.showLines("-", gone)
			r.showLines("+", come)
			before = step.Lines
		}
		r.printf("  run %d ended: %t; %s", i+1, run.Ended, strings.Join(run.Reached, ", "))
	}
}

// finish prints the totals, and reports whether every failure is a known one.
func (r *report) finish() bool {
	kinds := slices.SortedFunc(maps.Keys(r.differences), func(a, b string) int {
		return cmp.Or(len(r.differences[b])-len(r.differences[a]), cmp.Compare(a, b))
	})
	if r.opts.Kinds {
		for _, kind := range kinds {
			r.printf("\n== %s: %d", kind, len(r.differences[kind]))
			for _, res := range r.differences[kind] {
				r.show(" ", res)
			}
		}
	}
	r.printf("")
	for _, kind := range kinds {
		r.printf("%5d differ: %s", len(r.differences[kind]), kind)
	}
	skipped := 0
	for _, reason := range slices.Sorted(maps.Keys(r.skipped)) {
		r.printf("%5d skipped: %s", r.skipped[reason], reason)
		skipped += r.skipped[reason]
	}
	r.printf("Camunda deployed %d models, and took %d steps in %d runs.", r.deployed, r.steps, r.runs)
	if r.opts.Import {
		r.printf("Potok took over %d times. In %d runs Camunda left its own recording, and the rest was not imported.",
			r.imports.Made, r.imports.CutShort)
	}
	r.summarise("On Camunda", r.recorded)
	if r.opts.Record {
		r.printf("%d recorded, %d skipped", r.deployed, skipped)
		return true
	}
	r.summarise("In the models that agree", r.agreed)
	refused := r.skipped[refusedReason]
	r.printf("Of %d models that Camunda refused, both refused %d.", refused, refused-len(r.differences[acceptedByOnly]))
	r.printf("%d passed, %d failed, %d skipped", r.passed, r.failed, skipped)
	return r.unknown == 0
}

func (r *report) summarise(where string, c coverage) {
	r.printf("%s, %d of %d models ran to their end, and %d of %d elements were reached (%.1f%%).",
		where, c.ended, r.deployed, c.reached, r.elements, 100*float64(c.reached)/float64(max(r.elements, 1)))
}
