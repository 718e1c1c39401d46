package runner

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
)

// Begin takes any first step, as scenarios do.
func (r *Runner) Begin(ctx context.Context, actor access.Actor, cmd core.Start) error {
	return r.do(ctx, actor, func(w *work) error {
		_, _, err := w.begin(cmd, 0)
		return err
	})
}

// Forget empties the cache of trees. No command may be under way.
func (r *Runner) Forget() {
	c := &r.trees
	c.mu.Lock()
	defer c.mu.Unlock()
	c.init()
	c.idle.Init()
	c.size = 0
}
