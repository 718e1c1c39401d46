package scenario

import (
	"errors"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/core/memory"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/lang/expr"
)

// Engine is what a script is played on.
type Engine interface {
	// Deploy adds a BPMN or DMN file, and returns the ids of its processes.
	Deploy(name string, data []byte) ([]string, error)
	// Latest returns the newest version of a process, or nil.
	Latest(process string) (*core.Definition, error)
	Definition(key int64) (*core.Definition, error)
	// Step applies a command to the tree that holds key, or starts one if key is
	// 0. It returns that step's result, and those of the steps that it caused.
	Step(key int64, in core.Input, cmd core.Command) ([]*core.Result, error)
}

// Memory is an Engine on the bare core.
type Memory struct {
	*memory.Store
	Options graph.Options
	// Prepare, if set, may change each process before it is deployed.
	Prepare   func(*graph.Process)
	processes []string
}

// NewMemory returns an engine with nothing deployed.
func NewMemory() *Memory { return &Memory{Store: memory.New()} }

// Deploy implements Engine, as do the methods below.
func (m *Memory) Deploy(name string, data []byte) (ids []string, err error) {
	if lower := strings.ToLower(name); strings.HasSuffix(lower, ".dmn") || strings.HasSuffix(lower, ".dmn11.xml") {
		models, err := dmn.Compile([]dmn.File{{Name: name, Data: data}}, dmn.Options{NoScripts: m.Options.NoScripts})
		for _, model := range models {
			for _, d := range model.Decisions {
				m.DeployDecision(d.ID, d)
			}
		}
		return nil, err
	}
	model, problems := graph.Compile(name, data, m.Options)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	for _, p := range model.Processes {
		if m.Prepare != nil {
			m.Prepare(p)
		}
		if m.Store.Deploy(p).Version == 1 {
			m.processes = append(m.processes, p.ID)
		}
		ids = append(ids, p.ID)
	}
	return ids, nil
}

func (m *Memory) Latest(process string) (*core.Definition, error) {
	missing := m.Missing
	defer func() { m.Missing = missing }()
	m.Missing = nil
	return m.FindProcess(core.Lookup{ID: process})
}

// maxBroadcasts bounds the signals that one command leads to.
const maxBroadcasts = 1_000

func (m *Memory) Step(key int64, in core.Input, cmd core.Command) ([]*core.Result, error) {
	res, err := m.Store.Step(key, in, cmd)
	if err != nil {
		return nil, err
	}
	results := []*core.Result{res}
	for i := 0; i < len(results) && i < maxBroadcasts; i++ {
		for _, signal := range results[i].Signals {
			more, err := m.broadcast(signal, results[i].Root, in)
			if results = append(results, more...); err != nil {
				return results, err
			}
		}
	}
	return results, nil
}

// broadcast takes a signal to other trees than its own, and to start events.
func (m *Memory) broadcast(signal core.Signal, from int64, in core.Input) (results []*core.Result, err error) {
	data := core.Data{Variables: signal.Variables}
	step := func(key int64, cmd core.Command) {
		if res, stepErr := m.Store.Step(key, in, cmd); stepErr == nil {
			results = append(results, res)
		} else if !errors.Is(stepErr, fault.ErrNotFound) {
			err = errors.Join(err, stepErr)
		}
	}
	for _, sub := range memory.Sorted(m.Subscriptions) {
		if sub.Kind == graph.Signal && sub.Name == signal.Name && sub.Root != from && !sub.Suspended {
			step(sub.Key, core.Deliver{Subscription: sub.Key, Data: data})
		}
	}
	for _, id := range m.processes {
		def, _ := m.Latest(id)
		if n := startEvent(def, graph.Signal, signal.Name); n != nil {
			step(0, core.Start{Definition: def, Event: n.ID, BusinessKey: signal.BusinessKey, Data: data})
		}
	}
	return results, err
}

// startEvent returns the start event of def for a message or a signal, or nil.
func startEvent(def *core.Definition, kind graph.EventKind, name string) *graph.Node {
	for _, n := range def.Root.Children {
		if ev := n.Event(kind); n.Kind == graph.StartEvent && ev != nil && ev.Name != nil {
			if v, err := ev.Name.Eval(expr.Static{}); err == nil && v.String() == name {
				return n
			}
		}
	}
	return nil
}
