package lockstep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/conformance/internal/survey"
)

const (
	worker     = "lockstep"
	bodySuffix = "#multiInstanceBody"
)

// session is one run of a model on one engine, in a deployment of its own.
type session struct {
	engine     Engine
	model      *survey.Model
	deployment deployment

	ended    map[string][]string // the variables of finished instances
	fetched  map[string][]string // the variables that came with each locked external task
	jobNodes map[string]*survey.Node
	jobDue   map[string]string

	view
}

// view is what could be seen after the last action.
type view struct {
	lines   []string
	items   []item
	active  []*survey.Node // processes and activities with a token in them
	running []instance
	started bool
}

// item is something that waits and can be acted on.
type item struct {
	kind     string // task, external, job, message, signal or receive
	node     *survey.Node
	id       string
	instance string
	name     string // of a message or signal
	stalled  bool   // it has no retries left
	// identity tells the item from others at the same node, on any engine.
	identity string
}

type instance struct {
	ID, ProcessDefinitionID, State string
	SuperProcessInstanceID         string
	BusinessKey                    any
	process                        *survey.Node
}

func open(ctx context.Context, engine Engine, model *survey.Model) (*session, error) {
	d, err := engine.deploy(ctx, model.Files)
	return &session{
		engine: engine, model: model, deployment: d,
		ended: map[string][]string{}, fetched: map[string][]string{}, jobNodes: map[string]*survey.Node{},
		jobDue: map[string]string{},
	}, err
}

// processOf returns the process of a definition in this deployment, or nil.
func (s *session) processOf(definitionID string) *survey.Node {
	key := s.deployment.DeployedProcessDefinitions[definitionID].Key
	return s.model.Node(key, key)
}

// node returns an activity. One that the file lacks still gets a name, so that it shows as a difference.
func (s *session) node(process *survey.Node, id string) *survey.Node {
	id = strings.TrimSuffix(id, bodySuffix)
	return cmp.Or(s.model.Node(process.ID, id), &survey.Node{ID: id, Process: process})
}

func label(n *survey.Node) string { return n.Process.ID + "/" + n.ID }

func (s *session) get(ctx context.Context, out any, path string, args ...string) error {
	return s.engine.call(ctx, at("GET "+path, args...), nil, out)
}

// note adds a line to the view. Its first word is its kind.
func (s *session) note(format string, args ...any) {
	s.lines = append(s.lines, normal(fmt.Sprintf(format, args...), time.Now()))
}

// offer adds an item, with the variables that it sees and the instance does not.
func (s *session) offer(it item, details string, locals []string) {
	s.note("%s %s %s", it.kind, label(it.node), details)
	for _, local := range locals {
		s.note("local %s %s", label(it.node), local)
	}
	it.identity = normal(strings.Join(append([]string{it.kind, label(it.node), details}, locals...), "; "), time.Now())
	s.items = append(s.items, it)
}

// observe replaces the view. Lists that the model cannot fill are not asked for.
func (s *session) observe(ctx context.Context) error {
	s.view = view{}
	var keys []string
	for _, p := range s.model.Processes {
		keys = append(keys, p.ID)
	}
	var instances []instance
	if err := s.get(ctx, &instances, "/history/process-instance?processDefinitionKeyIn={}",
		strings.Join(keys, ",")); err != nil {
		return err
	}
	slices.SortFunc(instances, func(a, b instance) int { return olderID(a.ID, b.ID) })
	for _, in := range instances {
		if in.process = s.processOf(in.ProcessDefinitionID); in.process == nil {
			continue
		}
		s.started = true
		s.note("outcome %s %s businessKey=%s called=%t", in.process.ID, in.State, show(in.BusinessKey),
			in.SuperProcessInstanceID != "")
		observe := s.observeEnded
		if in.State == "ACTIVE" {
			observe = s.observeRunning
		}
		if err := observe(ctx, in); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.deployment.DeployedProcessDefinitions)) {
		if err := s.observeJobs(ctx, id); err != nil {
			return err
		}
	}
	if err := s.observeIncidents(ctx); err != nil {
		return err
	}
	slices.Sort(s.lines)
	slices.SortFunc(s.items, func(a, b item) int {
		return cmp.Or(cmp.Compare(a.identity, b.identity), olderID(a.id, b.id))
	})
	return nil
}

