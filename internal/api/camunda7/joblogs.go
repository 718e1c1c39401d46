package camunda7

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/schedule"
)

// entryID names a record that is computed from one event of history.
func entryID(e query.Event) string { return fmt.Sprint(e.Instance, ":", e.Position) }

func entryIs(a arg) query.Filter {
	instance, position, _ := strings.Cut(a.text(), ":")
	return query.And(query.Eq("instance", parseKey(instance)), query.Eq("position", parseKey(position)))
}

// The states of an entry in the logs of jobs and external tasks, by the name of the field that says so.
var (
	jobLogStates = map[string][]core.EventKind{
		"creationLog": {core.TimerSet}, "failureLog": {core.TimerFailure}, "successLog": {core.TimerFired},
		"deletionLog": {core.TimerCancelled},
	}
	externalLogStates = map[string][]core.EventKind{
		"creationLog": {core.JobCreated}, "failureLog": {core.JobFailure}, "successLog": {core.JobCompleted},
		"deletionLog": {core.JobCancelled, core.JobThrew},
	}
)

// logSource lists the attempts that are in one of the states.
func (d *door) logSource(
	states map[string][]core.EventKind, own filters, show func(query.Attempt, *core.Definition) object,
) source {
	own = own.and(tenants("")).and(filters{
		"logId": entryIs, "activityIdIn": in("element"), "executionIdIn": keyIn("scope"),
		"processInstanceId": keyIs("instance"), "processDefinitionId": definitionIs("definition"),
		"processDefinitionKey": is("process"),
	})
	var kinds []core.EventKind
	for name, some := range states {
		own[name], kinds = only(query.In("kind", some...)), append(kinds, some...)
	}
	return derived(d.Query.Attempts, query.In("kind", kinds...), own,
		func(p *params, a query.Attempt) ([]object, error) {
			process, err := p.processOrNone(a.Definition)
			o := append(show(a, process), object{
				{"id", entryID(a.Event)}, {"timestamp", a.Time}, {"removalTime", nil},
				{"activityId", optional(a.Element)},
				{"executionId", id(a.Scope)}, {"processInstanceId", id(a.Instance)},
				{"rootProcessInstanceId", id(a.Root)},
				{"processDefinitionId", definitionID(a.Process, a.Version, a.Definition)},
				{"processDefinitionKey", a.Process}, {"tenantId", optional(a.Tenant)},
				{hidden + "position", a.Position},
			}...)
			for _, name := range slices.Sorted(maps.Keys(states)) {
				o = append(o, field{name, slices.Contains(states[name], a.Kind)})
			}
			return []object{o}, err
		}).sortedBy(map[string]string{
		"timestamp": "time", "processInstanceId": "instance", hidden + "position": "position",
	})
}

// sortsOf maps each name to the field of that name, and adds the orders that all logs have.
func sortsOf(names string) map[string]string {
	sorts := map[string]string{}
	for name := range strings.FieldsSeq(names + " timestamp activityId executionId processInstanceId " +
		"processDefinitionId processDefinitionKey tenantId") {
		sorts[name] = name
	}
	return sorts
}

