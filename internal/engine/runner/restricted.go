package runner

import (
	"context"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/fault"
)

// Restrictions knows the trees that only some of a tenant's people may see.
type Restrictions interface {
	// Hides reports whether a tree is hidden from the actor.
	Hides(ctx context.Context, actor access.Actor, tenant string, root int64) (bool, error)
	// Restricting returns the tenants in which some tree may be hidden from the actor.
	Restricting(ctx context.Context, actor access.Actor) ([]string, error)
}

// Restrict has every later call respect the restrictions.
func (r *Runner) Restrict(by Restrictions) { r.restrictions.Store(&by) }

func (r *Runner) hides(ctx context.Context, actor access.Actor, tenant string, root int64) (bool, error) {
	by := r.restrictions.Load()
	if by == nil || actor.Unrestricted(tenant) {
		return false, nil
	}
	return (*by).Hides(ctx, actor, tenant, root)
}

// openVisible is [work.open] for a key that the actor has named.
func (w *work) openVisible(key int64) (*slot, error) {
	s, err := w.open(key)
	if err != nil {
		return nil, err
	}
	hidden, err := w.hides(w.ctx, w.actor, s.head.Tenant, s.root)
	if hidden {
		return nil, errNoTree(key)
	}
	return s, err
}

// visible leaves out the subscriptions of hidden trees, since a correlation's reply tells of their variables.
func (w *work) visible(subs []core.Subscription) (visible []core.Subscription, err error) {
	for _, sub := range subs {
		hidden, err := w.hides(w.ctx, w.actor, sub.Tenant, sub.Root)
		if err != nil {
			return nil, err
		}
		if !hidden {
			visible = append(visible, sub)
		}
	}
	return visible, nil
}

// withoutRestricted leaves out the tenants in which a job might carry variables that are hidden from the actor.
func (r *Runner) withoutRestricted(actor access.Actor, tenants []string) ([]string, error) {
	by := r.restrictions.Load()
	if by == nil || !slices.ContainsFunc(tenants, func(tenant string) bool { return !actor.Unrestricted(tenant) }) {
		return tenants, nil
	}
	closed, err := (*by).Restricting(r.life, actor)
	if err != nil {
		return nil, r.store.Classify(err)
	}
	open := slices.DeleteFunc(slices.Clone(tenants), func(tenant string) bool {
		return slices.Contains(closed, tenant)
	})
	if len(open) == 0 {
		return nil, fault.New(fault.ErrForbidden,
			"workspace %q has tickets of a restricted type, so fetching its jobs needs the role worker", tenants[0])
	}
	return open, nil
}
