// Package catalog keeps what is deployed. It checks files, gives them versions,
// arms their start events, compiles them, and resolves the references between them.
// It checks no access: that is its caller's duty.
package catalog

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/lang/expr"
)

// Options are the settings of [Open].
type Options struct {
	// Now and Random serve the expressions of start events and forms.
	Now    func() time.Time
	Random func() uint64
	// NoScripts makes jobs of JavaScript.
	NoScripts bool
	// Java gives the way to the applications of hosted models.
	Java func(context.Context) expr.Java
}

// Catalog is one node's access to the definitions. It is safe for concurrent use.
type Catalog struct {
	store    *store.Store
	opts     Options
	view     atomic.Pointer[View]
	compiled compiledCache
}

// Open returns the catalog of a store.
func Open(ctx context.Context, s *store.Store, opts Options) (*Catalog, error) {
	c := &Catalog{store: s, opts: opts}
	_, err := c.Refresh(ctx)
	return c, err
}

// Editor changes the catalog within one transaction.
type Editor struct {
	*store.Editor
	catalog *Catalog
	// starts has the names and timers of start events, which are evaluated outside the transaction.
	starts *expr.Deferred
	// tenant is that of those start events.
	tenant string
}

// Edit commits what fn does. An expression may take seconds, so if fn needs that
// of a start event, Edit rolls back, evaluates it, and calls fn again.
func (c *Catalog) Edit(ctx context.Context, fn func(*Editor) error) error {
	var starts expr.Deferred
	editor := &Editor{catalog: c, starts: &starts}
	for {
		epoch, err := c.store.Edit(ctx, func(e *store.Editor) error {
			editor.Editor = e
			err := fn(editor)
			if starts.Pending() {
				return expr.ErrDeferred
			}
			return err
		})
		if starts.Pending() {
			static := expr.Static{Time: c.opts.Now(), Rand: c.opts.Random}
			starts.Run(expr.WithJava{Static: static, Tenant: editor.tenant, Java: c.opts.Java(ctx)})
			continue
		}
		if err == nil {
			c.viewAt(epoch)
		}
		return c.store.Classify(err)
	}
}
