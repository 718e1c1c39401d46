package camunda8

import (
	"cmp"
	"context"
	"net/url"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

// Latest implements [desk.Engine]. A decision has no file name here.
func (e *Engine) Latest(ctx context.Context, kind, key string, withData bool) (int, desk.File, error) {
	if kind == desk.KindForm {
		return 0, desk.File{}, desk.Refused(fault.ErrNotFound, "Camunda 8 does not list its forms")
	}
	type definition struct {
		ProcessDefinitionKey, DecisionDefinitionKey, ResourceName string
		Version                                                   int
	}
	path := "/" + kind + "-definitions/"
	found, err := searchUpTo[definition](ctx, e, path+"search", object{
		"filter": e.inTenant(object{kind + "DefinitionId": key}),
		"sort":   []object{{"field": "version", "order": "DESC"}},
	}, 1)
	if err != nil {
		return 0, desk.File{}, err
	}
	if len(found) == 0 {
		return 0, desk.File{}, desk.Refused(fault.ErrNotFound, "no %s %q is deployed", kind, key)
	}
	d := found[0]
	file := desk.File{Name: d.ResourceName}
	if withData {
		id := cmp.Or(d.ProcessDefinitionKey, d.DecisionDefinitionKey)
		err = e.Read(ctx, "GET "+path+url.PathEscape(id)+"/xml", nil, &file.Data)
		file.Data = desk.AsUTF8(string(file.Data))
	}
	return d.Version, file, err
}
