package camunda7

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

// Latest implements [desk.Engine]. What a tenant lacks may be shared by all tenants.
func (e *Engine) Latest(ctx context.Context, kind, key string, withData bool) (int, desk.File, error) {
	if kind == desk.KindForm {
		return 0, desk.File{}, desk.Refused(fault.ErrNotFound, "Camunda 7 does not list its forms")
	}
	var d struct {
		ID, Resource string
		Version      int
	}
	route := "GET /" + kind + "-definition/"
	shared := route + "key/" + url.PathEscape(key)
	err := fault.ErrNotFound
	if e.tenant != "" {
		err = e.Read(ctx, shared+"/tenant-id/"+url.PathEscape(e.tenant), nil, &d)
	}
	if errors.Is(err, fault.ErrNotFound) {
		err = e.Read(ctx, shared, nil, &d)
	}
	if err != nil || !withData {
		return d.Version, desk.File{Name: d.Resource}, err
	}
	var reply struct{ Bpmn20XML, DmnXML string }
	err = e.Read(ctx, route+url.PathEscape(d.ID)+"/xml", nil, &reply)
	return d.Version, desk.File{Name: d.Resource, Data: desk.AsUTF8(cmp.Or(reply.Bpmn20XML, reply.DmnXML))}, err
}
