package builtin

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/engine"
)

// Latest implements [desk.Engine].
func (e *Engine) Latest(ctx context.Context, kind, key string, withData bool) (int, desk.File, error) {
	d, err := e.Local.Definition(ctx, e.as(""), engine.Kind(kind), engine.Ref{Tenant: e.Tenant, ID: key})
	if err != nil || !withData {
		return d.Version, desk.File{Name: d.File}, classify(err)
	}
	file, err := e.Local.Query.Resource(ctx, access.System, d.Resource)
	return d.Version, desk.File{Name: d.File, Data: file.Data}, classify(err)
}
