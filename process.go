package potok

import (
	"cmp"
	"context"
	"time"
)

// Process is a process written in Go: a list of steps, and the flows between
// them. It begins at its first step. A step with no [Step.To] leads to the one
// listed after it, and the last one to the end. It must say where it leads if the
// next one handles an error or a timeout, or begins another parallel branch.
//
// [Engine.DeployProcess] deploys it and serves its handlers, and [Process.BPMN]
// exports it. Both report every mistake made in building it.
type Process struct {
	id, name  string
	steps     []*Step
	messages  []*Step
	schedules []string
	handlers  map[string]handler // by the name of the step
}

// Step is a task, a wait, a gateway or an end of a [Process]. Steps refer to
// each other by name. Its methods return the step, so that calls can be chained.
type Step struct {
	kind, name string // kind is the BPMN element
	ref        string // the called process or decision
	roles      []string
	duration   time.Duration
	attempts   int
	flows      []flow
	escapes    []escape
	from       []string
	fails      bool
	each       *loop
	// work, undo and then are nil unless they were given.
	work, undo, then *Handler

	// The export makes these, around a parallel block that can be left.
	label  string  // the name to show, if it is not name
	inner  []*Step // of a subprocess
	leaves string  // the error by which an end leaves it
}

// loop repeats a step for the items of a list.
type loop struct {
	list, item      string
	limit           int
	results, result string
}

type flow struct{ to, condition string }

// escape is a boundary event: a timeout, an error or a message.
type escape struct {
	definition string // the BPMN element
	name       string // of the message, or the code of the error
	after      time.Duration
	to         string
}

// NewProcess returns an empty process. Instances are started by its id, and
// people see its name.
func NewProcess(id, name string) *Process {
	return &Process{id: id, name: name, handlers: map[string]handler{}}
}

func (p *Process) add(s *Step) *Step {
	p.steps = append(p.steps, s)
	return s
}

// UserTask adds a task for someone who has one of the roles, or for anyone if
// none is given.
func (p *Process) UserTask(name string, roles ...string) *Step {
	return p.add(&Step{kind: "userTask", name: name, roles: roles})
}

// ServiceTask adds a task that fn performs, as a job of the type
// "PROCESS-ID.NAME". To give it a typed handler, pass nil and call [Handle] with
// the process and the name. With no handler, the job waits for any worker.
func (p *Process) ServiceTask(name string, fn func(context.Context, Job[Vars]) (Result, error)) *Step {
	if fn != nil {
		p.handlers[name] = newHandler(fn, HandlerOptions{})
	}
	return p.add(&Step{kind: "serviceTask", name: name})
}

// Do adds a service task with a typed handler: p.Do("Charge", potok.Func(charge)).
func (p *Process) Do(name string, h Handler) *Step {
	return p.add(&Step{kind: "serviceTask", name: name, work: &h})
}

// Receive adds a wait for the message of that name.
func (p *Process) Receive(message string) *Step {
	return p.add(&Step{kind: "receiveTask", name: message})
}

// Sleep adds a wait that lasts for d, across restarts.
func (p *Process) Sleep(name string, d time.Duration) *Step {
	return p.add(&Step{kind: "intermediateCatchEvent", name: name, duration: d})
}

// Call adds a step that runs the latest version of another process. That sees all
// variables and documents. The variables that it changes come back, with its new documents.
func (p *Process) Call(name, process string) *Step {
	return p.add(&Step{kind: "callActivity", name: name, ref: process})
}

// Decide adds a step that evaluates a deployed decision. The result goes to the
// variable that has the step's name.
func (p *Process) Decide(name, decision string) *Step {
	return p.add(&Step{kind: "businessRuleTask", name: name, ref: decision})
}

// Parallel adds a gateway that waits for every flow into it, and then takes
// every flow out of it. If an error or a timeout in one branch leads out of the
// block before the join, the other branches are abandoned. [Step.OnError] and
// [Step.Timeout] on the split apply to the whole block.
func (p *Process) Parallel(name string) *Step {
	return p.add(&Step{kind: "parallelGateway", name: name})
}

// End adds a step at which a path ends.
func (p *Process) End(name string) *Step { return p.add(&Step{kind: "endEvent", name: name}) }

// Fail adds a step at which the whole instance ends as [Failed], once each
// [Step.Undo] has run. A process that called it can catch its name with [Step.OnError].
func (p *Process) Fail(name string) *Step {
	return p.add(&Step{kind: "endEvent", name: name, fails: true})
}

