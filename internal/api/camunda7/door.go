// Package camunda7 serves Camunda 7's REST API. It only translates: searches go
// to package query, and commands to the engine.
//
// The status and shape of each reply are those of a real Camunda 7.24, as the
// scripts in testdata record them.
package camunda7

import (
	"net/http"
	"slices"
	"strings"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda7/setup"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/engine/query"
)

const (
	// Prefix is the path that the door answers under.
	Prefix = "/engine-rest"
	// namedPrefix leads to the same engine by its name.
	namedPrefix = Prefix + "/engine/default"
	// version is the release of Camunda whose API this is.
	version = "7.24.0"
)

// Services are what the door translates to.
type Services struct {
	Engine *engine.Engine
	Query  *query.Service
	Ops    *ops.Service
	Auth   *auth.Service
	Setup  *setup.Store
	// PublicURL begins the links in replies. If empty, the request's host does.
	PublicURL string
}

type door struct {
	Services
	// byKey has the routes that name a definition by its key. To a ServeMux
	// they are ambiguous beside those that name one by its id.
	mux, byKey *http.ServeMux
	// routes and listings, by path, are what is served.
	routes   []string
	listings map[string]*listing
	imports  imports

	instances, historicInstances, externalTasks, tasks, jobs, incidents *listing
}

// New returns the door.
func New(s Services) api.Door {
	return api.Door{
		Name: "camunda7", Handler: newDoor(s),
		Refuse: func(w http.ResponseWriter, _ *http.Request, r *api.Refusal) { fromRefusal(r).send(w) },
	}
}

func newDoor(s Services) *door {
	d := &door{Services: s, mux: http.NewServeMux(), byKey: http.NewServeMux(), listings: map[string]*listing{}}
	d.mux.HandleFunc("/", unserved)
	d.byKey.HandleFunc("/", unserved)
	d.handle("GET /version", func(*call) (any, error) { return object{{"version", version}}, nil })
	d.handle("GET /engine", func(*call) (any, error) { return []object{{{"name", "default"}}}, nil })
	for _, add := range []func(){
		d.addDeployments, d.addDefinitions, d.addDecisions, d.addInstances, d.addExecutions, d.addVariables,
		d.addExternalTasks, d.addTasks, d.addEvents, d.addJobs, d.addIncidents, d.addHistory, d.addMigrations,
		d.addBatches, d.addRetries, d.addUsers, d.addGroups, d.addTenants, d.addAuthorizations, d.addTaskFilters,
		d.addJobDefinitions, d.addJobLogs, d.addDetails, d.addUserOperations,
	} {
		add()
	}
	// These would otherwise be taken for the ids of records.
	for _, path := range []string{"/history/process-instance/report", "/history/batch/cleanable-batch-report"} {
		d.mux.HandleFunc("GET "+Prefix+path, unserved)
		d.mux.HandleFunc("GET "+namedPrefix+path, unserved)
	}
	return d
}

func (d *door) muxFor(path string) *http.ServeMux {
	_, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, namedPrefix), Prefix), "-definition/")
	if strings.HasPrefix(rest, "key/") {
		return d.byKey
	}
	return d.mux
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(r.URL.RawPath, "/")
	d.muxFor(r.URL.Path).ServeHTTP(w, r)
}

// unserved does not answer 404, which a client would take for a record that is gone.
func unserved(w http.ResponseWriter, r *http.Request) {
	rest, named := strings.CutPrefix(r.URL.Path, Prefix+"/engine/")
	if name, _, _ := strings.Cut(rest, "/"); named && name != "default" {
		badRequest.say("No process engine named '%s' is available; the only one is 'default'", name).send(w)
		return
	}
	notServed.say("Potok does not serve %s %s; docs/camunda7.md lists what it serves", r.Method, r.URL.Path).send(w)
}

// handler returns a reply: nil for 204, rows, content, emptyOK, or what [appendJSON] takes.
type handler func(*call) (any, error)

// handle adds a route, with the way in which it reports errors if that is not the usual one.
func (d *door) handle(route string, h handler, errs ...styles) {
	d.routes = append(d.routes, route)
	method, path, _ := strings.Cut(route, " ")
	style := append(errs, styles{})[0]
	if strings.HasPrefix(path, "/task/{id}") {
		h = byChosenID(h)
	}
	for _, prefix := range []string{Prefix, namedPrefix} {
		d.muxFor(path).HandleFunc(method+" "+prefix+path, func(w http.ResponseWriter, r *http.Request) {
			c := &call{door: d, ctx: r.Context(), actor: api.Actor(r.Context()), w: w, r: r, prefix: prefix}
			reply, err := c.answer(h)
			if err == nil {
				err = send(w, reply)
			}
			if err != nil {
				c.noteCause(err)
				style.explain(c, err).send(w)
			}
		})
	}
}

func send(w http.ResponseWriter, reply any) error {
	switch reply := reply.(type) {
	case nil:
		w.WriteHeader(http.StatusNoContent)
	case emptyOK:
	case rows:
		return reply.send(w)
	case content:
		reply.send(w)
	default:
		sendJSON(w, http.StatusOK, reply)
	}
	return nil
}

// search adds the routes of a listing, for each of the methods.
func (d *door) search(path string, l *listing, methods ...string) *listing {
	d.listings[path] = l
	for _, method := range slices.Concat([]string{"GET"}, methods) {
		d.handle(method+" "+path, l.list)
		d.handle(method+" "+path+"/count", l.count)
	}
	return l
}
