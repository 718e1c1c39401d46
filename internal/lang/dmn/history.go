package dmn

import (
	"cmp"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/value"
)

// resultRows returns a result as Camunda 7 sees it: a row for each match, or
// one for an aggregate or for logic that is no table.
func resultRows(e *element, h *hits, v feel.Value) ([]column, []match) {
	single := []match{{-1, feel.List{v}}}
	if h == nil {
		return []column{{name: e.variable, java: e.java}}, single
	}
	if len(h.outputs) > 1 {
		return h.outputs, h.matches
	}
	col := h.outputs[0]
	col.name = cmp.Or(col.name, e.variable)
	if h.aggregation == "COUNT" && col.java != "" {
		col.java = javaInteger
	}
	if h.aggregation == "" {
		return []column{col}, h.matches
	}
	if v == nil {
		return nil, nil
	}
	return []column{col}, single
}

// has is false for a cell that was left empty.
func (m match) has(h *hits, column int) bool {
	return m.index < 0 || h.rules[m.index].outputs[column] != nil
}

// record adds a decision to the history.
func (r *run) record(e *element, h *hits, v feel.Value) {
	if r.outcome == nil {
		return
	}
	columns, rows := resultRows(e, h, v)
	var java javaType
	if len(columns) == 1 {
		java = columns[0].java
	}
	done := r.grounds(e, h)
	done.Value = java.encode(r.ev, v)
	r.outcome.Evaluated = append(r.outcome.Evaluated, done)
	if e != r.target {
		return
	}
	r.outcome.Value = done.Value
	for _, row := range rows {
		vars := make(value.Vars, len(columns))
		for i, col := range columns {
			if row.has(h, i) {
				vars[col.name] = col.java.encode(r.ev, row.values[i])
			}
		}
		r.outcome.Rows = append(r.outcome.Rows, vars)
	}
}

// grounds returns the inputs and the rules that matched.
func (r *run) grounds(e *element, h *hits) expr.Evaluated {
	done := expr.Evaluated{ID: e.id, Name: e.name, Kind: cmp.Or(e.logicKind, e.kind)}
	if h == nil {
		return done
	}
	done.Aggregated = h.aggregation != ""
	for i, v := range h.given {
		col := h.inputs[i]
		done.Inputs = append(done.Inputs, expr.Cell{ID: col.id, Label: col.label, Value: col.java.encode(r.ev, v)})
	}
	for _, m := range h.matches {
		if m.index < 0 {
			continue
		}
		matched := expr.Rule{ID: h.rules[m.index].id, Index: m.index + 1}
		for i, col := range h.outputs {
			if m.has(h, i) {
				matched.Outputs = append(matched.Outputs,
					expr.Cell{ID: col.id, Label: col.label, Name: col.name, Value: col.java.encode(r.ev, m.values[i])})
			}
		}
		done.Rules = append(done.Rules, matched)
	}
	return done
}

// recordFailure adds the decision that failed, with its grounds if they fit in
// a fresh budget.
func (r *run) recordFailure() {
	if r.outcome == nil {
		return
	}
	r.ev = &feel.Eval{Env: r.ev.Env}
	done := r.grounds(r.current, nil)
	defer func() { r.outcome.Evaluated = append(r.outcome.Evaluated, done) }()
	defer r.ev.Recover(new(error))
	done = r.grounds(r.current, r.pending)
}
