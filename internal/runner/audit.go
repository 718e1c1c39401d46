package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
)

// Act is something that was done to the engine's contents other than by
// running a process, such as "deploy" or "cancel instance".
type Act struct{ Action, Tenant, Target, Detail string }

func (r *Runner) audit(ctx context.Context, actor access.Actor, acts ...Act) {
	if r.opts.Audit != nil {
		for _, act := range acts {
			r.opts.Audit(ctx, actor, act)
		}
	}
}

// actOf describes a command, if it is an operator's.
func actOf(actor access.Actor, tenant string, cmd core.Command) (Act, bool) {
	act := func(action string, target int64, detail string) (Act, bool) {
		return Act{action, tenant, fmt.Sprint(target), detail}, true
	}
	switch c := cmd.(type) {
	case core.Cancel:
		return act("cancel instance", c.Instance, c.Reason)
	case core.Suspend:
		if c.Resume {
			return act("resume instance", c.Instance, "")
		}
		return act("suspend instance", c.Instance, "")
	case core.Resolve:
		return act("retry incident", c.Incident, "")
	case core.Modify:
		return act("move tokens", c.Instance, c.Annotation)
	case core.Migrate:
		return act("migrate instance", c.Instance, "to "+c.Target.Ref())
	case core.SetVariables:
		if actor.Can(tenant, access.Operate) && actor.Name != "" {
			return act("set variables", c.Scope, strings.Join(slices.Concat(c.Variables.Names(), c.Local.Names(), c.Delete, c.DeleteLocal), ", "))
		}
	}
	return Act{}, false
}
