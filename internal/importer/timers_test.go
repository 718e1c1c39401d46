package importer

import (
	"slices"
	"testing"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/schedule"
)

// The firings are those that Camunda's DurationHelper gives for each REPEAT_, in a JVM in Berlin.
func TestACycleKeepsItsRemainingFirings(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	const layout, daily = "2006-01-02 15:04:05.000", "R3/2030-03-29T09:00:00/P1D"
	for name, c := range map[string]struct {
		job  job
		due  string
		want []string
	}{
		"into summer time": {job{Repeat: daily}, "2030-03-30 09:00:00.400",
			[]string{"2030-03-31 09:00:00.000", "2030-04-01 09:00:00.000"}},
		"the last": {job{Repeat: daily}, "2030-04-01 09:00:00.000", nil},
		"moved with all that follow": {job{Repeat: daily, RepeatOffset: 600_000}, "2030-03-31 09:10:00.000",
			[]string{"2030-04-01 09:10:00.000"}},
		"set as a second ended": {job{Repeat: "R2/2030-01-01T09:00:00/PT1H"}, "2030-01-01 09:59:59.999",
			[]string{"2030-01-01 10:59:59.999"}},
		"failed, and repeated by another job": {job{Repeat: daily, Configuration: "t" + repeated},
			"2030-03-30 09:00:00.400", nil},
	} {
		due, _ := time.ParseInLocation(layout, c.due, berlin)
		c.job.Due = core.At(due)
		text, err := c.job.cycle(berlin)
		var got []string
		for fired := 1; err == nil && text != "" && fired < 9; fired++ {
			plan, _ := schedule.Parse(schedule.Cycle, text, time.UTC)
			var ok bool
			if due, ok = plan.Next(fired, due, due); !ok {
				break
			}
			got = append(got, due.In(berlin).Format(layout))
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: %q fires at %v, want %v (%v)", name, text, got, c.want, err)
		}
	}
}