// readVariables reads variables as stored, and again deserialised if one is a Java object.
func readVariables(read func(deserialise bool) (variables, error)) ([]string, error) {
	vars, err := read(false)
	if err == nil && vars.anyOpaque() {
		var deserialised variables
		deserialised, err = read(true)
		vars.reveal(deserialised)
	}
	return vars.lines(), err
}

func (s *session) variablesAt(ctx context.Context, path, id string) ([]string, error) {
	return readVariables(func(deserialise bool) (vars variables, err error) {
		err = s.get(ctx, &vars, path+"?deserializeValues={}", id, fmt.Sprint(deserialise))
		return vars, err
	})
}

func (s *session) observeEnded(ctx context.Context, in instance) error {
	if _, known := s.ended[in.ID]; !known {
		lines, err := readVariables(func(deserialise bool) (variables, error) {
			var rows []struct {
				survey.Typed
				Name, ActivityInstanceID string
			}
			err := s.get(ctx, &rows, "/history/variable-instance?processInstanceId={}&deserializeValues={}", in.ID,
				fmt.Sprint(deserialise))
			vars := variables{}
			for _, row := range rows {
				if row.ActivityInstanceID == in.ID { // the instance's own scope
					vars[row.Name] = row.Typed
				}
			}
			return vars, err
		})
		if err != nil {
			return err
		}
		s.ended[in.ID] = lines
	}
	s.noteVariables(in, s.ended[in.ID])
	return nil
}

func (s *session) noteVariables(in instance, lines []string) {
	for _, line := range lines {
		s.note("variable %s %s", in.process.ID, line)
	}
}

type activityInstance struct {
	ActivityID               string
	ExecutionIDs             []string
	ChildActivityInstances   []activityInstance
	ChildTransitionInstances []struct{ ActivityID string }
}

func (s *session) observeRunning(ctx context.Context, in instance) error {
	s.running = append(s.running, in)
	var tree activityInstance
	if err := s.get(ctx, &tree, "/process-instance/{}/activity-instances", in.ID); err != nil {
		return err
	}
	first := len(s.active)
	s.active = append(s.active, in.process)
	s.noteWaiting(in, tree)
	active := s.active[first:]

	global, err := s.variablesAt(ctx, "/process-instance/{}/variables", in.ID)
	if err != nil {
		return err
	}
	s.noteVariables(in, global)
	if slices.ContainsFunc(active, func(n *survey.Node) bool { return n.Kind == "userTask" }) {
		err = s.observeTasks(ctx, in, global)
	}
	if err == nil && slices.ContainsFunc(active, func(n *survey.Node) bool { return n.External }) {
		err = s.observeExternal(ctx, in, global)
	}
	if err == nil && slices.ContainsFunc(in.process.Walk(), subscribes) {
		err = s.observeSubscriptions(ctx, in)
	}
	return err
}

func subscribes(n *survey.Node) bool {
	return n.Kind == "receiveTask" ||
		((n.Event == "message" || n.Event == "signal") && (n.Host != nil || n.Kind == "intermediateCatchEvent"))
}

