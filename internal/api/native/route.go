package native

import (
	"context"
	"mime"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
)

// op describes a route.
type op struct {
	id string
	// route is a method and a path below the prefix, as in "GET /jobs/{key}".
	route   string
	summary string
	status  int  // of success, if it is not 200 or 204
	public  bool // it needs no credentials; its path has no parameter
	waits   bool // it is a long poll, which takes no Idempotency-Key
	streams bool // it reads its body as that arrives, however long, and takes no Idempotency-Key either
}

// reply adds a route that answers with JSON. I is a huma input struct.
func reply[I, O any](a *API, o op, handle func(context.Context, access.Actor, *I) (O, error)) {
	raw(a, o, func(ctx context.Context, actor access.Actor, in *I) (*body[O], error) {
		out, err := handle(ctx, actor, in)
		return &body[O]{out}, err
	})
}

// act adds a route that answers 204.
func act[I any](a *API, o op, handle func(context.Context, access.Actor, *I) error) {
	raw(a, o, func(ctx context.Context, actor access.Actor, in *I) (*struct{}, error) {
		return nil, handle(ctx, actor, in)
	})
}

// raw adds a route whose O is a huma output struct, with headers or bytes.
func raw[I, O any](a *API, o op, handle func(context.Context, access.Actor, *I) (*O, error)) {
	method, path, _ := strings.Cut(o.route, " ")
	operation := huma.Operation{OperationID: o.id, Method: method, Path: Prefix + path, Summary: o.summary,
		Tags:          []string{a.tag},
		DefaultStatus: o.status, MaxBodyBytes: -1, BodyReadTimeout: -1} // the gate has read the body
	if o.public {
		a.public[method+" "+Prefix+path] = true
		operation.Security = []map[string][]string{{}}
	}
	huma.Register(a.huma, operation, func(ctx context.Context, in *I) (*O, error) {
		out, err := handle(ctx, api.Actor(ctx), in)
		if err != nil {
			return nil, explain(ctx, err)
		}
		return out, nil
	})
	if o.streams {
		a.streaming[method+" "+operation.Path] = true
	}
	if method == http.MethodPost && !o.public && !o.waits && !o.streams {
		a.takeKey(o, operation.Path)
	}
}

// body is an input or output that is only JSON.
type body[T any] struct{ Body T }

// ByKey is the input of a route with {key}.
type ByKey struct {
	Key int64 `path:"key" minimum:"1"`
}

// keyed is the input of a route with {key} and a body.
type keyed[T any] struct {
	ByKey
	Body T
}

// keyedOptional is like keyed, for a body that may be left out.
type keyedOptional[T any] struct {
	ByKey
	Body *T
}

func (in *keyedOptional[T]) body() T { return orZero(in.Body) }

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// WithRequest gives an input the request itself.
type WithRequest struct{ request *http.Request }

// Resolve implements [huma.Resolver].
func (w *WithRequest) Resolve(ctx huma.Context) []error {
	w.request, _ = humago.Unwrap(ctx)
	return nil
}

// download is a file that a browser saves and never runs.
type download struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Policy      string `header:"Content-Security-Policy"`
	Body        []byte
}

func newDownload(name, contentType string, data []byte) *download {
	return &download{contentType, mime.FormatMediaType("attachment", map[string]string{"filename": name}),
		"sandbox; default-src 'none'", data}
}

// each converts a list. The result is never nil, so it encodes as an array.
func each[T, U any](items []T, convert func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// list returns items as a list that encodes as an array.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
