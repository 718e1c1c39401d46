// Package native serves /api/v1, Potok's own API.
package native

import (
	"cmp"
	"math"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// Prefix begins every path.
const Prefix = "/api/v1"

// Options describe the server around the API.
type Options struct {
	Version string
	// PublicURL is where browsers reach the server, if the request does not tell.
	PublicURL string
	NoAuth    bool
	NoScripts bool
	// SendsMail says that the server has a mail server.
	SendsMail bool
	// HostLogin says that a surrounding program logs people in and out.
	HostLogin bool
}

// API is the routes of /api/v1.
type API struct {
	Services
	Options
	huma   huma.API
	mux    *http.ServeMux
	public map[string]bool // by method and path
	keyed  map[string]op   // likewise: the routes that take an Idempotency-Key here
	// streaming has the routes that read their own bodies.
	streaming map[string]bool
	topics    map[string]topic
	tag       string // of the section being added
}

// configureHuma sets what huma takes only as package variables.
var configureHuma = sync.OnceFunc(func() {
	huma.DefaultArrayNullable = false // see [each]
	huma.NewError = newProblem
	huma.ValidateStrictCasing = true
	humago.MultipartMaxMemory = math.MaxInt32 // the gate has the body in memory already
})

// New returns the API with all its routes.
func New(s Services, o Options) *API {
	configureHuma()
	a := &API{Services: s, Options: o, mux: http.NewServeMux(), public: map[string]bool{}, keyed: map[string]op{},
		streaming: map[string]bool{}, topics: map[string]topic{}}
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[value.Value](), reflect.TypeFor[any]())
	schemas.RegisterTypeAlias(reflect.TypeFor[desk.MailSenders](), reflect.TypeFor[MailSenders]())
	a.huma = humago.New(a.mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info: &huma.Info{
				Title: "Potok", Version: cmp.Or(o.Version, "dev"), Description: "The API of the Potok process engine.",
			},
			Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
				"basic":  {Type: "http", Scheme: "basic", Description: "A user name with a password or an API key."},
				"bearer": {Type: "http", Scheme: "bearer", Description: "An API key or an access token."},
				"cookie": {Type: "apiKey", In: "cookie", Name: api.SessionCookie},
			}},
			Security: []map[string][]string{{"basic": {}}, {"bearer": {}}, {"cookie": {}}},
		},
		OpenAPIPath:                  Prefix + "/openapi",
		Formats:                      map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat},
		DefaultFormat:                "application/json",
		RejectUnknownQueryParameters: true,
	})
	a.huma.UseMiddleware(a.refuseRepeats)
	a.addRoutes()
	return a
}

func schemaName(t reflect.Type, hint string) string {
	if t == reflect.TypeFor[bpmn.Problem]() {
		return "ModelProblem"
	}
	if t == reflect.TypeFor[fault.Message]() {
		return "ErrorValue"
	}
	switch name := huma.DefaultSchemaNamer(t, hint); name {
	case "Entry":
		return "AuditEntry"
	case "PageEntry":
		return "AuditEntryPage"
	default:
		if item, ok := strings.CutPrefix(name, "Page"); ok {
			return item + "Page"
		}
		if item, ok := strings.CutPrefix(name, "Items"); ok {
			return item + "List"
		}
		return name
	}
}

// Document returns the OpenAPI document.
func (a *API) Document() *huma.OpenAPI { return a.huma.OpenAPI() }

// Door returns the API for a gate to guard.
func (a *API) Door() api.Door {
	return api.Door{Name: "v1", Handler: http.HandlerFunc(a.serve), Anonymous: "anonymous",
		Streams: func(r *http.Request) bool {
			_, pattern := a.mux.Handler(r)
			return a.streaming[pattern]
		},
		Public: func(r *http.Request) bool { return a.public[r.Method+" "+r.URL.EscapedPath()] }}
}

func (a *API) serve(w http.ResponseWriter, r *http.Request) {
	_, pattern := a.mux.Handler(r)
	if pattern == "" {
		a.unrouted(w, r)
		return
	}
	// This is what curl calls any body, unless it is told otherwise.
	if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" && !a.streaming[pattern] {
		r.Header.Set("Content-Type", "application/json")
	}
	r.URL.RawQuery = typedOffset.ReplaceAllString(r.URL.RawQuery, "${1}%2B${2}")
	if o, keyed := a.keyed[pattern]; keyed && r.Header.Get(keyHeader) != "" {
		r.Pattern = pattern // for the metrics
		a.serveOnce(w, r, o)
		return
	}
	a.mux.ServeHTTP(w, r)
}

// typedOffset is a time whose plus sign has not been escaped, and would be read as a space.
var typedOffset = regexp.MustCompile(`(\dT\d\d:\d\d:[\d.]+)\+(\d\d:\d\d)`)

// refuseRepeats keeps the second value of a parameter that takes one from being dropped.
func (a *API) refuseRepeats(ctx huma.Context, next func(huma.Context)) {
	if u := ctx.URL(); strings.Contains(u.RawQuery, "&") {
		values := u.Query()
		for _, p := range ctx.Operation().Parameters {
			if len(values[p.Name]) > 1 && p.Schema.Type != huma.TypeArray {
				// the client has gone
				_ = huma.WriteErr(a.huma, ctx, http.StatusBadRequest, "the parameter "+p.Name+" takes one value")
				return
			}
		}
	}
	next(ctx)
}

func (a *API) unrouted(w http.ResponseWriter, r *http.Request) {
	allowed := slices.DeleteFunc([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, func(method string) bool {
		_, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL})
		return pattern == ""
	})
	err := fault.New(fault.ErrNotFound, "no such route; %s/openapi.json lists them", Prefix)
	if len(allowed) > 0 {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		err = fault.New(fault.ErrMethod, "this route takes %s", strings.Join(allowed, " or "))
	}
	api.WriteProblem(w, r, api.Explain(r.Context(), err))
}
