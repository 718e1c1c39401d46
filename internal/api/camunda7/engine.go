package camunda7

import (
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/graph"
)

// These are the services' calls, with the request's context and caller filled in.

func (c *call) now() time.Time { return c.Engine.Now() }

// within reads the running tree that holds key.
func (c *call) within(key int64, fn func(*core.Tree) error) error {
	return c.Engine.Read(c.ctx, c.actor, key, fn)
}

func (c *call) findDefinition(kind engine.Kind, ref engine.Ref) (engine.Definition, error) {
	return c.Engine.Definition(c.ctx, c.actor, kind, ref)
}

// process returns the graph of a definition that the caller has been shown.
func (c *call) process(definition int64) (*core.Definition, error) {
	return c.Engine.Graph(c.ctx, definition)
}

// processOrNone gives an empty graph for a definition that has been deleted.
func (c *call) processOrNone(definition int64) (*core.Definition, error) {
	return remember(c, lookup{"process", definition}, func() (process *core.Definition, err error) {
		if definition != 0 {
			process, err = c.process(definition)
		}
		if process == nil {
			process = &core.Definition{Process: &graph.Process{}}
		}
		return process, unlessMissing(err)
	})
}

// groupsOf returns the groups that make a user a candidate. They only narrow
// tasks that the caller sees in any case.
func (c *call) groupsOf(user string) ([]string, error) {
	switch user {
	case "":
		return nil, nil
	case c.actor.Name:
		return c.actor.Groups, nil
	}
	groups, err := c.Auth.Groups(c.ctx, access.System, user, auth.Page[string]{Limit: query.MaxLimit})
	return mapped(groups, func(g auth.Group) string { return g.Name }), err
}

// tenancy is how a request names the tenant that it is for.
type tenancy struct {
	TenantID        text
	WithoutTenantID flag
}

// tenants returns nil for all of the caller's.
func (t tenancy) tenants() ([]string, error) {
	switch {
	case t.TenantID != "" && bool(t.WithoutTenantID):
		return nil, badRequest.say("Parameter 'tenantId' cannot be used together with parameter 'withoutTenantId'.")
	case t.TenantID != "" || bool(t.WithoutTenantID):
		return []string{string(t.TenantID)}, nil
	}
	return nil, nil
}
