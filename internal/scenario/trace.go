package scenario

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/graph"
)

// plainLines are the events whose line needs nothing but their element.
var plainLines = map[core.EventKind]string{
	core.JobCompleted: "job %s completed", core.JobCancelled: "job %s cancelled",
	core.TaskDone: "task %s completed", core.TaskDropped: "task %s cancelled", core.TaskDenied: "task %s denied",
	core.MessageReceived: "message %s received", core.SignalReceived: "signal %s received",
	core.IncidentResolved: "incident %s resolved",
}

var instanceWords = map[core.EventKind]string{
	core.InstanceStarted: "started", core.InstanceCompleted: "completed", core.InstanceCancelled: "cancelled",
	core.InstanceTerminated: "terminated", core.InstanceSuspended: "suspended", core.InstanceResumed: "resumed",
	core.InstanceMigrated: "migrated",
}

// describe follows an event, and returns its line in the trace, if it has one.
// The lines are part of the scenario format, so they hold no free wording.
func (p *Player) describe(res *core.Result, e core.Event) string {
	in := p.Instances[e.Instance]
	at := e.Element
	if at == "" {
		at = in.Process
	}
	if format, ok := plainLines[e.Kind]; ok {
		return fmt.Sprintf(format, at)
	}
	if word, ok := instanceWords[e.Kind]; ok {
		switch {
		case e.Instance != p.Root:
			return "instance " + in.Process + " " + word
		case e.Kind != core.InstanceStarted:
			return "instance " + word
		}
	}
	switch e.Kind {
	case core.ElementEntered, core.ElementCompleted, core.ElementTerminated, core.ElementMigrated:
		return p.describeElement(res, e)
	case core.VariableCreated, core.VariableUpdated:
		line := "set " + Quote(e.Name) + "=" + string(e.Value.Bytes())
		if e.Scope != p.Root {
			line += " in " + cmp.Or(p.scopes[e.Scope], at)
		}
		return line
	case core.JobCreated:
		return "job " + at + " created type=" + Quote(e.Name)
	case core.JobFailure:
		return fmt.Sprintf("job %s failed retries=%d", at, e.Number)
	case core.TaskCreated:
		task := p.Tasks[e.Key]
		return "task " + at + " created" + list("user", task.CandidateUsers) + list("group", task.CandidateGroups)
	case core.TaskAssigned:
		return "task " + at + " assigned to=" + Quote(e.Name)
	case core.TimerSet, core.TimerFired, core.TimerCancelled, core.TimerFailure:
		return describeTimer(res, e, at)
	case core.MessageAwaited:
		line := "message " + at + " awaited name=" + Quote(e.Name)
		if e.Text != "" {
			line += " key=" + Quote(e.Text)
		}
		return line
	case core.SignalThrown:
		return "signal " + at + " thrown name=" + Quote(e.Name)
	case core.ErrorThrown:
		return "error " + at + " thrown code=" + Quote(e.Name)
	case core.Escalated:
		return "escalation " + at + " thrown code=" + Quote(e.Name)
	case core.IncidentRaised:
		return "incident " + at + " raised kind=" + e.Name
	case core.DecisionEvaluated:
		return "decision " + at + " evaluated result=" + string(e.Decision.Value.Bytes())
	}
	return ""
}

func list(label string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " " + label + "=" + Quote(strings.Join(names, ","))
}

func describeTimer(res *core.Result, e core.Event, at string) string {
	switch {
	case e.Kind == core.TimerFailure:
		return fmt.Sprintf("timer %s failed retries=%d", at, e.Number)
	case e.Name != string(core.EventTimer) && e.Name != string(core.TaskTimeout):
		return ""
	case e.Kind == core.TimerSet:
		return "timer " + at + " set due=" + offset(core.Time(e.Number).Time().Sub(res.Time.Time()))
	case e.Kind == core.TimerFired:
		return "timer " + at + " fired"
	}
	return "timer " + at + " cancelled"
}

// offset writes a duration without its zero units, such as "+4h".
func offset(d time.Duration) string {
	s := max(d, 0).String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return "+" + s
}

// describeElement tells of the elements that have no line of their own kind.
func (p *Player) describeElement(res *core.Result, e core.Event) string {
	n := p.node(e.Instance, e.Element)
	entered := e.Kind == core.ElementEntered
	if entered || e.Kind == core.ElementMigrated {
		p.scopes[e.Key] = e.Element
	} else {
		delete(p.scopes, e.Key)
	}
	if n == nil || n.IsBody() || e.Kind == core.ElementMigrated {
		return ""
	}
	if entered && res.Root == p.Root {
		p.Path = append(p.Path, n.ID)
	}
	switch done := e.Kind == core.ElementCompleted; {
	case n.IsScope() && entered:
		return "subprocess " + n.ID + " entered"
	case n.IsScope() && done:
		return "subprocess " + n.ID + " completed"
	case n.IsScope():
		return "subprocess " + n.ID + " cancelled"
	case n.Kind == graph.EndEvent && entered:
		return "end " + n.ID + " reached"
	case done && n.IsGateway():
		return "gateway " + n.ID + " passed"
	case done && n.Kind == graph.Task && n.Job == nil && n.Decision == nil:
		return "task " + n.ID + " passed"
	case done && (n.Kind == graph.ThrowEvent || n.Kind == graph.BoundaryEvent && n.Event(graph.Timer) == nil &&
		n.Event(graph.Message) == nil):
		return "event " + n.ID + " passed"
	}
	return ""
}
