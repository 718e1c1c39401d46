package webhook

import (
	"context"
	"fmt"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
)

// EngineEvents returns what [Service.EngineEvents] needs. HasTicket tells the instances whose events the desk queues.
func EngineEvents(
	q *query.Service, hasTicket func(ctx context.Context, tenant, id string) (bool, error),
) func(context.Context, string, time.Time) ([]Event, error) {
	return func(ctx context.Context, tenant string, from time.Time) (events []Event, err error) {
		add := func(event string, at core.Time, p core.Place, member string, about map[string]any) {
			if at == 0 || at.Time().Before(from) || err != nil {
				return
			}
			var ofTicket bool
			if ofTicket, err = hasTicket(ctx, tenant, p.BusinessKey); ofTicket {
				return
			}
			about["key"], about["element"] = p.Key, p.Element
			instance := map[string]any{"key": p.Instance, "process": p.Process, "businessKey": p.BusinessKey}
			events = append(events, Event{Type: event, Time: at.Time(), Tenant: tenant,
				ID:   fmt.Sprint(p.Key, "_", int64(at), "_", event[len(member)+1:]),
				Data: map[string]any{"instance": instance, member: about}})
		}
		recent := query.And(query.Eq("tenant", tenant), query.Or(query.Ge("created", from), query.Ge("ended", from)))
		tasks, err := q.Tasks.List(ctx, access.System, recent)
		if err != nil {
			return nil, err
		}
		incidents, err := q.Incidents.List(ctx, access.System, recent)
		for _, t := range tasks {
			about := map[string]any{
				"name": t.Name, "assignee": t.Assignee, "candidateUsers": t.CandidateUsers,
				"candidateGroups": t.CandidateGroups,
			}
			add("task.created", t.Created, t.Place, "task", about)
			if t.State == "completed" {
				add("task.completed", t.Ended, t.Place, "task", about)
			}
		}
		for _, i := range incidents {
			add("incident.raised", i.Created, i.Place, "incident", map[string]any{"message": i.Message})
			add("incident.resolved", i.Ended, i.Place, "incident", map[string]any{"message": i.Message})
		}
		return events, err
	}
}
