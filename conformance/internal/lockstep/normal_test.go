package lockstep

import (
	"slices"
	"testing"
	"time"
)

func TestLinesFromTwoEnginesAgreeOnlyInWhatMustDiffer(t *testing.T) {
	now := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	recorded := []string{
		normal(`variable p id = String "p:1:24826972-0095-11f2-bd25-02fc00000001"`, now),
		normal(`task p/t due="2026-03-03T09:00:00.250+0000"`, now),
		`variable p n = Integer 1`,
		`waiting p/t`,
		`waiting p/t`,
	}
	seen := []string{
		`variable p id = String "p:1:17"`,
		normal(`task p/t due="2026-04-03T09:00:01.000+0000"`, now.AddDate(0, 1, 0)),
		`variable p n = Long 1`,
		`waiting p/t`,
	}
	missing, extra := Unmatched(recorded, seen)
	if !slices.Equal(missing, []string{`variable p n = Integer 1`, `waiting p/t`}) ||
		!slices.Equal(extra, []string{`variable p n = Long 1`}) {
		t.Errorf("missing %q, extra %q", missing, extra)
	}
}

func TestOlderID(t *testing.T) {
	for _, pair := range [][2]string{
		{"99", "100"},
		{"ffffff00-0095-11f2-bd25-02fc00000001", "00000010-0096-11f2-bd25-02fc00000001"},
	} {
		if olderID(pair[0], pair[1]) >= 0 {
			t.Errorf("%s should be older than %s", pair[0], pair[1])
		}
	}
}
