package dmn

import (
	"regexp"
	"slices"
	"strings"

	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/xmltree"
)

// Input is a variable that a decision reads.
type Input struct {
	Name string
	Kind feel.Kind // KindAny if the model does not say
}

// Inputs lists the variables that the decision and those it requires take from
// outside. It needs [Options.Review], and does not see into scripts.
func (d *Decision) Inputs() (inputs []Input) {
	seen, at := map[*element]bool{}, map[string]int{}
	var visit func(*element)
	visit = func(e *element) {
		if seen[e] {
			return
		}
		seen[e] = true
		for _, in := range e.reads {
			if i, listed := at[in.Name]; !listed {
				at[in.Name], inputs = len(inputs), append(inputs, in)
			} else if inputs[i].Kind == feel.KindAny {
				inputs[i].Kind = in.Kind
			}
		}
		for _, required := range e.requires {
			visit(required.element)
		}
	}
	visit(d.element)
	return inputs
}

var loneName = regexp.MustCompile(`^(?:[$#]\{)?\s*([\pL_][\pL\d_]*)\s*\}?$`)

// readsOf returns what an element itself takes from outside.
func (r *reviewer) readsOf(e *element) (reads []Input) {
	if e.kind == kindInput || e.kind == kindDecision && e.logic == nil {
		return []Input{{e.variable, r.kindOf(child(e.xml, "variable").Attr("typeRef"))}}
	}
	for x := range e.xml.Walk() {
		if slices.Contains([]string{"inputExpression", "inputEntry", "outputEntry", "literalExpression"}, x.Name) {
			reads = append(reads, r.readsIn(x)...)
		}
	}
	return slices.DeleteFunc(reads, func(in Input) bool {
		return r.isResult(in.Name) ||
			e.table != nil && slices.ContainsFunc(e.table.inputs, func(col column) bool { return col.name == in.Name })
	})
}

func (r *reviewer) readsIn(x *xmltree.Element) (reads []Input) {
	e := r.entryOf(x)
	if name := loneName.FindStringSubmatch(e.text); e.foreign && name != nil && x.Name == "inputExpression" {
		return []Input{{name[1], r.kindOf(x.Attr("typeRef"))}}
	}
	for _, name := range e.Reads {
		in := Input{name, r.opts.Variables[name].Kind}
		if name == e.text && in.Kind == feel.KindAny {
			in.Kind = r.kindOf(x.Attr("typeRef"))
		} else if strings.HasPrefix(e.text, name+".") {
			in.Kind = feel.KindContext
		}
		reads = append(reads, in)
	}
	return reads
}
