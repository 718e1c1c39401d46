package form

import (
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/fault"
)

// list fills in the rows of a dynamic list.
func (r *record) list(p place) {
	x, _ := lookUp(r.current, p.at)
	old, isList := x.([]any)
	sent, given := lookUp(r.answers, p.at)
	if p.hidden {
		if !blank(sent) && !same(sent, x) {
			r.refuse(p.at, p.label(), p.whyNot())
		}
		put(r.values, p.at, x)
		return
	}
	if !isList {
		old = make([]any, 1)
		if n := p.DefaultRepetitions; n != nil {
			old = make([]any, min(max(*n, 0), maxRows))
		}
	}
	rows, isList := sent.([]any)
	resizable := p.editable() && (p.AllowAddRemove == nil || *p.AllowAddRemove)
	switch {
	case !given:
		rows = make([]any, len(old))
	case !isList && sent != nil || slices.ContainsFunc(rows, func(row any) bool { return asObject(row) == nil }):
		r.refuse(p.at, p.label(), fault.Errorf("takes a list of objects, not %.80s", encode(sent).JSON))
		return
	case len(rows) > maxRows:
		r.refuse(p.at, p.label(), fault.Errorf("has %d rows; the limit is %d", len(rows), maxRows))
		return
	case resizable:
		old = matchRows(p.Components, rows, old)
	case len(rows) != len(old):
		r.refuse(p.at, p.label(), fault.Errorf("must keep its %d rows", len(old)))
		return
	}
	last, _ := lookUp(r.now.this(), p.at)
	lastRows, _ := last.([]any)
	filled := make([]any, len(rows))
	for i := range rows {
		row := &record{
			name:    fmt.Sprintf("%s%s[%d].", r.name, strings.Join(p.at, "."), i),
			current: asObject(old[i]), answers: asObject(rows[i]), whole: given && resizable,
		}
		if row.now = r.now.enter(row.current, i); i < len(lastRows) {
			row.now.row = asObject(lastRows[i])
		}
		if r.shown != nil {
			row.shown = r.shown.enter(row.current, i)
		}
		row.fillBelow(p.Components, place{disabled: p.disabled, readonly: p.readonly, unsure: p.unsure})
		filled[i] = row.values
		r.faults = append(r.faults, row.faults[:min(len(row.faults), maxFaults-len(r.faults))]...)
	}
	put(r.values, p.at, filled)
}

func asObject(x any) object {
	o, _ := x.(object)
	return o
}

// matchRows returns, for each row, the old row that it was, or nil for a new one.
// Rows have no ids. One is known by all that it holds or, if it was edited, by
// what the form cannot change in it.
func matchRows(components []*component, rows, old []any) []any {
	matched, taken := make([]any, len(rows)), make([]bool, len(old))
	for _, identity := range []func(any) string{
		func(row any) string { return string(encode(row).JSON) },
		func(row any) string {
			rest := clone(asObject(row))
			removeEditable(rest, components, nil)
			return string(encode(withoutBlanks(rest)).JSON)
		},
	} {
		waiting := map[string][]int{}
		for i, row := range old {
			if !taken[i] {
				id := identity(row)
				waiting[id] = append(waiting[id], i)
			}
		}
		for i, row := range rows {
			if id := identity(row); matched[i] == nil && len(waiting[id]) > 0 {
				first := waiting[id][0]
				matched[i], taken[first], waiting[id] = old[first], true, waiting[id][1:]
			}
		}
	}
	return matched
}

func removeEditable(row object, components []*component, at []string) {
	for _, c := range components {
		switch path := slices.Concat(at, c.path()); {
		case c.isFixed() && !c.isConditional():
		case c.isField() || c.isList():
			remove(row, path)
		default:
			removeEditable(row, c.Components, path)
		}
	}
}

func withoutBlanks(o object) object {
	kept := object{}
	for name, x := range o {
		if inner, isObject := x.(object); isObject {
			x = withoutBlanks(inner)
		}
		if !blank(x) {
			kept[name] = x
		}
	}
	return kept
}
