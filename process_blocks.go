package potok

import "slices"

// In BPMN, a flow out of one parallel branch leaves the others running. So a block
// that can be left is exported as a subprocess, and each way out as an error that
// the subprocess catches.

// linked returns copies of the steps, with each flow and escape spelt out, and
// with the blocks that can be left folded into subprocesses. A flow to "" is to the end.
func (p *Process) linked() []*Step {
	steps := make([]*Step, len(p.steps))
	for i, s := range p.steps {
		c := *s
		c.flows, c.escapes = slices.Clone(s.flows), p.escapesOf(s)
		if s.kind != "endEvent" && !slices.ContainsFunc(s.flows, func(f flow) bool { return f.condition == "" }) {
			next, _ := p.following(i)
			c.flows = append(c.flows, flow{to: next})
		}
		steps[i] = &c
	}
	for b := smallestLeftBlock(steps); b != nil; b = smallestLeftBlock(steps) {
		steps = b.fold(steps)
	}
	return steps
}

// escapesOf returns a step's own escapes, and those that OnMessage gives it.
func (p *Process) escapesOf(s *Step) []escape {
	escapes := slices.Clone(s.escapes)
	for _, m := range p.messages {
		if !s.waits() || s.kind == "receiveTask" && s.name == m.name ||
			len(m.from) > 0 && !slices.Contains(m.from, s.name) {
			continue
		}
		for _, e := range m.escapes {
			// A task that a timeout leads to must not time out to itself.
			if e.to != s.name || e.definition != "timerEventDefinition" {
				escapes = append(escapes, e)
			}
		}
	}
	return escapes
}

// unguardedSplits names the gateways that still have escapes, as they begin no block.
func unguardedSplits(steps []*Step) (names []string) {
	for _, s := range steps {
		if s.kind == "parallelGateway" && len(s.escapes) > 0 {
			names = append(names, s.name)
		}
		names = append(names, unguardedSplits(s.inner)...)
	}
	return names
}

// block is what lies between a parallel split and its join.
type block struct {
	split, join *Step
	members     []*Step
	// exits name the steps outside, other than the join, to which members lead.
	exits []string
}

func named(steps []*Step, name string) *Step {
	if i := slices.IndexFunc(steps, func(s *Step) bool { return s.name == name }); i >= 0 {
		return steps[i]
	}
	return nil
}

func flowTargets(s *Step) []string { return each(s.flows, func(f flow) string { return f.to }) }

// reach returns the steps that lie onward from the named ones, nearest first. It stops before the barriers.
func reach(steps []*Step, names []string, onward func(*Step) []string, barriers ...*Step) (found []*Step) {
	for todo := slices.Clone(names); len(todo) > 0; todo = todo[1:] {
		if s := named(steps, todo[0]); s != nil && !slices.Contains(found, s) && !slices.Contains(barriers, s) {
			found, todo = append(found, s), append(todo, onward(s)...)
		}
	}
	return found
}

// smallestLeftBlock returns the innermost block that has a way out, or nil.
func smallestLeftBlock(steps []*Step) (smallest *block) {
	for _, s := range steps {
		b := blockFrom(steps, s)
		if b == nil || smallest != nil && len(smallest.members) <= len(b.members) {
			continue
		}
		// A Fail abandons every branch by itself.
		if len(s.escapes) > 0 ||
			slices.ContainsFunc(b.exits, func(name string) bool { return !named(steps, name).fails }) {
			smallest = b
		}
	}
	return smallest
}

// blockFrom returns nil unless split has branches that meet again, and are entered only through it.
func blockFrom(steps []*Step, split *Step) *block {
	if split.kind != "parallelGateway" || len(split.flows) < 2 {
		return nil
	}
	common := reach(steps, []string{split.flows[0].to}, flowTargets, split)
	for _, branch := range split.flows[1:] {
		onward := reach(steps, []string{branch.to}, flowTargets, split)
		common = slices.DeleteFunc(common, func(s *Step) bool {
			return s.kind != "parallelGateway" || !slices.Contains(onward, s)
		})
	}
	if len(common) == 0 {
		return nil
	}
	b := &block{split: split, join: common[0]}
	inside := reach(steps, flowTargets(split), (*Step).targets, split, b.join)
	for _, s := range steps {
		if slices.Contains(inside, s) && slices.Contains(reach(steps, s.targets(), (*Step).targets, split), b.join) {
			b.members = append(b.members, s)
		}
	}
	for _, s := range steps {
		member := slices.Contains(b.members, s)
		for _, name := range s.targets() {
			inward := name == b.join.name || named(b.members, name) != nil
			switch {
			case inward && !member && s != split:
				return nil
			case member && !inward && name != "" && !slices.Contains(b.exits, name):
				b.exits = append(b.exits, name)
			}
		}
	}
	return b
}

// fold returns the steps with a subprocess in place of the block's members. The
// split and the join stay around it, as they may belong to other blocks too.
func (b *block) fold(steps []*Step) []*Step {
	// No step's own name has two spaces in a row.
	within := func(name string) string { return name + "  in " + b.split.name }
	fork := &Step{
		kind: "parallelGateway", name: within(b.split.name + " split"), label: b.split.name, flows: b.split.flows,
	}
	join := &Step{kind: "parallelGateway", name: within(b.join.name), label: b.join.name, flows: []flow{{}}}
	sub := &Step{
		kind: "subProcess", name: within("block"), label: b.split.name, flows: []flow{{to: b.join.name}},
		escapes: b.split.escapes,
		inner:   slices.Concat([]*Step{fork}, b.members, []*Step{join}),
	}
	for _, s := range sub.inner {
		redirect := func(to *string) {
			if *to == b.join.name || slices.Contains(b.exits, *to) {
				*to = within(*to)
			}
		}
		for i := range s.flows {
			redirect(&s.flows[i].to)
		}
		for i := range s.escapes {
			redirect(&s.escapes[i].to)
		}
	}
	for _, exit := range b.exits {
		code := "leave for " + exit
		sub.inner = append(sub.inner, &Step{kind: "endEvent", name: within(exit), label: exit, leaves: code})
		sub.escapes = append(sub.escapes, escape{definition: "errorEventDefinition", name: code, to: exit})
	}
	b.split.flows, b.split.escapes = []flow{{to: sub.name}}, nil
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return slices.Contains(b.members, s) })
	return slices.Insert(steps, slices.Index(steps, b.split)+1, sub)
}
