package camunda7

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/graph"
)

// jobDefinition is a place in a model that makes timers. Potok has no record for it.
type jobDefinition struct {
	kind                   core.TimerKind
	handler, configuration string
}

var timerWords = map[graph.TimerKind]string{
	graph.TimeDate: "DATE", graph.TimeDuration: "DURATION", graph.TimeCycle: "CYCLE",
}

func jobDefinitionsOf(n *graph.Node) (all []jobDefinition) {
	if n == nil {
		return nil
	}
	timed := func(kind core.TimerKind, handler string, ev *graph.Event) {
		all = append(all, jobDefinition{kind, handler, timerWords[ev.TimerKind] + ": " + ev.Timer.Source()})
	}
	if n.AsyncBefore {
		all = append(all, jobDefinition{core.AsyncBefore, "async-continuation", "async-before"})
	}
	if n.AsyncAfter {
		all = append(all, jobDefinition{core.AsyncAfter, "async-continuation", "async-after"})
	}
	switch ev := n.Event(graph.Timer); {
	case ev == nil:
	case n.Kind == graph.BoundaryEvent:
		timed(core.EventTimer, "timer-transition", ev)
	case n.Kind != graph.StartEvent:
		timed(core.EventTimer, "timer-intermediate-transition", ev)
	case n.Parent.Kind == graph.EventSubprocess:
		timed(core.EventTimer, "timer-start-event-subprocess", ev)
	default:
		timed(core.EventTimer, "timer-start-event", ev)
	}
	if n.Task != nil {
		if i := slices.IndexFunc(n.Task.Listeners, func(l graph.TaskListener) bool { return l.Timer != nil }); i >= 0 {
			timed(core.TaskTimeout, "timer-task-listener", n.Task.Listeners[i].Timer)
		}
	}
	return all
}

func jobDefinitionID(definition int64, element string, kind core.TimerKind) string {
	return fmt.Sprint(definition, ":", crc32.ChecksumIEEE([]byte(element+" "+string(kind))))
}

// jobDefinitionBehind returns the id of what made the job of an incident, or nil.
func (c *call) jobDefinitionBehind(i core.Incident) (any, error) {
	if i.Kind != core.TimerFailed || i.Source == 0 {
		return nil, nil
	}
	process, err := c.processOrNone(i.Definition)
	candidates := jobDefinitionsOf(process.Nodes[i.Element])
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	kind := candidates[0].kind
	if len(candidates) > 1 {
		set, err := c.Query.Events.First(c.ctx, c.actor,
			query.And(query.Eq("instance", i.Instance), query.Eq("key", i.Source), query.Eq("kind", core.TimerSet)))
		if err != nil {
			return nil, unlessMissing(err)
		}
		kind = core.TimerKind(set.Name)
	}
	return jobDefinitionID(i.Definition, i.Element, kind), nil
}

// inJobDefinition narrows records to those of the process that a job definition is in.
func inJobDefinition(field string) filter {
	return func(a arg) query.Filter {
		definition, _, _ := strings.Cut(a.text(), ":")
		return query.Eq(field, parseKey(definition))
	}
}

func (d *door) addJobDefinitions() {
	own := tenants("includeJobDefinitionsWithoutTenantId").and(suspension).and(filters{
		"jobDefinitionId": inJobDefinition("key"), "processDefinitionId": definitionIs("key"),
		"processDefinitionKey": is("id"), "withOverridingJobPriority": only(nothing),
	})
	l := d.search("/job-definition", &listing{
		noun: "Job definition", idFilter: "jobDefinitionId",
		sources: []source{derived(d.Query.Definitions, query.Eq("kind", engine.ProcessKind), own, showJobDefinitions)},
		tests: tests{
			"jobDefinitionId": shows("id"), "activityIdIn": showsAny("activityId"), "jobType": shows("jobType"),
			"jobConfiguration": shows("jobConfiguration"),
		},
		sortsReplies: true, sorts: map[string]string{
			"jobDefinitionId": "id", "activityId": "activityId", "processDefinitionId": "processDefinitionId",
			"processDefinitionKey": "processDefinitionKey", "jobType": "jobType",
			"jobConfiguration": "jobConfiguration", "tenantId": "tenantId",
		},
	}, "POST")
	d.handle("GET /job-definition/{id}", l.get)
	d.handle("PUT /job-definition/{id}/retries", withBody(retryJobsOf))
}

func showJobDefinitions(p *params, def engine.Definition) (list []object, err error) {
	process, err := p.processOrNone(def.Key)
	for _, element := range slices.Sorted(maps.Keys(process.Nodes)) {
		for _, j := range jobDefinitionsOf(process.Nodes[element]) {
			list = append(list, object{
				{"id", jobDefinitionID(def.Key, element, j.kind)}, {"processDefinitionId", def.Ref()},
				{"processDefinitionKey", def.ID}, {"jobType", j.handler}, {"jobConfiguration", j.configuration},
				{"activityId", element}, {"suspended", def.Suspended}, {"overridingJobPriority", nil},
				{"tenantId", optional(def.Tenant)}, {"deploymentId", nil},
			})
		}
	}
	return list, err
}

// retryJobsOf gives retries to those jobs of a definition that have none left, as Camunda does.
func retryJobsOf(c *call, body *jobChange) (any, error) {
	if err := checkRetries(body.Retries); err != nil {
		return nil, err
	}
	failed := query.And(inJobDefinition("definition")(c.by("id", c.id()).arg("id")), query.Le("retries", 0))
	return nil, eachMatch(c, c.Query.Timers, failed, func(t core.Timer) error {
		if jobDefinitionID(t.Definition, t.Element, t.Kind) != c.id() {
			return nil
		}
		return c.Engine.AdjustTimer(c.ctx, c.actor,
			core.Adjust{Key: t.Key, Retries: new(int(*body.Retries)), Due: body.due()})
	})
}
