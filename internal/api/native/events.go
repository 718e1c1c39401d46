package native

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/live"
)

// heartbeat keeps proxies from closing a quiet stream.
const heartbeat = 20 * time.Second

// LiveChange is the data of a server-sent event.
type LiveChange struct {
	Topic      string `json:"topic"`
	Tenant     string `json:"tenant"`
	Key        int64  `json:"key,omitempty" doc:"Absent if any record of the topic may have changed."`
	Instance   int64  `json:"instance,omitempty"`
	Definition int64  `json:"definition,omitempty"`
	State      string `json:"state,omitempty"`
}

// topic says who hears of a kind of change. A section adds its own to API.topics.
type topic struct {
	// all is the right to every change. With some, a caller hears of the
	// changes that they own, and of the others only that something has changed.
	all, some access.Action
}

func (t topic) show(actor access.Actor, c live.Change) (live.Change, bool) {
	switch {
	case actor.Can(c.Tenant, t.all):
		return c, true
	case t.some == "" || !actor.Can(c.Tenant, t.some):
		return c, false
	case c.Owner == "":
		return c.Vague(), true
	}
	return c, c.Owner == actor.Name
}

type eventQuery struct {
	TenantFilter
	Topic      []string `query:"topic,explode" doc:"Only these topics, such as instance, task, incident, definition or ticket."`
	Instance   int64    `query:"instance" doc:"Leave out the changes that name another instance."`
	Definition int64    `query:"definition" doc:"Leave out the changes that name another definition."`
}

func (q *eventQuery) wants(c live.Change) bool {
	differ := func(wanted, named int64) bool { return wanted != 0 && named != 0 && wanted != named }
	return (len(q.Topic) == 0 || slices.Contains(q.Topic, c.Topic)) && (!q.Tenant.set || q.Tenant.Value == c.Tenant) &&
		!differ(q.Instance, c.Instance) && !differ(q.Definition, c.Definition)
}

func (a *API) eventRoutes() {
	maps.Copy(a.topics, map[string]topic{
		"definition": {all: access.ReadDefinitions},
		"instance":   {access.ReadInstances, access.ReadOwn},
		"task":       {access.ReadInstances, access.WorkTasks},
		"incident":   {all: access.ReadInstances},
	})
	raw(a, op{id: "streamEvents", route: "GET /events", summary: "Follow changes as server-sent events"}, a.stream)
	a.Document().Paths[Prefix+"/events"].Get.Responses["200"].Content = map[string]*huma.MediaType{
		"text/event-stream": {Schema: a.Document().Components.Schemas.Schema(reflect.TypeFor[LiveChange](), true, "")}}
}

func (a *API) stream(ctx context.Context, actor access.Actor, in *eventQuery) (*huma.StreamResponse, error) {
	for _, name := range in.Topic {
		if _, ok := a.topics[name]; !ok {
			return nil, invalid("there is no topic %.50q; they are %s", name,
				strings.Join(slices.Sorted(maps.Keys(a.topics)), ", "))
		}
	}
	ctx, stop, err := api.Wait(ctx)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(reply huma.Context) {
		defer stop()
		batches, leave := a.Live.Listen()
		defer leave()
		_, w := humago.Unwrap(reply)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		fmt.Fprint(w, "retry: 1000\nevent: ready\ndata: {}\n\n")
		for tick := time.Tick(heartbeat); http.NewResponseController(w).Flush() == nil; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				fmt.Fprint(w, ":\n\n")
			case batch, open := <-batches:
				if !open {
					return
				}
				restricting, err := a.Query.Restricting(ctx, actor)
				if err != nil {
					return // the client connects again, and reads everything anew
				}
				a.writeChanges(w, actor, in, batch, restricting)
			}
		}
	}}, nil
}

// writeChanges names no record in a tenant that restricts some, since it does not know which those are.
func (a *API) writeChanges(w io.Writer, actor access.Actor, q *eventQuery, batch []live.Change, restricting []string) {
	sent := map[live.Change]bool{}
	for _, c := range batch {
		c, visible := a.topics[c.Topic].show(actor, c)
		if slices.Contains(restricting, c.Tenant) {
			c = c.Vague()
		}
		if visible && q.wants(c) && !sent[c] {
			sent[c] = true
			// it has only text and numbers
			data, _ := json.Marshal(LiveChange{c.Topic, c.Tenant, c.Key, c.Instance, c.Definition, c.State})
			fmt.Fprintf(w, "data: %s\n\n", data)
		}
	}
}
