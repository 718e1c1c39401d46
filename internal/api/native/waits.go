package native

import (
	"context"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/graph"
)

// Job is work for a worker.
type Job struct {
	Place
	Type      string            `json:"type"`
	Headers   map[string]string `json:"headers,omitempty"`
	Priority  int64             `json:"priority"`
	Retries   int               `json:"retries" doc:"The attempts left, this one included."`
	Failures  int               `json:"failures"`
	Error     string            `json:"error,omitempty" doc:"Of the last failure."`
	Details   string            `json:"details,omitempty"`
	Available time.Time         `json:"available,omitzero" doc:"The end of the pause after a failure."`
	Incident  int64             `json:"incident,omitempty"`
	Listener  string            `json:"listener,omitempty" doc:"The event, such as start or complete, if the job stands for a listener."`
	Task      int64             `json:"task,omitempty" doc:"The user task of a listener."`
	Worker    string            `json:"worker,omitempty"`
	Deadline  time.Time         `json:"deadline,omitzero" doc:"When the worker's lease ends."`
}

func jobOf(j engine.JobRecord) Job {
	return Job{placeOf(j.Place), j.Type, j.Headers, j.Priority, j.Retries, j.Failures, j.Error, j.Details,
		j.Available.Time(), j.Incident,
		j.Listener, j.Task, j.Worker, j.Deadline.Time()}
}

// Task is a user task, open or ended.
type Task struct {
	Place
	State           string    `json:"state" enum:"creating,open,assigning,updating,completing,cancelling,completed,cancelled" doc:"Those that end in ing last while a listener's job is open."`
	Name            string    `json:"name"`
	Description     string    `json:"description,omitempty"`
	Assignee        string    `json:"assignee,omitempty"`
	CandidateUsers  []string  `json:"candidateUsers"`
	CandidateGroups []string  `json:"candidateGroups"`
	Priority        int       `json:"priority"`
	Due             time.Time `json:"due,omitzero"`
	FollowUp        time.Time `json:"followUp,omitzero"`
	FormKey         string    `json:"formKey,omitempty"`
	Ended           time.Time `json:"ended,omitzero"`
	EndedBy         string    `json:"endedBy,omitempty"`
}

func taskOf(t core.Task) Task {
	return Task{placeOf(t.Place), string(t.State), t.Name, t.Description, t.Assignee, list(t.CandidateUsers),
		list(t.CandidateGroups),
		t.Priority, t.Due.Time(), t.FollowUp.Time(), t.FormKey, t.Ended.Time(), t.EndedBy}
}

// Subscription is a wait for a message, a signal or a condition.
type Subscription struct {
	Place
	Kind           string `json:"kind" enum:"message,signal,conditional"`
	Name           string `json:"name"`
	CorrelationKey string `json:"correlationKey,omitempty"`
}

var subscriptionKinds = map[graph.EventKind]string{
	graph.Message: "message", graph.Signal: "signal", graph.Conditional: "conditional",
}

func subscriptionOf(s core.Subscription) Subscription {
	return Subscription{placeOf(s.Place), subscriptionKinds[s.Kind], s.Name, s.CorrelationKey}
}

// PlaceQuery is the query parameters that the lists of an instance's parts share.
type PlaceQuery struct {
	Listing
	PlaceFilter
}

// OpenOrEnded chooses between open and ended records.
type OpenOrEnded struct {
	State string `query:"state" enum:"open,ended,any" default:"open"`
}

func (o OpenOrEnded) narrow(c conditions) conditions {
	return c.when(o.State == "open", query.Open()).when(o.State == "ended", query.Ended())
}

type taskQuery struct {
	PlaceQuery
	OpenOrEnded
	Assignee       string         `query:"assignee"`
	Assigned       optional[bool] `query:"assigned"`
	CandidateUser  string         `query:"candidateUser"`
	CandidateGroup []string       `query:"candidateGroup,explode" maxItems:"100" doc:"Any of these."`
	DueBefore      time.Time      `query:"dueBefore"`
	Search         string         `query:"search" maxLength:"255" doc:"A part of the name or the business key."`
}

