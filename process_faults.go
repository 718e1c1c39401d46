package potok

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/bpmn"
)

// waits reports whether a token can rest at the step, so that an event can take it away.
func (s *Step) waits() bool {
	return slices.Contains([]string{"userTask", "serviceTask", "receiveTask", "callActivity", "intermediateCatchEvent"},
		s.kind)
}

// targets returns the names of the steps that s leads to by itself, by a flow or an escape.
func (s *Step) targets() []string {
	return append(each(s.flows, func(f flow) string { return f.to }),
		each(s.escapes, func(e escape) string { return e.to })...)
}

// faults finds those that the compiler could not put in the builder's terms.
func (p *Process) faults() (problems bpmn.Problems) {
	fail := func(name, fault string) {
		if fault != "" {
			problems = append(problems, bpmn.Problem{
				File: p.id, Severity: bpmn.Error, Code: "invalid", Element: elementID(name),
				Message: fmt.Sprintf("%q: %s", name, fault),
			})
		}
	}
	if p.id != elementID(p.id) {
		fail(p.id,
			`this is not a valid process id; begin with a letter, and use only letters, digits, "_", "-" and "."`)
	} else if len(p.steps) == 0 {
		fail(p.id, "the process has no steps")
	}
	steps := map[string]*Step{}
	for _, s := range p.steps {
		if steps[s.name] != nil || s.name == "" || s.name != strings.Join(strings.Fields(s.name), " ") {
			fail(s.name, "each step needs a name of its own, with no white space but single spaces between its words")
		}
		steps[s.name] = s
	}
	for _, s := range slices.Concat(p.steps, p.messages) {
		for _, name := range slices.Concat(s.from, s.targets()) {
			if steps[name] == nil {
				fail(s.name, fmt.Sprintf("there is no step %q", name))
			}
		}
		fail(s.name, p.misuse(s, steps))
		for _, h := range []*Handler{s.work, s.undo, s.then} {
			if h != nil && h.handler.run == nil {
				fail(s.name, "its handler is unfit: "+cmp.Or(h.fault, "make it with Func"))
			}
		}
	}
	for i, s := range p.steps {
		_, fault := p.following(i)
		fail(s.name, fault)
	}
	for _, name := range slices.Sorted(maps.Keys(p.handlers)) {
		if s := steps[name]; s == nil || s.kind != "serviceTask" {
			fail(name, "it has a handler, but is not a service task")
		} else if s.work != nil {
			fail(name, "it has a handler from Do already")
		}
	}
	if len(problems) == 0 {
		for _, split := range unguardedSplits(p.linked()) {
			fail(split,
				"Timeout and OnError need a block: branches that meet again at a Parallel, and are entered only here")
		}
	}
	return problems
}

// misuse says which of a step's settings does not fit it, if any.
func (p *Process) misuse(s *Step, steps map[string]*Step) string {
	message, gateway := s.kind == "", s.kind == "parallelGateway"
	task := s.kind == "serviceTask" || s.kind == "userTask" || s.kind == "callActivity"
	switch {
	case message && slices.ContainsFunc(p.steps, func(s *Step) bool { return s.kind == "parallelGateway" }):
		return "OnMessage moves an instance from one place, so it cannot be used with Parallel"
	case message && len(s.flows) > 0:
		return "a message leads to one step, which OnMessage names"
	case !message && len(s.from) > 0:
		return "From is for OnMessage"
	case slices.ContainsFunc(s.from, func(name string) bool { return steps[name] != nil && !steps[name].waits() }):
		return "From can name only steps that wait"
	case !message && !gateway && !s.waits() && len(s.escapes) > 0:
		return "only a step that waits can have Timeout or OnError"
	case gateway && slices.ContainsFunc(s.flows, func(f flow) bool { return f.condition != "" }):
		return "Parallel takes every flow, so it cannot have When"
	case s.kind == "endEvent" && len(s.flows) > 0:
		return "an end leads nowhere"
	case s.attempts < 0 || s.attempts > 0 && s.kind != "serviceTask":
		return "Attempts is for a service task, and is at least 1"
	case s.duration < 0 || slices.ContainsFunc(s.escapes, func(e escape) bool { return e.after < 0 }):
		return "a duration cannot be negative"
	case lacksUnit(s.duration) || slices.ContainsFunc(s.escapes, func(e escape) bool { return lacksUnit(e.after) }):
		return unitFault
	case !task && (s.each != nil || s.undo != nil):
		return "Each and Undo are for a service task, a user task or a call"
	case s.then != nil && s.kind != "userTask" && s.kind != "endEvent":
		return "Then is for a user task or an end"
	case s.undo != nil && steps[s.name+undoSuffix] != nil, s.then != nil && steps[s.name+thenSuffix] != nil:
		return "the job type of its Undo or Then is that of another step; rename one"
	case s.each == nil:
	case s.each.list == "" || s.each.item == "" || s.each.limit < 0:
		return "Each needs the names of a list and of its item, and a limit that is not negative"
	case (s.each.results == "") != (s.each.result == ""):
		return "Collect needs the names of the list and of each result"
	}
	return ""
}