// Schedule also starts the process by itself, by a cron expression with seconds
// first, such as "0 0 2 * * *", or by a cycle such as "R/PT1H". Each time starts one
// instance, however many programs run.
func (p *Process) Schedule(when string) { p.schedules = append(p.schedules, when) }

// OnMessage lets a message move the instance to the step named to, from
// whichever step it waits at. [Step.From] narrows those, and [Step.Timeout]
// says what happens if the instance sits at one of them and no message comes.
func (p *Process) OnMessage(message, to string) *Step {
	s := &Step{name: message, escapes: []escape{{definition: "messageEventDefinition", name: message, to: to}}}
	p.messages = append(p.messages, s)
	return s
}

// To names the steps that may come next. Whoever completes this one chooses
// among them with [Next]. With no such choice, the instance takes the first
// [Step.When] that holds, and else the first of these.
func (s *Step) To(names ...string) *Step {
	for _, name := range names {
		s.flows = append(s.flows, flow{to: name})
	}
	return s
}

// When leads to the step named to if a FEEL condition, such as "amount > 1000", holds.
func (s *Step) When(condition, to string) *Step {
	s.flows = append(s.flows, flow{to, condition})
	return s
}

// Timeout abandons the step once it has waited for d, and leads to the step named to.
func (s *Step) Timeout(d time.Duration, to string) *Step {
	s.escapes = append(s.escapes, escape{definition: "timerEventDefinition", after: d, to: to})
	return s
}

// OnError leads to the step named to if the task ends with [Throw] and that
// code. The code "" catches any that is thrown, and [Exhausted] a task whose
// attempts are used up.
func (s *Step) OnError(code, to string) *Step {
	s.escapes = append(s.escapes, escape{definition: "errorEventDefinition", name: code, to: to})
	return s
}

// Attempts says how often a service task is tried before it raises an
// incident. The default is 3.
func (s *Step) Attempts(n int) *Step {
	s.attempts = n
	return s
}

// Each repeats the step for each item of the list in a variable. Its handler finds
// the item in the variable named item. At most limit run at once, or all with 0.
func (s *Step) Each(list, item string, limit int) *Step {
	s.each = cmp.Or(s.each, &loop{})
	s.each.list, s.each.item, s.each.limit = list, item, limit
	return s
}

// Collect gathers the variable named result, from each item of [Step.Each], into
// a list in the order of the items.
func (s *Step) Collect(results, result string) *Step {
	s.each = cmp.Or(s.each, &loop{})
	s.each.results, s.each.result = results, result
	return s
}

// Undo gives the step a handler that reverses it. A process with any Undo is all
// or nothing: if a task throws an error that nothing catches, uses up its attempts
// or reaches a [Process.Fail], the steps done so far are undone, the last first, and
// the instance ends as [Failed]. [Job.Cause] says why.
//
// A task that used up its attempts or was abandoned is undone too, since it may have
// taken effect. So h must do no harm if there is nothing to reverse. A task that
// ended with [Throw] is not undone. If h itself fails for good, that is an incident.
func (s *Step) Undo(h Handler) *Step {
	s.undo = &h
	return s
}

// Then runs a handler once a user task is completed, or when an end is reached.
// After a task, it may choose the way out in place of the person.
func (s *Step) Then(h Handler) *Step {
	s.then = &h
	return s
}

// From limits a [Process.OnMessage] to the steps with these names.
func (s *Step) From(names ...string) *Step {
	s.from = append(s.from, names...)
	return s
}

// What the name of a step gains in the job types of its further handlers.
const undoSuffix, thenSuffix = ".undo", ".then"

// causeVariable holds the [Cause] while a process is undone.
const causeVariable = "potok_cause"

func (p *Process) jobType(step string) string { return p.id + "." + step }

func (p *Process) handlersByType() map[string]handler {
	handlers := map[string]handler{}
	for step, h := range p.handlers {
		handlers[p.jobType(step)] = h
	}
	for _, s := range p.steps {
		if s.work != nil {
			handlers[p.jobType(s.name)] = s.work.handler
		}
		if s.undo != nil {
			handlers[p.jobType(s.name+undoSuffix)] = s.undo.handler.withCause()
		}
		if s.then != nil {
			handlers[p.jobType(s.name+thenSuffix)] = s.then.handler
		}
	}
	return handlers
}
