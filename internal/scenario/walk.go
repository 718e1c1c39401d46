package scenario

import (
	"maps"
	"slices"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/core/memory"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
)

// Walk plays every part but the engine's until Root ends or nothing can move.
// It completes jobs and tasks and delivers what tokens wait for, the oldest
// first. The clock jumps only when that leaves nothing to do.
func (p *Player) Walk() error {
	for p.Instances[p.Root].State == core.Active {
		if err := p.runDue(p.Now); err != nil {
			return err
		}
		key, cmd := p.standIn()
		if cmd != nil {
			if err := p.step(key, cmd); err != nil {
				return err
			}
			continue
		}
		timer, ok := p.nextTimer()
		if !ok || p.State() != "waiting" {
			return nil
		}
		if err := p.runDue(timer.Due.Time().In(p.Now.Location())); err != nil {
			return err
		}
	}
	return nil
}

// standIn returns the command for the oldest thing that Root's tree waits for.
// Boundary events and event subprocesses are exceptions, so they are left alone.
func (p *Player) standIn() (key int64, cmd core.Command) {
	offer := func(at core.Place, c core.Command) {
		if at.Root == p.Root && !at.Suspended && (cmd == nil || at.Key < key) {
			key, cmd = at.Key, c
		}
	}
	for _, job := range p.Jobs {
		if job.Incident == 0 {
			offer(job.Place, core.CompleteJob{Key: job.Key})
		}
	}
	for _, task := range p.Tasks {
		if task.State == core.TaskOpen {
			offer(task.Place, core.CompleteTask{Key: task.Key})
		}
	}
	for _, sub := range p.Subscriptions {
		if n := p.node(sub.Instance, sub.Element); sub.Kind != graph.Conditional && n.Kind != graph.BoundaryEvent &&
			n.Kind != graph.StartEvent {
			offer(sub.Place, core.Deliver{Subscription: sub.Key})
		}
	}
	if cmd != nil {
		return key, cmd
	}
	// A receive task without a message has no subscription.
	for _, in := range memory.Sorted(p.Instances) {
		for _, id := range slices.Sorted(maps.Keys(in.Tokens)) {
			if n := p.node(in.Key, id); in.Root == p.Root && in.Incidents == 0 && n.Kind == graph.ReceiveTask &&
				len(n.Events) == 0 {
				for _, token := range p.tokensAt(id) {
					return token, core.Trigger{Token: token}
				}
			}
		}
	}
	return 0, nil
}

// StandIns makes a process that is called but not deployed end at once, and
// such a decision give null. It tells notice of each.
func (m *Memory) StandIns(notice func(kind, id string)) {
	m.Missing = func(l core.Lookup) *core.Definition {
		notice("process", l.ID)
		process := &graph.Process{ID: l.ID, VersionTag: l.Tag}
		process.Root = &graph.Node{ID: l.ID, Kind: graph.ProcessScope, Type: "process", Process: process}
		// A body leaves no mark in a path or a trace.
		only := &graph.Node{
			ID: l.ID + graph.BodySuffix, Kind: graph.MultiInstance, Process: process, Parent: process.Root,
			Loop: &graph.Loop{},
		}
		process.Root.Starts, process.Nodes = []*graph.Node{only}, map[string]*graph.Node{only.ID: only}
		return m.Store.Deploy(process)
	}
	m.MissingDecision = func(l core.Lookup) *core.Decision {
		notice("decision", l.ID)
		return &core.Decision{ID: l.ID, Decision: undecided{}}
	}
}

type undecided struct{}

func (undecided) Decide(expr.Env) (expr.Outcome, error) { return expr.Outcome{}, nil }
