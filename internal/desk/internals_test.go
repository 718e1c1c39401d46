package desk

import (
	"context"

	"github.com/potok/potok/internal/desk/search"
)

// ReleasedSchema makes the tables of the first release.
var ReleasedSchema = schema

// NamesRefusal tells a refusal by its name.
var NamesRefusal = namesRefusal

// Mark returns what sets a workspace's terms apart in the search index.
func (d *Desk) Mark(workspace string) search.Workspace {
	ws, _ := readWorkspace(context.Background(), d.db, workspace, "")
	return search.Workspace(ws.id)
}

// FireSchedules does once what a running desk does all the time.
func (d *Desk) FireSchedules(ctx context.Context) error { return d.fireSchedules(ctx) }