const unitFault = "a duration is below a millisecond; give it a unit, as in 30*time.Second"

// lacksUnit reports whether d looks like a bare number, which Go takes for nanoseconds.
func lacksUnit(d time.Duration) bool { return d > 0 && d < time.Millisecond }

// following returns the step to which the i-th leads if it names none, or "" for the end.
// Success must not run into the handling of a failure unawares, so that is a fault.
func (p *Process) following(i int) (name, fault string) {
	s := p.steps[i]
	if s.kind == "endEvent" || slices.ContainsFunc(s.flows, func(f flow) bool { return f.condition == "" }) {
		return "", ""
	}
	for n := i + 1; n < len(p.steps); n++ {
		next := p.steps[n]
		failing := p.handledBy(n)
		switch {
		case failing == nil:
			return next.name, p.wrongFall(s, next)
		case next.fails:
			continue
		case next.kind == "endEvent" && p.hasFlowTo(next):
			return next.name, ""
		case next.kind == "endEvent":
			return "", ""
		}
		return "", fmt.Sprintf("it has no To, and the step listed after it, %q, handles an error or a timeout of %q; "+
			"say where it leads, with To(%[1]q) if that is meant, or with To another step or an End", next.name,
			failing.name)
	}
	return "", ""
}

// wrongFall says why s, which has no To, cannot be meant to lead to the step that is listed after it.
func (p *Process) wrongFall(s, next *Step) string {
	if len(s.flows) > 0 && !slices.ContainsFunc(s.flows, func(f flow) bool { return f.to != next.name }) {
		return fmt.Sprintf("it has no To, so it leads to %q, which is listed after it, whether its When holds or not; "+
			"say with To where it leads otherwise", next.name)
	}
	if next.fails && p.hasFlowTo(next) {
		return fmt.Sprintf("it has no To, and the step listed after it, %q, fails the process; "+
			"say where it leads, with To(%[1]q) if that is meant, or with To another step or an End", next.name)
	}
	for _, split := range p.steps {
		if split.kind == "parallelGateway" && p.crosses(split, s, next) {
			return fmt.Sprintf("it has no To, and the step listed after it, %q, begins another branch of %q and would "+
				"run twice; lead it with To to the Parallel that joins the branches, or to an End", next.name,
				split.name)
		}
	}
	return ""
}

// crosses reports whether s is listed in one of the ways out of fork, and next begins another.
// Ways may meet at an end or a join.
func (p *Process) crosses(fork, s, next *Step) bool {
	from, to := slices.Index(p.steps, fork), slices.Index(p.steps, s)
	ways := flowTargets(fork)
	return from < to && next.kind != "endEvent" && next.kind != "parallelGateway" && slices.Contains(ways, next.name) &&
		slices.ContainsFunc(p.steps[from+1:to+1], func(step *Step) bool { return slices.Contains(ways, step.name) })
}

// warnings finds the ways of a choice that run on into another. That is how an
// optional step is written, so it cannot be refused.
func (p *Process) warnings() (problems bpmn.Problems) {
	for i, s := range p.steps {
		name, _ := p.following(i)
		next := named(p.steps, name)
		if next == nil {
			continue
		}
		if n := slices.IndexFunc(p.steps, func(choice *Step) bool { return p.crosses(choice, s, next) }); n >= 0 {
			problems = append(problems, bpmn.Problem{
				File: p.id, Severity: bpmn.Warning, Code: "falls-through", Element: elementID(s.name),
				Message: fmt.Sprintf("%q: it has no To, so it leads on to %q, which is another way out of %q; "+
					"say where it leads, with To(%[2]q) if that is meant", s.name, name, p.steps[n].name),
			})
		}
	}
	return problems
}

// handledBy returns an earlier step whose error or timeout leads to the n-th, or nil.
func (p *Process) handledBy(n int) *Step {
	for _, s := range slices.Concat(p.steps[:n], p.messages) {
		if slices.ContainsFunc(s.escapes, func(e escape) bool {
			return e.to == p.steps[n].name && e.definition != "messageEventDefinition"
		}) {
			return s
		}
	}
	return nil
}

func (p *Process) hasFlowTo(target *Step) bool {
	return slices.ContainsFunc(p.steps, func(s *Step) bool {
		return slices.ContainsFunc(s.flows, func(f flow) bool { return f.to == target.name })
	})
}
