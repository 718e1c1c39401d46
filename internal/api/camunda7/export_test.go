package camunda7

import (
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/internal/engine/query"
)

var described = newDoor(Services{Query: &query.Service{}})

// Routes returns what is served, such as "GET /task/{id}".
func Routes() []string { return described.routes }

// Search describes a listing.
type Search struct{ Filters, Unsupported, Sorts []string }

// Searches returns the listings by path.
func Searches() map[string]Search {
	all := map[string]Search{}
	for path, l := range described.listings {
		names := slices.Collect(maps.Keys(l.tests))
		for _, s := range l.sources {
			names = slices.AppendSeq(names, maps.Keys(s.filters))
		}
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, hidden) })
		slices.Sort(names)
		all[path] = Search{slices.Compact(names), strings.Fields(l.unsupported), slices.Sorted(maps.Keys(l.sorts))}
	}
	return all
}
