// Package memory runs the core without a database, for `potok run`, the
// soundness tests and the core's own.
package memory

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
)

// Store is a core.Host that keeps what steps return. It loads a tree anew for
// every step, so that the encoding is always exercised.
type Store struct {
	Functions map[string]expr.Function
	// Missing, if set, may supply a called process that is not deployed.
	Missing func(core.Lookup) *core.Definition
	// MissingDecision does the same for a decision.
	MissingDecision func(core.Lookup) *core.Decision

	Ledger

	definitions []*core.Definition
	decisions   []*core.Decision
	heads       map[int64][]byte
	pages       map[int64][]byte
	shared      map[string][]byte // by digest
	roots       map[int64]int64   // by block
	lastBlock   int64
	random      rand.PCG
}

// New returns an empty store.
func New() *Store {
	return &Store{
		Ledger: NewLedger(),
		heads:  map[int64][]byte{}, pages: map[int64][]byte{}, roots: map[int64]int64{},
		shared: map[string][]byte{},
	}
}

// Clone returns a store that goes its own way from here.
func (s *Store) Clone() *Store {
	c := *s
	c.Ledger = s.clone()
	c.definitions, c.decisions = slices.Clip(s.definitions), slices.Clip(s.decisions)
	c.heads, c.pages, c.roots = maps.Clone(s.heads), maps.Clone(s.pages), maps.Clone(s.roots)
	c.shared = maps.Clone(s.shared)
	return &c
}

// Deploy adds the next version of a process.
func (s *Store) Deploy(p *graph.Process) *core.Definition {
	def := &core.Definition{Key: int64(len(s.definitions) + 1), Version: 1, Process: p}
	for _, old := range s.definitions {
		if old.ID == p.ID {
			def.Version++
		}
	}
	s.definitions = append(s.definitions, def)
	return def
}

// DeployDecision adds a decision, in place of any with its id.
func (s *Store) DeployDecision(id string, d expr.Decision) {
	s.decisions = append(s.decisions, &core.Decision{Key: int64(len(s.decisions) + 1), ID: id, Version: 1, Decision: d})
}

// Tree returns the running tree that holds key.
func (s *Store) Tree(key int64) (*core.Tree, error) {
	root := s.roots[core.Block(key)]
	if s.heads[root] == nil {
		return nil, fault.New(fault.ErrNotFound, "no running instance holds the key %d", key)
	}
	return core.Load(s, root, s.heads[root])
}

// Step applies a command to the tree that holds key, or to a new one if key is 0.
func (s *Store) Step(key int64, in core.Input, cmd core.Command) (*core.Result, error) {
	tree := core.New(s)
	if key != 0 {
		var err error
		if tree, err = s.Tree(key); err != nil {
			return nil, err
		}
	}
	res, err := tree.Step(in, cmd)
	if err == nil {
		s.keep(res)
	}
	return res, err
}

func (s *Store) keep(res *core.Result) {
	s.heads[res.Root], s.roots[res.Root] = res.Head, res.Root
	if res.Head == nil {
		delete(s.heads, res.Root)
	}
	for _, block := range res.Blocks {
		s.roots[block] = res.Root
	}
	for _, p := range res.Pages {
		if s.pages[p.Key] = p.Data; p.Data == nil {
			delete(s.pages, p.Key)
		}
	}
	for _, v := range res.Shared {
		s.shared[v.Digest] = v.JSON
	}
	s.Apply(res)
}

// Left returns the number of running trees, pages, and open records of any kind.
// It is 0 once every instance has ended.
func (s *Store) Left() int {
	return len(s.heads) + len(s.pages) + s.Open()
}

// Page implements core.Host, as do the methods below.
func (s *Store) Page(_, key int64) ([]byte, error) { return s.pages[key], nil }

func (s *Store) Shared(_ int64, digest string) ([]byte, error) { return s.shared[digest], nil }

// Tally counts nothing, as the store spreads no signal.
func (s *Store) Tally(string) (core.Tally, error) { return core.Tally{}, nil }

func (s *Store) NewBlock() (int64, error) {
	s.lastBlock += core.BlockSize
	return s.lastBlock, nil
}

func (s *Store) Definition(key int64) (*core.Definition, error) { return s.definitions[key-1], nil }

func (s *Store) FindProcess(l core.Lookup) (*core.Definition, error) {
	for _, def := range slices.Backward(s.definitions) {
		if def.ID == l.ID && (l.Binding != graph.ByVersion || def.Version == l.Version) &&
			(l.Binding != graph.ByVersionTag || def.VersionTag == l.Tag) {
			return def, nil
		}
	}
	if s.Missing != nil {
		return s.Missing(l), nil
	}
	return nil, nil
}

func (s *Store) FindDecision(l core.Lookup) (*core.Decision, error) {
	for _, d := range slices.Backward(s.decisions) {
		if d.ID == l.ID {
			return d, nil
		}
	}
	if s.MissingDecision != nil {
		return s.MissingDecision(l), nil
	}
	return nil, nil
}

func (s *Store) Function(name string) (expr.Function, bool) {
	f, ok := s.Functions[name]
	return f, ok
}

// Calendar works around the clock, whatever its name.
func (s *Store) Calendar(_, _ string) (*calendar.Calendar, bool, error) { return nil, true, nil }

func (s *Store) Random() uint64 { return s.random.Uint64() }
