package potok

import (
	"context"
	"time"
)

// Process is a process written in Go: a list of steps, and the flows between
// them. It begins at its first step. A step with no [Step.To] leads to the one
// listed after it, and the last one to the end.
//
// [Engine.DeployProcess] deploys it and serves its handlers, and [Process.BPMN]
// exports it. Both report every mistake made in building it.
type Process struct {
	id, name string
	steps    []*Step
	messages []*Step
	handlers map[string]handler // by the name of the step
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
		p.handlers[name] = newHandler(fn, nil)
	}
	return p.add(&Step{kind: "serviceTask", name: name})
}

// Receive adds a wait for the message of that name.
func (p *Process) Receive(message string) *Step {
	return p.add(&Step{kind: "receiveTask", name: message})
}

// Sleep adds a wait that lasts for d, across restarts.
func (p *Process) Sleep(name string, d time.Duration) *Step {
	return p.add(&Step{kind: "intermediateCatchEvent", name: name, duration: d})
}

// Call adds a step that runs the latest version of another process. All
// variables go in and come back.
func (p *Process) Call(name, process string) *Step {
	return p.add(&Step{kind: "callActivity", name: name, ref: process})
}

// Decide adds a step that evaluates a deployed decision. The result goes to the
// variable that has the step's name.
func (p *Process) Decide(name, decision string) *Step {
	return p.add(&Step{kind: "businessRuleTask", name: name, ref: decision})
}

// Parallel adds a gateway that waits for every flow into it, and then takes
// every flow out of it.
func (p *Process) Parallel(name string) *Step {
	return p.add(&Step{kind: "parallelGateway", name: name})
}

// End adds a step at which a path ends.
func (p *Process) End(name string) { p.add(&Step{kind: "endEvent", name: name}) }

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
// code. The code "" catches any.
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

// From limits a [Process.OnMessage] to the steps with these names.
func (s *Step) From(names ...string) *Step {
	s.from = append(s.from, names...)
	return s
}

func (p *Process) jobType(step string) string { return p.id + "." + step }

func (p *Process) handlersByType() map[string]handler {
	handlers := map[string]handler{}
	for step, h := range p.handlers {
		h.process = p.id
		handlers[p.jobType(step)] = h
	}
	return handlers
}
