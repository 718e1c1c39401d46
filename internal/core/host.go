// Package core is the engine's pure step. It turns a graph, a state, a command
// and the time into a new state, history events and effects, and it has no
// database, goroutine, wall clock or random source of its own.
//
// The unit of state is the Tree: a root instance with every instance that it
// calls, so a call activity is as atomic as any other step.
package core

import (
	"fmt"
	"time"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
)

// BlockSize is the number of keys in a block. A tree takes its keys in whole
// blocks, and its root key is the first key of its first block. The block of
// any key therefore names the tree that holds it: it is either a root key or
// one that a Result listed in Blocks.
const BlockSize = 64

// Block returns the first key of the block that holds key.
func Block(key int64) int64 { return key &^ (BlockSize - 1) }

// Host is what a step needs from outside. An error from it abandons the step
// and comes back from Tree.Step unchanged.
type Host interface {
	// Page returns a page that an earlier Result stored, or nil if there is none.
	Page(root, key int64) ([]byte, error)
	// Shared returns the JSON of a value that an earlier Result stored.
	Shared(root int64, digest string) ([]byte, error)
	// Tally counts the signals of a cause that earlier Results have lately held.
	Tally(cause string) (Tally, error)
	// NewBlock returns a positive multiple of BlockSize never returned before.
	NewBlock() (int64, error)
	Definition(key int64) (*Definition, error)
	// FindProcess and FindDecision return nil, nil if nothing matches.
	FindProcess(Lookup) (*Definition, error)
	FindDecision(Lookup) (*Decision, error)
	// Calendar returns a tenant's working hours, and whether it has any by that name.
	Calendar(tenant, name string) (*calendar.Calendar, bool, error)
	Function(name string) (expr.Function, bool)
	Random() uint64
}

// Definition is a deployed version of a process.
type Definition struct {
	Key, Deployment int64
	Version         int
	Tenant          string
	// OldID is its id in the engine that it was imported from, if any.
	OldID string
	*graph.Process
}

// Ref returns "process:version:key".
func (d *Definition) Ref() string { return fmt.Sprintf("%s:%d:%d", d.ID, d.Version, d.Key) }

// Decision is a deployed version of a decision.
type Decision struct {
	Key      int64
	ID, Name string
	Version  int
	// Application is the one that has deployed it, if any.
	Application string
	expr.Decision
}

// Lookup asks for a called process or a decision.
type Lookup struct {
	ID         string
	Tenant     string // the caller's
	Binding    graph.Binding
	Version    int
	Tag        string
	Deployment int64 // the caller's
}

// Time is a moment in milliseconds since 1970. Zero means none.
type Time int64

// At converts t. The zero time gives 0.
func At(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMilli())
}

// Time converts t, to UTC. Zero gives the zero time.
func (t Time) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(t)).UTC()
}