func (a *API) jobReads() {
	reply(a, op{id: "listJobs", route: "GET /jobs", summary: "List open jobs, without taking them"},
		func(ctx context.Context, actor access.Actor, in *struct {
			PlaceQuery
			Type   string         `query:"type"`
			Worker string         `query:"worker"`
			Ready  optional[bool] `query:"ready" doc:"Whether a worker can take it now."`
		}) (Page[Job], error) {
			c := in.conditions().eq("type", in.Type).eq("worker", in.Worker).either(in.Ready, query.Eq("ready", true))
			return search(ctx, actor, a.Query.Jobs, in.Listing, c, "", jobOf)
		})
	getRoute(a, op{id: "getJob", route: "GET /jobs/{key}", summary: "Get an open job"},
		func() *query.Collection[engine.JobRecord] { return a.Query.Jobs }, jobOf)
}

func (a *API) taskReads() {
	reply(a,
		op{id: "listTasks", route: "GET /tasks", summary: "List the user tasks that the caller may see, oldest first"},
		func(ctx context.Context, actor access.Actor, in *taskQuery) (Page[Task], error) {
			c := in.narrow(in.conditions()).eq("assignee", in.Assignee).either(in.Assigned, query.Exists("assignee")).
				eq("candidateUsers", in.CandidateUser).oneOf("candidateGroups", in.CandidateGroup).
				between("due", time.Time{}, in.DueBefore).contains(in.Search, "name", "businessKey")
			return search(ctx, actor, a.Query.Tasks, in.Listing, c, "created", taskOf)
		})
	getRoute(a, op{id: "getTask", route: "GET /tasks/{key}", summary: "Get a user task"},
		func() *query.Collection[core.Task] { return a.Query.Tasks }, taskOf)
}

func (a *API) incidentReads() {
	reply(a, op{id: "listIncidents", route: "GET /incidents", summary: "List incidents, newest first"},
		func(ctx context.Context, actor access.Actor, in *struct {
			PlaceQuery
			OpenOrEnded
			Kind   string `query:"kind"`
			Search string `query:"search" maxLength:"255" doc:"A part of the message."`
		}) (Page[Incident], error) {
			c := in.narrow(in.conditions()).eq("kind", in.Kind).contains(in.Search, "message")
			return search(ctx, actor, a.Query.Incidents, in.Listing, c, "-created", incidentOf)
		})
	getRoute(a, op{id: "getIncident", route: "GET /incidents/{key}", summary: "Get an incident"},
		func() *query.Collection[core.Incident] { return a.Query.Incidents }, incidentOf)
}

func (a *API) eventReads() {
	reply(a, op{
		id: "listSubscriptions", route: "GET /subscriptions",
		summary: "List what waits for a message, a signal or a condition",
	},
		func(ctx context.Context, actor access.Actor, in *struct {
			PlaceQuery
			Kind           string `query:"kind" enum:"message,signal,conditional"`
			Name           string `query:"name"`
			CorrelationKey string `query:"correlationKey"`
		}) (Page[Subscription], error) {
			c := in.conditions().eq("kind", in.Kind).eq("name", in.Name).eq("correlationKey", in.CorrelationKey)
			return search(ctx, actor, a.Query.Subscriptions, in.Listing, c, "", subscriptionOf)
		})
	reply(a, op{id: "listTimers", route: "GET /timers", summary: "List the timers of instances, earliest first"},
		func(ctx context.Context, actor access.Actor, in *struct {
			PlaceQuery
			DueBefore time.Time `query:"dueBefore"`
		}) (Page[Timer], error) {
			return search(ctx, actor, a.Query.Timers, in.Listing, in.conditions().
				between("due", time.Time{}, in.DueBefore), "due", timerOf)
		})
}
