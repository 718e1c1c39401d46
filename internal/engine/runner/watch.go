package runner

import (
	"slices"
	"sync"

	"github.com/potok/potok/internal/core"
)

// watchers are functions that are told of steps.
type watchers struct {
	mu   sync.RWMutex
	list []*func(*core.Result)
}

func (ws *watchers) add(fn func(*core.Result)) (stop func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.list = append(ws.list, &fn)
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		ws.list = slices.DeleteFunc(ws.list, func(f *func(*core.Result)) bool { return f == &fn })
	}
}

func (ws *watchers) call(v *core.Result) {
	ws.mu.RLock()
	defer ws.mu.RUnlock()
	for _, fn := range ws.list {
		(*fn)(v)
	}
}

// Watch calls fn with each step that this node commits, those of one tree in
// order. The tree is still locked, so fn must be quick, and must not call the
// runner or change the result.
func (r *Runner) Watch(fn func(*core.Result)) (stop func()) { return r.watchers.add(fn) }
