package native

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/value"
)

// InstanceFilter narrows a list of instances, or a bulk operation.
type InstanceFilter struct {
	ProcessFilter
	Search        string         `query:"search" json:"search,omitempty" minLength:"1" doc:"An instance's key or business key, or the id that it had before an import."`
	State         []string       `query:"state,explode" json:"state,omitempty" minItems:"1" enum:"active,completed,cancelled,terminated"`
	Suspended     optional[bool] `query:"suspended" json:"suspended,omitzero"`
	HasIncident   optional[bool] `query:"hasIncident" json:"hasIncident,omitzero"`
	Called        optional[bool] `query:"called" json:"called,omitzero" doc:"Whether another instance called it."`
	Parent        int64          `query:"parent" json:"parent,omitempty" minimum:"1"`
	Element       string         `query:"element" json:"element,omitempty" minLength:"1" doc:"An element that holds a token."`
	Tag           string         `query:"tag" json:"tag,omitempty" minLength:"1"`
	StartedBy     string         `query:"startedBy" json:"startedBy,omitempty" minLength:"1"`
	StartedFrom   time.Time      `query:"startedFrom" json:"startedFrom,omitzero"`
	StartedBefore time.Time      `query:"startedBefore" json:"startedBefore,omitzero"`
	EndedFrom     time.Time      `query:"endedFrom" json:"endedFrom,omitzero"`
	EndedBefore   time.Time      `query:"endedBefore" json:"endedBefore,omitzero"`
}

func (a *API) instanceConditions(ctx context.Context, f InstanceFilter) (conditions, error) {
	if f.Search == "" {
		return f.conditions(0), nil
	}
	imported, err := a.Engine.KeysOfOldIDs(ctx, []string{db.Clean(f.Search)})
	return f.conditions(imported[f.Search]), err
}

// conditions takes the key of the record whose old id is searched for, or 0.
func (f InstanceFilter) conditions(imported int64) conditions {
	key, _ := strconv.ParseInt(strings.TrimPrefix(f.Search, "#"), 10, 64) // 0 matches no instance
	return f.ProcessFilter.conditions().
		when(f.Search != "",
			query.Or(query.Eq("key", key), query.Eq("key", imported), query.Eq("businessKey", f.Search))).
		oneOf("state", f.State).when(len(f.State) == 1 && f.State[0] == string(core.Active), query.Open()).
		either(f.Suspended, query.Eq("suspended", true)).either(f.HasIncident, query.Exists("incidents")).
		either(f.Called, query.Exists("parent")).
		eq("parent", f.Parent).eq("activeElements", f.Element).eq("tags", f.Tag).eq("startedBy", f.StartedBy).
		between("started", f.StartedFrom, f.StartedBefore).between("ended", f.EndedFrom, f.EndedBefore)
}

// ScopedVariable is a variable of any scope, with the last value that it had.
type ScopedVariable struct {
	Key     int64       `json:"key"`
	Scope   int64       `json:"scope" doc:"The token or instance that holds it."`
	Element string      `json:"element,omitempty" doc:"Where it was created."`
	Name    string      `json:"name"`
	Value   value.Value `json:"value"`
	Created time.Time   `json:"created"`
	Updated time.Time   `json:"updated,omitzero"`
	Ended   time.Time   `json:"ended,omitzero" doc:"When it was deleted or its scope ended."`
}

func scopedVariableOf(v query.ScopedVariable) ScopedVariable {
	return ScopedVariable{v.Key, v.Scope, v.Element, v.Name, v.Value, v.Created.Time(), v.Updated.Time(),
		v.Ended.Time()}
}

// partQuery asks for a page of what one instance has.
type partQuery struct {
	ByKey
	Listing
}

func (a *API) instanceReads() {
	reply(a,
		op{id: "listInstances", route: "GET /instances", summary: "List instances, running or ended, newest first"},
		func(ctx context.Context, actor access.Actor, in *struct {
			Listing
			InstanceFilter
		}) (Page[Instance], error) {
			where, err := a.instanceConditions(ctx, in.InstanceFilter)
			if err != nil {
				return Page[Instance]{}, err
			}
			return search(ctx, actor, a.Query.Instances, in.Listing, where, "-started", instanceOf)
		})
	reply(a, op{id: "getInstance", route: "GET /instances/{key}", summary: "Get an instance"}, a.getInstance)
}

func (a *API) historyReads() {
	reply(a, op{
		id: "listHistory", route: "GET /instances/{key}/history",
		summary: "List all that has happened in an instance, in order",
	},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByKey
			Listing
			Kind []string `query:"kind,explode" doc:"Only events of these kinds."`
		}) (Page[HistoryEvent], error) {
			for _, kind := range in.Kind {
				if !isEventKind(kind) {
					return Page[HistoryEvent]{},
						invalid("%.50q is not a kind of event; see HistoryEvent in the OpenAPI document", kind)
				}
			}
			return searchPart(ctx, a, actor, a.Query.Events, partQuery{in.ByKey, in.Listing},
				conditions{}.oneOf("kind", in.Kind), eventOf)
		})
	reply(a, op{
		id: "listVisits", route: "GET /instances/{key}/visits",
		summary: "List an instance's visits to elements, in order",
	},
		func(ctx context.Context, actor access.Actor, in *partQuery) (Page[ElementVisit], error) {
			return searchPart(ctx, a, actor, a.Query.Elements, *in, nil, visitOf)
		})
	reply(a, op{
		id: "listScopedVariables", route: "GET /instances/{key}/scoped-variables",
		summary: "List the variables of all scopes, past and present",
	},
		func(ctx context.Context, actor access.Actor, in *partQuery) (Page[ScopedVariable], error) {
			return searchPart(ctx, a, actor, a.Query.ScopedVariables, *in, nil, scopedVariableOf)
		})
	act(a, op{
		id: "deleteInstance", route: "DELETE /instances/{key}", summary: "Delete an ended instance with its history",
	},
		func(ctx context.Context, actor access.Actor, in *ByKey) error {
			return a.Ops.DeleteHistory(ctx, actor, in.Key)
		})
}

func isEventKind(name string) bool {
	for kind := core.InstanceStarted; kind <= core.LastEventKind; kind++ {
		if kind.String() == name {
			return true
		}
	}
	return false
}

// searchPart tells an instance that does not exist from one that has no such part.
func searchPart[T, U any](
	ctx context.Context, a *API, actor access.Actor, in *query.Collection[T], q partQuery, c conditions,
	convert func(T) U,
) (Page[U], error) {
	page, err := search(ctx, actor, in, q.Listing, c.eq("instance", q.Key), "", convert)
	if err == nil && len(page.Items) == 0 {
		_, err = a.Query.Instances.Get(ctx, actor, q.Key)
	}
	return page, err
}
