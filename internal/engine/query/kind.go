package query

import (
	"maps"
	"slices"

	"github.com/potok/potok/internal/access"
)

// Type is what a field holds.
type Type string

// The types of field. All but List and Variant can be sorted and grouped by.
const (
	Text    Type = "text"
	Number  Type = "number" // an int64
	Time    Type = "time"
	Flag    Type = "flag"
	List    Type = "list"    // of text
	Variant Type = "variant" // a variable's value
)

// kind describes one kind of record: all that a filter may name.
type kind struct {
	name      string
	fields    map[string]*field
	relations map[string]relation
	// order names the fields that settle ties. Together they are unique.
	order []string
	// visible returns the filter for what an actor may see.
	visible func(access.Actor) (Filter, error)

	table string
	// treeColumn is an indexed column whose values lie in the blocks of the row's tree.
	treeColumn string
	// For tables that keep what has ended: began is the time that has an index,
	// and byPhase a field that is found one way in open rows and another in ended ones.
	began, byPhase string

	// fold is set instead of table for a view of history.
	fold func(*folding) folder
}

type field struct {
	name string
	typ  Type
	// sql reads the field, with @ for the table. pg replaces it on PostgreSQL.
	sql, pg string
	// inTree marks a key by which the row's tree can be found.
	inTree bool
	// indexed text is stored as store.Text makes it.
	indexed bool
	// partial is the condition of a partial index that holds every set value.
	partial string
	// names are other ways to give a number.
	names map[string]int64
	// get reads the field from a pointer to a folded record.
	get func(record any) any
}

// relation leads from a record to others: those whose column to equals its column from.
type relation struct {
	kind, from, to string
	// probe says to look up the others for each record, instead of finding them first.
	probe bool
	// implied says that who sees the record may filter by the others.
	implied bool
}

func (f *field) scalar() bool { return f.typ != List && f.typ != Variant }

func column(typ Type, name string) *field { return &field{typ: typ, sql: "@." + name} }

func computed(typ Type, sql string) *field { return &field{typ: typ, sql: sql} }

func indexedText(name string) *field { return &field{typ: Text, sql: "@." + name, indexed: true} }

func treeKey(name string) *field { return &field{typ: Number, sql: "@." + name, inTree: true} }

// kinds holds every kind by name, for relations to refer to.
var kinds = map[string]*kind{}

func define(k *kind) *kind {
	for name, f := range k.fields {
		f.name = name
	}
	if k.order == nil {
		k.order = []string{"key"}
	}
	kinds[k.name] = k
	return k
}

func with[V any](base, more map[string]V) map[string]V {
	maps.Copy(base, more)
	return base
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