// noteWaiting notes the leaves of the tree of activity instances.
func (s *session) noteWaiting(in instance, parent activityInstance) {
	for _, t := range parent.ChildTransitionInstances {
		s.note("waiting %s for a job", label(s.node(in.process, t.ActivityID)))
	}
	for _, child := range parent.ChildActivityInstances {
		n := s.node(in.process, child.ActivityID)
		s.active = append(s.active, n)
		if len(child.ChildActivityInstances)+len(child.ChildTransitionInstances) > 0 {
			s.noteWaiting(in, child)
			continue
		}
		s.note("waiting %s", label(n))
		if n.Kind == "receiveTask" && n.EventName == "" && len(child.ExecutionIDs) > 0 {
			s.offer(item{kind: "receive", node: n, id: child.ExecutionIDs[0], instance: in.ID}, "without a message",
				nil)
		}
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// fields writes those of the named fields that are not null.
func fields(o object, names ...string) string {
	var parts []string
	for _, name := range names {
		if o[name] != nil {
			parts = append(parts, name+"="+show(o[name]))
		}
	}
	return strings.Join(parts, " ")
}

func text(o object, name string) string {
	s, _ := o[name].(string)
	return s
}

func (s *session) observeTasks(ctx context.Context, in instance, global []string) error {
	var tasks []object
	if err := s.get(ctx, &tasks, "/task?processInstanceId={}", in.ID); err != nil {
		return err
	}
	for _, t := range tasks {
		visible, err := s.variablesAt(ctx, "/task/{}/variables", text(t, "id"))
		if err != nil {
			return err
		}
		s.offer(item{
			kind: "task", node: s.node(in.process, text(t, "taskDefinitionKey")), id: text(t, "id"), instance: in.ID,
		},
			fields(t, "name", "assignee", "priority", "due", "followUp", "formKey"), without(visible, global))
	}
	return nil
}

func (s *session) observeExternal(ctx context.Context, in instance, global []string) error {
	var tasks []object
	if err := s.get(ctx, &tasks, "/external-task?processInstanceId={}", in.ID); err != nil {
		return err
	}
	for _, t := range tasks {
		id, stalled := text(t, "id"), show(t["retries"]) == "0"
		if _, locked := s.fetched[id]; !locked && !stalled {
			if err := s.fetch(ctx, text(t, "topicName"), in); err != nil {
				return err
			}
		}
		s.offer(item{kind: "external", node: s.node(in.process,
			text(t, "activityId")), id: id, instance: in.ID, stalled: stalled},
			fields(t, "topicName", "priority", "retries", "errorMessage"), without(s.fetched[id], global))
	}
	return nil
}

// fetch locks the free tasks of a topic, and keeps the variables that a worker gets with them.
func (s *session) fetch(ctx context.Context, topic string, in instance) error {
	lock := func(deserialise bool) (map[string]variables, error) {
		var tasks []struct {
			ID        string
			Variables variables
		}
		err := s.engine.call(ctx, at("POST /external-task/fetchAndLock"),
			object{"workerId": worker, "maxTasks": 1000, "topics": []object{{
				"topicName": topic, "lockDuration": time.Hour.Milliseconds(),
				"processDefinitionId": in.ProcessDefinitionID,
				"deserializeValues":   deserialise,
			}}}, &tasks)
		locked := map[string]variables{}
		for _, t := range tasks {
			locked[t.ID] = t.Variables
		}
		return locked, err
	}
	locked, err := lock(false)
	if err != nil {
		return err
	}
	for id, vars := range locked {
		if vars.anyOpaque() {
			if err := s.engine.call(ctx, at("POST /external-task/{}/unlock", id), nil, nil); err != nil {
				return err
			}
			deserialised, err := lock(true)
			if err != nil {
				return err
			}
			vars.reveal(deserialised[id])
		}
		s.fetched[id] = vars.lines()
	}
	return nil
}

func (s *session) observeSubscriptions(ctx context.Context, in instance) error {
	var subscriptions []struct{ ID, EventType, EventName, ActivityID string }
	if err := s.get(ctx, &subscriptions, "/event-subscription?processInstanceId={}", in.ID); err != nil {
		return err
	}
	for _, sub := range subscriptions {
		if sub.EventType == "message" || sub.EventType == "signal" {
			s.offer(item{kind: sub.EventType, node: s.node(in.process,
				sub.ActivityID), id: sub.ID, instance: in.ID, name: sub.EventName}, show(sub.EventName), nil)
		}
	}
	return nil
}

func (s *session) observeJobs(ctx context.Context, definitionID string) error {
	process := s.processOf(definitionID)
	if process == nil || !slices.ContainsFunc(process.Walk(), func(n *survey.Node) bool { return n.HasJobs }) {
		return nil
	}
	var jobs []object
	if err := s.get(ctx, &jobs, "/job?processDefinitionId={}", definitionID); err != nil {
		return err
	}
	for _, job := range jobs {
		id := text(job, "id")
		if s.jobNodes[id] == nil {
			if err := s.locateJob(ctx, definitionID, id); err != nil {
				return err
			}
			s.jobDue[id] = due(job, s.jobNodes[id])
		}
		s.offer(item{kind: "job", node: s.jobNodes[id], id: id, instance: text(job,
			"processInstanceId"), stalled: show(job["retries"]) == "0"},
			fields(job, "retries", "priority")+s.jobDue[id], nil)
	}
	return nil
}

// locateJob finds a job's activity, which the API offers as a filter but not as a field.
func (s *session) locateJob(ctx context.Context, definitionID, id string) error {
	process := s.processOf(definitionID)
	for _, n := range process.Walk() {
		activities := []string{n.ID}
		if n.Repeats {
			activities = append(activities, n.ID+bodySuffix)
		}
		for _, activity := range activities {
			if !n.HasJobs || s.jobNodes[id] != nil {
				break
			}
			var jobs []object
			if err := s.get(ctx, &jobs, "/job?processDefinitionId={}&activityId={}", definitionID,
				activity); err != nil {
				return err
			}
			if slices.ContainsFunc(jobs, func(job object) bool { return text(job, "id") == id }) {
				s.jobNodes[id] = n
			}
		}
	}
	s.jobNodes[id] = cmp.Or(s.jobNodes[id], s.node(process, "?"))
	return nil
}

// due describes when a new timer fires, where the model alone decides that.
func due(job object, n *survey.Node) string {
	at, err := time.Parse(dateLayout, text(job, "dueDate"))
	switch {
	case err != nil || n.Timer == "":
		return ""
	case fixedPeriod.MatchString(n.Timer):
		created, _ := time.Parse(dateLayout, text(job, "createTime")) // a missing one shows as a difference
		// Camunda stamps a job a moment after it computes the due date.
		return fmt.Sprint(" after=", (at.Sub(created) + 900*time.Millisecond).Truncate(time.Second))
	case strings.HasPrefix(n.Timer, "P"):
		return ""
	}
	return " due=" + at.UTC().Format(dateLayout)
}

func (s *session) observeIncidents(ctx context.Context) error {
	if !slices.ContainsFunc(s.items, func(it item) bool { return it.stalled }) {
		return nil
	}
	for _, in := range s.running {
		var incidents []struct{ IncidentType, ActivityID string }
		if err := s.get(ctx, &incidents, "/incident?processInstanceId={}", in.ID); err != nil {
			return err
		}
		for _, incident := range incidents {
			s.note("incident %s %s", label(s.node(in.process, incident.ActivityID)), incident.IncidentType)
		}
	}
	return nil
}

// reached returns a line for each element that the run has entered.
func (s *session) reached(ctx context.Context) ([]string, error) {
	var lines []string
	for id := range s.deployment.DeployedProcessDefinitions {
		var passed []struct{ ActivityID string }
		if err := s.get(ctx, &passed, "/history/activity-instance?processDefinitionId={}", id); err != nil {
			return nil, err
		}
		for _, a := range passed {
			if process := s.processOf(id); process != nil && s.node(process, a.ActivityID).Traced() {
				lines = append(lines, reachedLine(s.node(process, a.ActivityID)))
			}
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines), nil
}

func reachedLine(n *survey.Node) string { return "reached " + label(n) }
