package camunda8

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
)

// Prefix is where the REST API is served.
const Prefix = "/v2"

// A route returns what to send as JSON, a withStatus, an xmlFile, a download, or nil for no content.
type route func(*call) (any, error)

type (
	object  = map[string]any
	xmlFile []byte
)

// Door returns the REST API.
func (g *Gateway) Door() api.Door {
	mux := http.NewServeMux()
	for _, routes := range []map[string]route{g.catalogRoutes(), g.instanceRoutes(), g.recordRoutes(), g.jobRoutes(),
		g.taskRoutes(), g.messageRoutes(), g.decisionRoutes(), g.batchRoutes(), g.documentRoutes(), g.clockRoutes()} {
		for pattern, handle := range routes {
			mux.Handle(strings.Replace(pattern, " ", " "+Prefix, 1), g.serve(handle))
		}
	}
	mux.Handle(Prefix+"/", g.serve(func(c *call) (any, error) {
		return nil, refuse(codes.NotFound, "Potok does not serve %s %.200s; docs/camunda8.md lists the routes",
			c.request.Method, c.request.URL.Path)
	}))
	return api.Door{Name: "camunda8", Handler: mux, Refuse: writeRefusal, Public: func(r *http.Request) bool {
		return r.URL.Path == Prefix+"/status" || strings.HasPrefix(r.URL.Path, Prefix+linkPrefix)
	}}
}

func (g *Gateway) serve(handle route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{Gateway: g, request: r, header: w.Header(), ctx: r.Context(), actor: api.Actor(r.Context())}
		var reply any
		if text := r.PathValue("key"); text != "" {
			c.key, c.err = readKey(text)
		}
		if c.err == nil {
			var err error
			reply, err = handle(c)
			c.note(err)
		}
		if c.err != nil {
			writeFault(w, r, c.err)
			return
		}
		switch reply := reply.(type) {
		case nil:
			w.WriteHeader(http.StatusNoContent)
		case download:
			reply.write(w)
		case withStatus:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(reply.status)
			_ = writeJSON(w, reply.body) // the client has gone
		case xmlFile:
			// A model is its author's text: a browser must run nothing in it.
			w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
			w.Header().Set("Content-Type", "text/xml")
			_, _ = w.Write(reply) // the client has gone
		default:
			w.Header().Set("Content-Type", "application/json")
			err := writeJSON(w, reply)
			if c.undelivered != nil && (err != nil || c.ctx.Err() != nil || http.NewResponseController(w).
				Flush() != nil) {
				c.undelivered()
			}
		}
	})
}

// writeJSON leaves "<default>" readable. The gate forbids taking a reply for HTML.
func writeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// call is one REST request.
type call struct {
	*Gateway
	request *http.Request
	header  http.Header // of the reply
	ctx     context.Context
	actor   access.Actor
	key     int64 // from the path
	// err fails the request. The look-ups that fill in a reply leave theirs here.
	err error
	// undelivered, if set, is called if the reply does not get out.
	undelivered func()

	forms       map[formUse]int64
	definitions map[int64]engine.Definition
	instances   map[int64]core.Instance
}

func (c *call) note(err error) {
	if c.err == nil {
		c.err = err
	}
}

// related returns a record that belongs to one which the caller may see, or
// the zero record if it has been deleted.
func related[T any](c *call, known *map[int64]T, from *query.Collection[T], key int64) T {
	record, ok := (*known)[key]
	if ok {
		return record
	}
	record, err := from.Get(c.ctx, access.System, key)
	c.note(unlessGone(err))
	remember(known, key, record)
	return record
}

func remember[K comparable, V any](known *map[K]V, key K, v V) {
	if *known == nil {
		*known = map[K]V{}
	}
	(*known)[key] = v
}

func (c *call) definition(key int64) engine.Definition {
	return related(c, &c.definitions, c.query.Definitions, key)
}

func (c *call) instance(key int64) core.Instance {
	return related(c, &c.instances, c.query.Instances, key)
}

// read decodes the body, which may be empty. It passes over unknown
// properties, which newer clients send.
func (c *call) read(into any) error { return c.decode(into, func(*json.Decoder) {}) }

// readStrictly refuses unknown properties, as a search must not ignore one.
func (c *call) readStrictly(into any) error {
	return c.decode(into, (*json.Decoder).DisallowUnknownFields)
}

func (c *call) decode(into any, configure func(*json.Decoder)) error {
	data, err := io.ReadAll(c.request.Body)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	decoder.UseNumber()
	configure(decoder)
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return invalid("the body must be a JSON object")
		}
		return invalid("%s must be %s, not the %.40s given", propertyName(wrong.Field), expected(wrong.Type),
			wrong.Value)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return invalid("the body cannot be read: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return invalid("the body goes on after its JSON object")
	}
	return nil
}

// propertyName spells a path of Go fields as the request does.
func propertyName(path string) string {
	return strings.Join(each(strings.Split(path, "."), func(field string) string {
		return strings.ToLower(field[:1]) + strings.ReplaceAll(field[1:], "ID", "Id")
	}), ".")
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct:
		return "an object"
	case reflect.Int32:
		return "a whole number of 32 bits"
	}
	return "a whole number"
}

// with makes a route of a function that takes the decoded body.
func with[T any](handle func(*call, T) (any, error)) route {
	return func(c *call) (any, error) {
		var body T
		if err := c.read(&body); err != nil {
			return nil, err
		}
		return handle(c, body)
	}
}

// done drops the reply of a call whose route has none.
func done[T any](_ T, err error) (any, error) { return nil, err }
