package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/graph"
)

// Camunda has an execution for each scope and for each concurrent branch within one, and
// only the innermost names its activity. Potok has a token for each element that is active.

// token is one that is to be restored.
type token struct {
	core.RestoredToken
	node   *graph.Node
	parent *token
	// first is the first live token below it.
	first *token
	// visit is nil unless history shows the token as having entered its element.
	visit *visit
	// active is the number of a loop's instances that Camunda counts as running.
	active int
}

// The configurations of an async job, each of which names what Camunda does next.
const (
	asyncHandler = "async-continuation"
	startProcess = "process-start"
	takeFlow     = "transition-notify-listener-take"
	endActivity  = "activity-end"
)

func (p *process) placeTokens() error {
	p.index()
	root := &token{node: p.model.Root, visit: p.visits[p.id]}
	root.Key, root.Instance, root.Parent, root.Started = p.record.Key, p.record.Key, p.record.Caller, p.record.Started
	root.OldID = p.kept(p.id)
	p.tokens = append(p.tokens, root)
	if err := p.fill(p.own(), root); err != nil {
		return err
	}
	for i := range p.executions {
		e := &p.executions[i]
		t := cmp.Or(p.scopes[e.ID], p.branches[e.ID])
		if t != nil && t.node.IsBody() {
			t = cmp.Or(p.leaves[e.ID], t)
		}
		if t != nil && e.ID != p.id && !e.EventScope {
			p.alias(e.ID, t.Key)
		}
	}
	return nil
}

func (p *process) index() {
	p.executionByID, p.below = map[string]*execution{}, map[string][]*execution{}
	p.scopes, p.leaves, p.branches = map[string]*token{}, map[string]*token{}, map[string]*token{}
	p.asyncJobs, p.compensable, p.tokenOf = map[string]*job{}, map[string][]subscription{}, map[string]*token{}
	for i := range p.executions {
		e := &p.executions[i]
		if p.executionByID[e.ID] = e; !e.EventScope {
			p.below[e.Parent] = append(p.below[e.Parent], e)
		}
	}
	for i := range p.jobs {
		if j := &p.jobs[i]; j.Handler == asyncHandler {
			p.asyncJobs[j.Execution] = j
		}
	}
	slices.SortStableFunc(p.subscriptions, func(a, b subscription) int { return cmp.Compare(a.Created, b.Created) })
	for _, s := range p.subscriptions {
		if s.Type == "compensate" {
			p.compensable[s.Execution] = append(p.compensable[s.Execution], s)
		}
	}
}

func (p *process) nodeAt(e *execution) (*graph.Node, error) {
	if n := p.model.Nodes[e.Activity]; n != nil {
		return n, nil
	}
	if e.Activity == "" {
		return nil, refuse("its execution %s is at no activity", e.ID)
	}
	return nil, refuse("its model has no element %q", e.Activity)
}

// innermost returns an element at which e, or an execution below it, rests.
func (p *process) innermost(e *execution) (*graph.Node, error) {
	for len(p.below[e.ID]) > 0 && !throwsCompensation(p.model.Nodes[e.Activity]) {
		e = p.below[e.ID][0]
	}
	return p.nodeAt(e)
}

// fill places the tokens within t, whose scope execution is e.
func (p *process) fill(e *execution, t *token) (err error) {
	p.scopes[e.ID] = t
	switch children := p.below[e.ID]; {
	case len(children) == 0 && e.Activity == t.node.ID && t.parent != nil && t.Standing != core.Compensating:
		p.leaves[e.ID] = t
	case len(children) == 0:
		_, err = p.leaf(e, t)
	case throwsCompensation(t.node):
		p.leaves[e.ID] = t
		err = each(children, func(c *execution) error { return p.compensation(c, t) })
	default:
		err = each(children, func(c *execution) error { return p.branch(c, t) })
	}
	// A scope that is on its way out has already handed its subscriptions on.
	if err != nil || t.Standing == core.After {
		return err
	}
	return p.finishedActivities(e, t)
}

func each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

// branch places the token that a child execution of parent's stands for.
func (p *process) branch(e *execution, parent *token) (err error) {
	children := p.below[e.ID]
	switch {
	case e.Scope:
		_, err = p.enter(e, parent)
	case len(children) == 1 && children[0].Scope:
		p.branches[e.ID], err = p.enter(children[0], parent)
	case len(children) > 0:
		err = refuse("its execution %s has concurrent children, but is no scope", e.ID)
	case parent.node.IsBody() && !e.Active && p.asyncJobs[e.ID] == nil:
		// Camunda keeps the execution of a finished instance until all have finished.
	default:
		p.branches[e.ID], err = p.leaf(e, parent)
	}
	return err
}

