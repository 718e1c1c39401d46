package report

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/potok/potok/internal/db"
)

// ProcessTimes says where the tickets of one process spent their working time.
type ProcessTimes struct {
	Process string     `json:"process"`
	Name    string     `json:"name"`
	XML     string     `json:"xml" doc:"The picture of its latest version. Empty if the engine does not give that."`
	Tickets int64      `json:"tickets"`
	Steps   []StepTime `json:"steps" doc:"The one that used most comes first."`
}

// StepTime is the working time of one step.
type StepTime struct {
	Element       string  `json:"element"`
	Name          string  `json:"name"`
	Waiting       bool    `json:"waiting,omitempty" doc:"It waits for the customer."`
	Tickets       int64   `json:"tickets"`
	TotalSeconds  float64 `json:"totalSeconds"`
	MedianSeconds float64 `json:"medianSeconds"`
	P90Seconds    float64 `json:"p90Seconds"`
}

// eachStep calls fn for each ticket whose process completed in the period.
func (q *Query) eachStep(ctx context.Context, r db.Reader, fn func(t *row, steps map[string]int64)) error {
	steps := map[string]int64{}
	return q.each(ctx, r, true, func(t *row) error {
		clear(steps)
		err := json.Unmarshal([]byte(t.steps), &steps)
		fn(t, steps)
		return err
	})
}

// Steps adds up the steps of each process, the one with most tickets first. It leaves names and pictures empty.
func (q *Query) Steps(ctx context.Context, r db.Reader) ([]ProcessTimes, error) {
	tickets, times := map[string]int64{}, map[string]map[string][]int64{}
	err := q.eachStep(ctx, r, func(t *row, steps map[string]int64) {
		tickets[t.process]++
		if times[t.process] == nil {
			times[t.process] = map[string][]int64{}
		}
		for element, took := range steps {
			times[t.process][element] = append(times[t.process][element], took)
		}
	})
	var all []ProcessTimes
	for process, elements := range times {
		p := ProcessTimes{Process: process, Tickets: tickets[process], Steps: []StepTime{}}
		for element, took := range elements {
			var total int64
			for _, ms := range took {
				total += ms
			}
			spread := percentiles(took)
			p.Steps = append(p.Steps, StepTime{Element: element, Tickets: int64(len(took)),
				TotalSeconds: float64(total) / 1000, MedianSeconds: spread.MedianSeconds,
				P90Seconds: spread.P90Seconds})
		}
		slices.SortFunc(p.Steps, func(a, b StepTime) int {
			return cmp.Or(cmp.Compare(b.TotalSeconds, a.TotalSeconds), cmp.Compare(a.Element, b.Element))
		})
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b ProcessTimes) int {
		return cmp.Or(cmp.Compare(b.Tickets, a.Tickets), cmp.Compare(a.Process, b.Process))
	})
	return all, err
}

// TicketsAt returns the keys of the tickets that a step counts. The step is "process/element".
func (q *Query) TicketsAt(ctx context.Context, r db.Reader, step string) (keys []int64, err error) {
	process, element, _ := strings.Cut(step, "/")
	err = q.eachStep(ctx, r, func(t *row, steps map[string]int64) {
		if _, visited := steps[element]; visited && t.process == process {
			keys = append(keys, t.ticket)
		}
	})
	return keys, err
}
