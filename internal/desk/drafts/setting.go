package drafts

import (
	"context"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/form"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/lang/feel"
)

// ModelSetting is what a workspace's models are compiled and run with.
type ModelSetting struct {
	Dialect graph.Dialect
	Strict  bool
	Zone    *time.Location
	// Variables are the fields of the workspace's ticket types, and the keys of its forms.
	Variables map[string]dmn.Variable
}

// ModelSetting is for checking or trying a file that is being edited.
func (s *Service) ModelSetting(ctx context.Context, actor access.Actor, workspace string) (ModelSetting, error) {
	ws, err := s.Desk.ForModeller(ctx, actor, workspace)
	if err != nil {
		return ModelSetting{}, err
	}
	variables, err := s.variables(ctx, workspace)
	return ModelSetting{ws.Engine.Dialect(), ws.Strict, s.Zone, variables}, err
}

// variables includes the keys of the drafts of forms, since a ticket type is made after the models that it names.
func (s *Service) variables(ctx context.Context, workspace string) (map[string]dmn.Variable, error) {
	const maxForms, maxFormLength = 200, 100_000
	types, err := s.Desk.Types(ctx, access.System, workspace)
	if err != nil {
		return nil, err
	}
	forms, err := db.All(ctx, s.DB, scanDraft, draftSelect+"r.content"+draftFrom+`r.revision = d.revision
		AND lower(d.name) LIKE '%.form' AND length(r.content) <= $2 ORDER BY d.id DESC LIMIT $3`,
		workspace, maxFormLength, maxForms)
	variables := variablesOf(types)
	for _, draft := range forms {
		for _, v := range (form.Form{Schema: normalised([]byte(draft.Content))}).Variables() {
			if _, isField := variables[v.Name]; !isField {
				variables[v.Name] = dmn.Variable{}
			}
		}
	}
	return variables, err
}

var kindsOfFields = map[string]feel.Kind{
	"text": feel.KindString, "choice": feel.KindString, "number": feel.KindNumber, "boolean": feel.KindBoolean,
}

// variablesOf keeps of a field only what holds in all types that have it.
func variablesOf(types []desk.TicketType) map[string]dmn.Variable {
	variables := map[string]dmn.Variable{}
	for _, t := range types {
		for _, f := range t.Fields {
			v := dmn.Variable{Kind: kindsOfFields[f.Type]}
			if f.Type == "choice" && len(f.Options) > 0 {
				v.Options = f.Options
			}
			switch old, seen := variables[f.Name]; {
			case !seen:
			case old.Kind != v.Kind:
				v = dmn.Variable{}
			case old.Options == nil || v.Options == nil:
				v.Options = nil
			default:
				v.Options = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Options, v.Options))))
			}
			variables[f.Name] = v
		}
	}
	return variables
}