func (d *door) addJobLogs() {
	sorts := sortsOf("jobId jobDefinitionId jobDueDate jobRetries jobPriority")
	sorts["occurrence"] = hidden + "position"
	jobs := d.search("/history/job-log", &listing{
		noun: "Historic job log", idFilter: "logId", unsupported: "hostname failedActivityIdIn",
		sources: []source{d.logSource(jobLogStates, filters{
			"jobId": keyIs("key"), "jobDefinitionId": inJobDefinition("definition"), "jobExceptionMessage": is("text"),
			"deploymentId": has("instance", has("definition", keyIs("deployment"))),
		}, showJobLog)},
		tests: tests{
			"jobDefinitionId": shows("jobDefinitionId"), "jobDefinitionType": shows("jobDefinitionType"),
			"jobDefinitionConfiguration":    shows("jobDefinitionConfiguration"),
			"jobPriorityHigherThanOrEquals": showsBeyond("jobPriority", 1, arg.number),
			"jobPriorityLowerThanOrEquals":  showsBeyond("jobPriority", -1, arg.number),
		},
		sortsReplies: true, sorts: sorts,
	}, "POST")
	external := d.search("/history/external-task-log", &listing{
		noun: "Historic external task log", idFilter: "logId", unsupported: "workerId",
		sources: []source{d.logSource(externalLogStates, filters{
			"externalTaskId": keyIs("key"), "topicName": is("name"), "activityInstanceIdIn": keyIn("scope"),
			"errorMessage": is("text"),
		}, showExternalLog)},
		tests: tests{
			"errorMessage":               shows("errorMessage"),
			"priorityHigherThanOrEquals": showsBeyond("priority", 1, arg.number),
			"priorityLowerThanOrEquals":  showsBeyond("priority", -1, arg.number),
		},
		sortsReplies: true, sorts: sortsOf("externalTaskId topicName retries priority activityInstanceId"),
	}, "POST")
	d.handle("GET /history/job-log/{id}", jobs.get)
	d.handle("GET /history/external-task-log/{id}", external.get)
	// History keeps the message of a failure, and only the open job has the details of its last.
	details := func(log *listing, message, key string, open *listing, trace string) handler {
		return func(c *call) (any, error) {
			entry, err := log.one(c, c.id())
			if err != nil || entry.get("failureLog") != true {
				return nil, err
			}
			job, err := open.one(c, textOf(entry.get(key)))
			text := textOf(entry.get(message))
			if full := textOf(job.get(hidden + trace)); full != "" &&
				job.get(hidden+"failures") == entry.get(hidden+"failures") {
				text = full
			}
			return plainText(text), unlessMissing(err)
		}
	}
	d.handle("GET /history/job-log/{id}/stacktrace", details(jobs, "jobExceptionMessage", "jobId", d.jobs, "trace"))
	d.handle("GET /history/external-task-log/{id}/error-details",
		details(external, "errorMessage", "externalTaskId", d.externalTasks, "details"))
}

// modelledPriority returns a priority that the model gives as a number, or else 0.
func modelledPriority(p expr.Program) int64 {
	text, _ := literal(p)
	priority, _ := strconv.ParseInt(text, 10, 64)
	return priority
}

// modelledRetries returns the attempts that a timer of n begins with.
func modelledRetries(n *graph.Node) int {
	cycle, _ := literal(n.Retry.Cycle)
	if retries, err := schedule.ParseRetries(cycle); cycle != "" && err == nil {
		return retries.Attempts
	}
	return defaultRetries
}

func showJobLog(a query.Attempt, process *core.Definition) object {
	n, kind := process.Nodes[a.Element], core.TimerKind(a.Name)
	var def jobDefinition
	for _, one := range jobDefinitionsOf(n) {
		if one.kind == kind {
			def = one
		}
	}
	if n == nil {
		n = &graph.Node{}
	}
	retries := a.Left
	if a.Failures == 0 {
		retries = modelledRetries(n)
	}
	return object{
		{"jobId", id(a.Key)}, {"jobDueDate", when(kind == core.EventTimer || kind == core.TaskTimeout, a.Due)},
		{"jobRetries", retries}, {"jobPriority", modelledPriority(n.Priority)},
		{"jobExceptionMessage", optional(a.Text)}, {"jobDefinitionId", jobDefinitionID(a.Definition, a.Element, kind)},
		{"jobDefinitionType", optional(def.handler)}, {"jobDefinitionConfiguration", optional(def.configuration)},
		{"deploymentId", id(process.Deployment)}, {hidden + "failures", a.Failures + 1},
	}.nulls("failedActivityId", "hostname", "batchId")
}

func showExternalLog(a query.Attempt, process *core.Definition) object {
	var priority int64
	if n := process.Nodes[a.Element]; n != nil && n.Job != nil {
		priority = modelledPriority(n.Job.Priority)
	}
	return object{
		{"externalTaskId", id(a.Key)}, {"topicName", a.Name}, {"workerId", nil}, {"priority", priority},
		{"retries", when(a.Failures > 0, a.Left)}, {"errorMessage", when(a.Kind == core.JobFailure, optional(a.Text))},
		{"activityInstanceId", id(a.Scope)}, {hidden + "failures", a.Failures + 1},
	}
}
