package desk

import (
	"cmp"
	"slices"
	"time"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/desk/sla"
	"github.com/potok/potok/internal/graph"
)

// waitsForCustomer reports whether the clocks rest while a token is at a node.
// Tokens wait at an event-based gateway, and not at the events behind it.
func waitsForCustomer(n *graph.Node) bool {
	if n == nil {
		return false
	}
	return n.WaitsForCustomer || n.Kind == graph.EventGateway &&
		slices.ContainsFunc(n.Out, func(f *graph.Flow) bool { return f.Target.WaitsForCustomer })
}

// takesTime reports whether a node is a step of its own, at which a token can stay.
func takesTime(n *graph.Node) bool {
	return n != nil && slices.Contains([]graph.Kind{graph.Task, graph.UserTask, graph.ReceiveTask, graph.CallActivity,
		graph.CatchEvent, graph.EventGateway}, n.Kind)
}

// timeSteps tells a record where the instance's tokens were, by the engine's own times, so that a late reading
// gives the same as a prompt one. It returns when the instance ended, if the ticket is closed.
func (s *snapshot) timeSteps(t *Ticket, r *sla.Record, cal *calendar.Calendar, now time.Time) (ended time.Time) {
	for _, task := range s.Tasks {
		if len(task.CandidateGroups) > 0 {
			r.Team = tidy(task.CandidateGroups[0])
		}
	}
	latest := cmp.Or(t.Closed, now)
	// An engine's clock may be off.
	bounded := func(at time.Time) time.Time {
		return time.UnixMilli(min(max(at.UnixMilli(), t.Created.UnixMilli()), latest.UnixMilli())).UTC()
	}
	var waits []sla.Interval
	stays, since := map[string][]sla.Interval{}, latest
	for _, v := range s.Visits {
		if v.Started.IsZero() {
			continue
		}
		stay, n := sla.Interval{From: bounded(v.Started)}, s.models[v.Definition].nodes[v.Element]
		if !v.Active || t.State != StateOpen {
			stay.To = bounded(cmp.Or(v.Ended, latest))
		}
		if stay.From.Before(since) {
			since = stay.From
		}
		if stay.To.After(ended) {
			ended = stay.To
		}
		if waitsForCustomer(n) {
			waits = append(waits, stay)
		}
		if v.Definition == s.Definition && takesTime(n) {
			stays[n.ID] = append(stays[n.ID], stay)
		}
	}
	r.SetStepWaits(since, waits)
	if t.State == StateResolved {
		r.SetSteps(t.ProcessInstanceID, stays, cal)
	}
	if t.State != StateResolved || ended.IsZero() {
		return t.Closed
	}
	return ended
}
