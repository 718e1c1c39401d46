package java

// A decision's result is a list of rows, each a map by output name. These are
// the methods of Camunda 7's DmnDecisionResult and DmnDecisionResultEntries.

// pick returns the first item or null. If single, there must be no second.
func (c call) pick(items []any, single bool) any {
	if single && len(items) > 1 {
		Failf("%s() finds %d results, not one", c.name, len(items))
	}
	if len(items) == 0 {
		return nil
	}
	return items[0]
}

var resultMethods = methods[*List]{
	"getResultList/0":   func(_ call, rows *List) any { return rows },
	"getFirstResult/0":  func(c call, rows *List) any { return c.pick(rows.Items, false) },
	"getSingleResult/0": func(c call, rows *List) any { return c.pick(rows.Items, true) },
	"getSingleEntry/0": func(c call, rows *List) any {
		return c.pick(c.children(c.pick(rows.Items, true)), true)
	},
	"collectEntries/1": func(c call, rows *List) any {
		c.Spend(len(rows.Items))
		entries := &List{}
		for _, row := range rows.Items {
			if asMap(row).Has(c.text(0)) {
				entries.Items = append(entries.Items, asMap(row).Get(c.text(0)))
			}
		}
		return entries
	},
}

var rowMethods = methods[*Map]{
	"getEntryMap/0":    func(_ call, row *Map) any { return row },
	"getEntry/1":       func(c call, row *Map) any { return row.Get(c.text(0)) },
	"getFirstEntry/0":  func(c call, row *Map) any { return c.pick(c.children(row), false) },
	"getSingleEntry/0": func(c call, row *Map) any { return c.pick(c.children(row), true) },
}
