package camunda7

import (
	"cmp"
	"fmt"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
)

const (
	failedJob          = "failedJob"
	failedExternalTask = "failedExternalTask"
)

var (
	incidentTypes = map[core.IncidentKind]string{core.TimerFailed: failedJob, core.JobFailed: failedExternalTask}
	incidentKinds = map[string]string{failedJob: string(core.TimerFailed), failedExternalTask: string(core.JobFailed)}
)

// incidentFilters are those by which other records are found through their incidents.
var incidentFilters = filters{
	"incidentId":      func(a arg) query.Filter { return query.Eq("key", leadingKey(a.text())) },
	"incidentType":    func(a arg) query.Filter { return query.Eq("kind", cmp.Or(incidentKinds[a.text()], a.text())) },
	"incidentMessage": is("message"), "incidentMessageLike": like("message"),
}

func (d *door) addIncidents() {
	d.incidents = d.search("/incident",
		d.incidentListing(query.Open(), "incidentTimestamp", nil, func(i core.Incident) object {
			return object{{"incidentTimestamp", i.Created}}
		}))
	d.search("/history/incident", d.incidentListing(everything, "createTime", filters{
		"endTimeBefore": timed("ended", query.OpLt), "endTimeAfter": timed("ended", query.OpGt),
		"open":     only(query.Open()),
		"resolved": only(query.And(query.Ended(), query.Eq("dropped", false))),
		"deleted":  only(query.Eq("dropped", true)),
	}, func(i core.Incident) object {
		return object{
			{"processDefinitionKey", i.Process}, {"rootProcessInstanceId", id(i.Root)}, {"createTime", i.Created},
			{"endTime", i.Ended},
			{"open", i.Ended == 0}, {"resolved", i.Ended != 0 && !i.Dropped}, {"deleted", i.Dropped},
			{"historyConfiguration", id(i.Source)}, {"removalTime", nil},
		}
	}))
	d.handle("GET /incident/{id}", d.incidents.get)
	d.handle("DELETE /incident/{id}", resolveIncident)
	annotate := func(c *call, body *struct{ Annotation text }) (any, error) {
		err := c.Engine.AnnotateIncident(c.ctx, c.actor,
			core.Annotate{Incident: leadingKey(c.id()), Text: string(body.Annotation)})
		return nil, c.named("Incident", err)
	}
	d.handle("PUT /incident/{id}/annotation", withBody(annotate), ifMissing(badUserRequest))
	d.handle("DELETE /incident/{id}/annotation", func(c *call) (any, error) {
		return annotate(c, &struct{ Annotation text }{})
	}, ifMissing(badUserRequest))
}

// incidentListing has each incident, and an echo of it in each instance that
// waits for the one that has it, as Camunda does.
func (d *door) incidentListing(
	base query.Filter, created string, more filters, extra func(core.Incident) object,
) *listing {
	shared := tenants("").and(more).and(filters{
		"incidentId": incidentFilters["incidentId"], "incidentType": incidentFilters["incidentType"],
		"rootCauseIncidentId": keyIs("key"),
		created + "Before":    timed("created", query.OpLt), created + "After": timed("created", query.OpGt),
	})
	own := shared.and(incidentFilters).and(placed).
		and(filters{"incidentId": keyIs("key"), "processDefinitionKeyIn": in("process"), "activityId": is("element")})
	echoes := shared.and(filters{"processInstanceId": func(a arg) query.Filter {
		in, err := a.Query.Instances.Get(a.ctx, a.actor, parseKey(a.text()))
		a.fail(unlessMissing(err))
		return query.Eq("root", cmp.Or(in.Root, noKey))
	}})
	show := func(i core.Incident, self, cause string, root int64, jobDefinition any) object {
		var configuration any = optional(i.Configuration)
		if i.Source != 0 {
			configuration = id(i.Source).String()
		}
		return append(object{
			{"id", self}, {"processDefinitionId", definitionID(i.Process, i.Version, i.Definition)},
			{"processInstanceId", id(i.Instance)},
			{"executionId", id(i.Token)}, {"incidentType", cmp.Or(incidentTypes[i.Kind], string(i.Kind))},
			{"activityId", optional(i.Element)},
			{"failedActivityId", optional(i.FailedElement)}, {"causeIncidentId", cause},
			{"rootCauseIncidentId", id(root)},
			{"configuration", configuration}, {"incidentMessage", optional(i.Message)},
			{"tenantId", optional(i.Tenant)},
			{"jobDefinitionId", jobDefinition},
			{"annotation", optional(i.Annotation)}, {hidden + "process", i.Process},
		}, extra(i)...)
	}
	l := &listing{
		noun: "Incident", idFilter: "incidentId", sortsReplies: true,
		sources: []source{
			stored(d.Query.Incidents, base, own, func(p *params, i core.Incident) (object, error) {
				jobDefinition, err := p.jobDefinitionBehind(i)
				return show(i, id(i.Key).String(), id(i.Key).String(), i.Key, jobDefinition), err
			}),
			derived(d.Query.Incidents, query.And(base, query.Has("instance", query.Exists("parent"))), echoes,
				func(p *params, i core.Incident) (list []object, err error) {
					cause := id(i.Key).String()
					for in, err := p.instance(i.Instance); in.Parent != 0 || err != nil; {
						caller := in
						if err == nil {
							in, err = p.instance(caller.Parent)
						}
						if err != nil {
							return nil, unlessMissing(err)
						}
						echo := core.Incident{
							Place: i.Place, Kind: i.Kind, FailedElement: caller.CallerElement, Ended: i.Ended,
							Dropped: i.Dropped,
						}
						echo.Instance, echo.Token, echo.Element = in.Key, caller.Caller, caller.CallerElement
						echo.Process, echo.Version, echo.Definition = in.Process, in.Version, in.Definition
						self := fmt.Sprint(i.Key, ":", in.Key)
						list, cause = append(list, show(echo, self, cause, i.Key, nil)), self
					}
					return list, nil
				}),
		},
		tests: tests{
			"incidentId": shows("id"), "processDefinitionKey": shows(hidden + "process"),
			"processDefinitionKeyIn": showsAny(hidden + "process"),
			"jobDefinitionIdIn":      showsAny("jobDefinitionId"),
		},
		sorts: map[string]string{
			"incidentId": "id", "processDefinitionKey": hidden + "process", "endTime": "endTime", created: created,
		},
	}
	for _, name := range []string{
		"processDefinitionId", "processInstanceId", "executionId", "activityId", "failedActivityId", "causeIncidentId",
		"configuration", "historyConfiguration",
	} {
		l.tests[name], l.sorts[name] = shows(name), name
	}
	for _, name := range []string{"incidentMessage", "incidentType", "rootCauseIncidentId", "tenantId"} {
		l.sorts[name] = name
	}
	return l
}

func (c *call) instance(key int64) (core.Instance, error) {
	return remember(c, lookup{"instance", key}, func() (core.Instance, error) {
		return c.Query.Instances.Get(c.ctx, c.actor, key)
	})
}

func resolveIncident(c *call) (any, error) {
	shown, err := c.incidents.one(c, c.id())
	if err != nil {
		return nil, err
	}
	if kind := textOf(shown.get("incidentType")); incidentKinds[kind] != "" {
		return nil, badRequest.say(
			"Cannot resolve an incident of type %s; give its job or external task retries instead", kind)
	}
	return nil, c.Engine.ResolveIncident(c.ctx, c.actor, core.Resolve{Incident: leadingKey(c.id())}, nil)
}
