package query

import "github.com/potok/potok/internal/access"

// grant lets who may do an action see records, or only those that match a filter.
type grant struct {
	action access.Action
	only   func(access.Actor) Filter
}

// visibleTo is the one place where searches are confined to tenants and roles.
func visibleTo(grants ...grant) func(access.Actor) (Filter, error) {
	return func(actor access.Actor) (Filter, error) {
		var parts []Filter
		covered := map[string]bool{}
		for _, g := range grants {
			allowed, all := actor.Tenants(g.action)
			if all {
				return Filter{}, nil
			}
			var tenants []string
			for _, tenant := range allowed {
				if !covered[tenant] {
					tenants = append(tenants, tenant)
					covered[tenant] = g.only == nil
				}
			}
			switch {
			case len(tenants) == 0:
			case g.only == nil:
				parts = append(parts, In("tenant", tenants...))
			default:
				parts = append(parts, And(In("tenant", tenants...), g.only(actor)))
			}
		}
		if len(parts) == 0 {
			return Filter{}, actor.AllowSomewhere(grants[0].action)
		}
		return Or(parts...), nil
	}
}

var (
	readers           = grant{action: access.ReadInstances}
	instanceReaders   = visibleTo(readers)
	definitionReaders = visibleTo(grant{action: access.ReadDefinitions})
	readersAndWorkers = visibleTo(readers, grant{action: access.WorkJobs})
)

func startedBy(actor access.Actor) Filter {
	return And(Exists("startedBy"), Eq("startedBy", actor.Name))
}

// workable is [access.Actor.MayWork] as a filter.
func workable(actor access.Actor) Filter {
	parts := []Filter{
		And(Missing("assignee"), Missing("candidateUsers"), Missing("candidateGroups")),
		Candidate(actor.Name, actor.Groups...),
	}
	if actor.Name != "" {
		parts = append(parts, Eq("assignee", actor.Name))
	}
	return Or(parts...)
}
