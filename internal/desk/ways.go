package desk

import (
	"slices"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

// TaskWay is a way out of a task, for the person who completes it to choose.
type TaskWay struct {
	Name string `json:"name"`
	Next string `json:"next" doc:"Send it with the completion. Empty leaves the choice to the model's conditions."`
}

// TaskWays returns ways as the API shows them.
func TaskWays(offered []graph.Way) (ways []TaskWay) {
	for _, way := range offered {
		ways = append(ways, TaskWay{tidy(way.Name), way.Next})
	}
	return ways
}

// choose returns the way as an answer for the timeline. It refuses one that is not
// offered, by which a person could pass over the conditions of a gateway.
func (f *taskForm) choose(next string) ([]TicketAnswer, error) {
	i := slices.IndexFunc(f.ways, func(way TaskWay) bool { return way.Next == next })
	switch {
	case next == "":
		return nil, nil
	case i < 0:
		return nil, invalid("task %q does not offer the way %.80q", f.task.Name, next)
	}
	return []TicketAnswer{{Value: value.Text(f.ways[i].Name)}}, nil
}