// enter places the token of a scope execution.
func (p *process) enter(e *execution, parent *token) (*token, error) {
	n, err := p.innermost(e)
	if err != nil {
		return nil, err
	}
	for n.Parent != parent.node {
		if n = n.Parent; n == nil {
			return nil, refuse("its execution %s is outside the scope %s of its parent", e.ID, parent.node.Label())
		}
	}
	return p.enterAt(e, n, parent)
}

func (p *process) enterAt(e *execution, n *graph.Node, parent *token) (*token, error) {
	t := &token{node: n, parent: parent}
	if len(p.below[e.ID]) == 0 && e.Activity == n.ID {
		if err := p.stand(t, e); err != nil {
			return nil, err
		}
		// Camunda maps outputs when it destroys the scope, which here is still to come.
		t.Behind = t.Standing == core.After && len(n.Outputs) > 0
	}
	p.add(t, e)
	return t, p.fill(e, t)
}

// leaf places a token at the activity of e, which has no scope of its own, or has not entered it.
func (p *process) leaf(e *execution, parent *token) (*token, error) {
	n, err := p.nodeAt(e)
	if err != nil {
		return nil, err
	}
	t := &token{node: n, parent: parent}
	if err := p.stand(t, e); err != nil {
		return nil, err
	}
	p.add(t, e)
	p.leaves[e.ID] = t
	return t, nil
}

// stand says what the token of an innermost execution waits for.
func (p *process) stand(t *token, e *execution) error {
	j := p.asyncJobs[e.ID]
	if j == nil {
		if t.node.Kind == graph.ParallelGateway || t.node.Kind == graph.InclusiveGateway {
			t.Standing = core.AtJoin
		}
		return nil
	}
	t.Started = j.Created
	switch next, flow, _ := strings.Cut(j.Configuration, "$"); next {
	case "", "transition-create-scope", "activity-start-create-scope":
		t.Standing = core.Before
	case startProcess:
		t.Standing, t.Behind = core.Before, len(p.model.Root.StartListeners) > 0
	case takeFlow, endActivity:
		// The activity has finished, so its subscription to compensation exists already.
		t.Standing, t.Flow, t.NoHandler = core.After, flow, true
		if next == takeFlow && flow == "" {
			return p.findFlow(t, j)
		}
	default:
		return refuse("its job %s goes on with %q, which Potok does not know", j.ID, next)
	}
	return nil
}

// findFlow serves a job that names no flow, since the flow has no id or the job is old.
func (p *process) findFlow(t *token, j *job) error {
	if len(t.node.Out) != 1 {
		return refuse("its job %s does not say which flow it takes from %s", j.ID, t.node.Label())
	}
	t.Flow = t.node.Out[0].ID
	return nil
}

// add gives a token its keys, and its place in history. The execution is nil for one that only serves compensation.
func (p *process) add(t *token, e *execution) {
	t.Parent, t.Instance, t.Element = t.parent.Key, p.record.Key, t.node.ID
	if t.Standing == core.Within || t.Standing == core.AtJoin {
		p.identify(t, e)
	} else {
		t.Key = p.keys.New()
	}
	t.Started = cmp.Or(t.Started, t.parent.Started)
	if t.Standing != core.Finished && t.parent.first == nil {
		t.parent.first = t
	}
	p.tokens = append(p.tokens, t)
}

// identify finds the activity instance of a token that is within its element. An innermost
// execution holds its own, and that of a scope is held by the execution above.
func (p *process) identify(t *token, e *execution) {
	above := cmp.Or(p.executionByID[e.Parent], e)
	candidates := []string{e.Visit, above.Visit, p.openVisits[[2]string{e.ID, t.node.ID}]}
	i := slices.IndexFunc(candidates, func(id string) bool {
		if v := p.visits[id]; v != nil {
			return v.Activity == t.node.ID && !v.live && v.Ended == 0
		}
		return strings.HasPrefix(id, t.node.ID+":")
	})
	id := "token of " + e.ID + " at " + t.node.ID
	if i >= 0 {
		id = candidates[i]
		p.alias(id, p.keys.Of(id))
	}
	if p.visits[id] == nil {
		p.visits[id] = &visit{pastActivity: pastActivity{
			ID: id, Activity: t.node.ID,
			Started: cmp.Or(timeOf(id[strings.LastIndexByte(id, ':')+1:]), t.parent.Started),
		}}
	}
	v := p.visits[id]
	t.Key, t.Started, v.live = p.keys.Of(id), v.Started, true
	// Potok's history shows a join when it fires.
	if v.shown = t.Standing == core.Within; v.shown {
		t.visit = v
	}
	for scope := t.parent; p.visits[v.Parent] == nil; scope = scope.parent {
		if scope.visit != nil {
			v.Parent = scope.visit.ID
		}
	}
}
