package native

import (
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/steps"
	"github.com/potok/potok/internal/value"
)

// Instance is a process instance, running or ended.
type Instance struct {
	Key           int64          `json:"key"`
	Root          int64          `json:"root" doc:"The outermost calling instance, or this one."`
	Parent        int64          `json:"parent,omitempty" doc:"The instance that called this one."`
	CallerElement string         `json:"callerElement,omitempty"`
	Definition    int64          `json:"definition"`
	Process       string         `json:"process"`
	Version       int            `json:"version"`
	Tenant        string         `json:"tenant"`
	BusinessKey   string         `json:"businessKey,omitempty"`
	Tags          []string       `json:"tags,omitempty"`
	State         string         `json:"state" enum:"active,completed,cancelled,terminated"`
	Suspended     bool           `json:"suspended"`
	Incidents     int            `json:"incidents" doc:"How many are open."`
	Tokens        map[string]int `json:"tokens,omitempty" doc:"How many tokens are at each element."`
	Started       time.Time      `json:"started"`
	StartedBy     string         `json:"startedBy,omitempty"`
	Ended         time.Time      `json:"ended,omitzero"`
	EndElement    string         `json:"endElement,omitempty"`
	Reason        string         `json:"reason,omitempty" doc:"Why it was cancelled."`

	Unserved []steps.UnservedStep `json:"unserved,omitempty" doc:"The steps at which it waits for a worker that does not come. Only when the one instance is got."`
}

func instanceOf(i core.Instance) Instance {
	return Instance{i.Key, i.Root, i.Parent, i.CallerElement, i.Definition, i.Process, i.Version, i.Tenant,
		i.BusinessKey, i.Tags,
		string(i.State), i.Suspended, i.Incidents, i.Tokens, i.Started.Time(), i.StartedBy, i.Ended.Time(),
		i.EndElement, i.Reason, nil}
}

// Place says where a job, task, timer, subscription or incident belongs.
type Place struct {
	Key         int64     `json:"key"`
	Instance    int64     `json:"instance"`
	Token       int64     `json:"token"`
	Element     string    `json:"element"`
	Definition  int64     `json:"definition"`
	Process     string    `json:"process"`
	Version     int       `json:"version"`
	Tenant      string    `json:"tenant"`
	BusinessKey string    `json:"businessKey,omitempty"`
	Created     time.Time `json:"created"`
	Suspended   bool      `json:"suspended"`
}

func placeOf(p core.Place) Place {
	return Place{p.Key, p.Instance, p.Token, p.Element, p.Definition, p.Process, p.Version, p.Tenant, p.BusinessKey,
		p.Created.Time(), p.Suspended}
}

// Token is a live element instance.
type Token struct {
	Key       int64     `json:"key"`
	Parent    int64     `json:"parent" doc:"The enclosing token, or the instance."`
	Element   string    `json:"element"`
	Name      string    `json:"name,omitempty"`
	Type      string    `json:"type" doc:"The BPMN element, such as userTask."`
	Position  string    `json:"position" enum:"inside,before,after,joining"`
	Started   time.Time `json:"started"`
	Called    int64     `json:"called,omitempty" doc:"A call activity's instance."`
	Incidents []int64   `json:"incidents,omitempty"`
}

func tokenOf(t core.Token) Token {
	position := "inside"
	switch {
	case t.Joining:
		position = "joining"
	case t.Before:
		position = "before"
	case t.After:
		position = "after"
	}
	return Token{t.Key, t.Parent, t.Node.ID, t.Node.Name, t.Node.Type, position, t.Started.Time(), t.Called,
		t.Incidents}
}

// ElementVisit is one visit of a token to an element, past or present.
type ElementVisit struct {
	Key      int64     `json:"key" doc:"The token."`
	Parent   int64     `json:"parent"`
	Element  string    `json:"element"`
	Name     string    `json:"name,omitempty"`
	Type     string    `json:"type"`
	State    string    `json:"state" enum:"active,completed,terminated"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero"`
	Task     int64     `json:"task,omitempty"`
	Assignee string    `json:"assignee,omitempty"`
	Called   int64     `json:"called,omitempty"`
	Incident int64     `json:"incident,omitempty"`
}

func visitOf(e query.Element) ElementVisit {
	return ElementVisit{e.Key, e.Parent, e.Element, e.Name, e.Type, string(e.State), e.Started.Time(), e.Ended.Time(),
		e.Task, e.Assignee, e.Called, e.Incident}
}

