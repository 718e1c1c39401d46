package potok

import (
	"log/slog"
	"sync"

	"github.com/potok/potok/internal/core"
)

// hooks calls the program's functions for what this engine commits, one at a time
// and in order. They run apart from the steps, so they may call the engine.
type hooks struct {
	onIncident func(Incident)
	onEnd      func(Instance)
	log        *slog.Logger

	mu      sync.Mutex
	queue   []func()
	calling bool
	idle    sync.WaitGroup
}

func (h *hooks) observe(res *core.Result) {
	for _, c := range res.Incidents {
		if c.Op == core.Added && c.Record.Ended == 0 && h.onIncident != nil {
			h.later(func() { h.onIncident(incidentOf(c.Record)) })
		}
	}
	for _, c := range res.Instances {
		if c.Record.Ended != 0 && h.onEnd != nil {
			h.later(func() { h.onEnd(instanceOf(c.Record)) })
		}
	}
}

func (h *hooks) later(call func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queue = append(h.queue, call)
	if !h.calling {
		h.calling = true
		h.idle.Go(func() {
			for calls := h.take(); len(calls) > 0; calls = h.take() {
				for _, call := range calls {
					h.call(call)
				}
			}
		})
	}
}

func (h *hooks) take() (calls []func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	calls, h.queue, h.calling = h.queue, nil, len(h.queue) > 0
	return calls
}

func (h *hooks) call(hook func()) {
	defer func() {
		if cause := recover(); cause != nil {
			h.log.Error("a hook panicked", "panic", cause)
		}
	}()
	hook()
}
