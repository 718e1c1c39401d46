// Package spelling finds the name that a misspelt one was meant to be.
package spelling

import (
	"iter"
	"strings"
)

const maxName = 64 // bytes

// Closest returns the candidate that differs least from name, or "" if none is
// close enough to be a slip. Of equally close ones it takes the first by spelling.
func Closest(name string, candidates iter.Seq[string]) string {
	if len(name) > maxName {
		return ""
	}
	best, least := "", min(len(name)/3, 3)+1
	for candidate := range candidates {
		if candidate == name || max(len(candidate)-len(name), len(name)-len(candidate)) > least {
			continue
		}
		d := distance(strings.ToLower(name), strings.ToLower(candidate))
		if d < least || d == least && best != "" && candidate < best {
			best, least = candidate, d
		}
	}
	return best
}

// distance counts the insertions, deletions and substitutions that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