// HistoryEvent is an entry of an instance's history.
type HistoryEvent struct {
	Position int64             `json:"position"`
	Step     int64             `json:"step" doc:"Events of one step were committed together."`
	Time     time.Time         `json:"time"`
	User     string            `json:"user,omitempty"`
	Kind     string            `json:"kind" doc:"One of instance-{started,completed,cancelled,terminated,suspended,resumed,migrated,modified}, flow-taken, element-{entered,completed,terminated,migrated}, variable-{created,updated,deleted}, document-added, job-{created,completed,failed,threw,cancelled}, task-{created,assigned,updated,completed,cancelled,denied}, timer-{set,fired,failed,cancelled}, message-{awaited,received}, signal-{received,thrown}, error-thrown, escalated, incident-{raised,resolved,dropped}, decision-evaluated, commented, comment-{edited,deleted} and attachment-{added,deleted}. More may come."`
	Key      int64             `json:"key,omitempty" doc:"Of the instance, token, variable, job, task, timer or incident that the kind names."`
	Scope    int64             `json:"scope,omitempty" doc:"The token or instance that holds it."`
	Element  string            `json:"element,omitempty"`
	Name     string            `json:"name,omitempty" doc:"A variable's, message's or task's name, a job's type, an assignee or an error code."`
	Text     string            `json:"text,omitempty" doc:"A message, a reason or a comment."`
	Number   int64             `json:"number,omitempty" doc:"A definition's key, the attempts left, or a due time in milliseconds."`
	Value    *value.Value      `json:"value,omitempty" doc:"A variable's new value, a document, or an attached file in base64."`
	Decision []DecisionOutcome `json:"decision,omitempty" doc:"Of decision-evaluated: every decision that ran, with its matched rules."`
}

func eventOf(e query.Event) HistoryEvent {
	return HistoryEvent{e.Position, e.Revision, e.Time.Time(), e.User, e.Kind.String(), e.Key, e.Scope, e.Element,
		e.Name, e.Text, e.Number,
		e.Value, traceOf(orZero(e.Decision))}
}

// Incident is a path that waits for a person to mend something.
type Incident struct {
	Place
	Kind       string    `json:"kind" doc:"What failed: job, timer, condition, mapping, expression, call, decision, uncaught-error or limit."`
	Message    string    `json:"message"`
	Source     int64     `json:"source,omitempty" doc:"The job or timer that failed."`
	Annotation string    `json:"annotation,omitempty"`
	State      string    `json:"state" enum:"open,resolved,dropped"`
	Ended      time.Time `json:"ended,omitzero"`
}

func incidentOf(i core.Incident) Incident {
	state := "open"
	if i.Dropped {
		state = "dropped"
	} else if i.Ended != 0 {
		state = "resolved"
	}
	return Incident{placeOf(i.Place), string(i.Kind), i.Message, i.Source, i.Annotation, state, i.Ended.Time()}
}

// Timer is something that the engine does when it falls due.
type Timer struct {
	Place
	Kind     string    `json:"kind" enum:"event,async-before,async-after,task-timeout,continuation"`
	Due      time.Time `json:"due,omitzero"`
	Cycle    string    `json:"cycle,omitempty"`
	Retries  int       `json:"retries"`
	Error    string    `json:"error,omitempty"`
	Incident int64     `json:"incident,omitempty"`
}

func timerOf(t core.Timer) Timer {
	return Timer{placeOf(t.Place), string(t.Kind), t.Due.Time(), t.Cycle, t.Retries, t.Error, t.Incident}
}

// Variables is a set of variables by name.
type Variables struct {
	Variables value.Vars `json:"variables"`
}

func variablesOf(vars value.Vars) Variables {
	if vars == nil {
		vars = value.Vars{}
	}
	return Variables{vars}
}

// Input is the variables that a command brings.
type Input struct {
	Variables      value.Vars `json:"variables,omitempty" doc:"Each goes to the nearest scope that has it, else to the process."`
	LocalVariables value.Vars `json:"localVariables,omitempty" doc:"These stay on the element."`
	Documents      []Document `json:"documents,omitempty" doc:"These are appended to the instance."`
}

// Document is a typed value that an instance collects.
type Document struct {
	Type  string      `json:"type" minLength:"1"`
	Value value.Value `json:"value"`
}

func (i Input) data() core.Data {
	return core.Data{Variables: i.Variables, Local: i.LocalVariables, Documents: each(i.Documents,
		func(d Document) core.Document { return core.Document(d) })}
}
