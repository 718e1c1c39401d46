package form

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// Limits on the checks of one submission.
const (
	maxRows   = 5000 // of one dynamic list
	maxPasses = 20
	maxTime   = 5 * time.Second
)

// submitting is one submission of a form-js form.
type submitting struct {
	Submission
	deadline time.Time
	programs map[string]expr.Program
	patterns map[string]*regexp2.Regexp
}

func (s *submitting) overdue() bool { return time.Now().After(s.deadline) }

// submitSchema replaces, in vars, the variables that the components bind.
func submitSchema(components []*component, submission Submission, vars value.Vars) Faults {
	s := &submitting{submission, time.Now().Add(maxTime), map[string]expr.Program{}, map[string]*regexp2.Regexp{}}
	current, answers := object{}, object{}
	for _, f := range variablesOf(components) {
		if v, exists := s.Current[f.Name]; exists {
			current[f.Name] = decode(v)
		}
		if v, given := s.Answers[f.Name]; given {
			answers[f.Name] = decode(v)
		}
	}
	// Conditions and computed fields read each other, so the form is filled in
	// until nothing changes: first as it was shown, and then with the answers.
	settle := func(answers, shown, data object) (r *record) {
		for range maxPasses {
			r = &record{current: current, answers: answers, now: &scope{submitting: s, data: data}}
			if shown != nil {
				r.shown = &scope{submitting: s, data: shown}
			}
			r.fill(components)
			if same(r.values, data) {
				break
			}
			data = r.values
		}
		return r
	}
	shown := settle(nil, nil, current).values
	entered := clone(shown)
	maps.Copy(entered, answers)
	r := settle(answers, shown, entered)
	if s.overdue() {
		return Faults{{Err: fault.Errorf("checking the form takes longer than the limit of %v", maxTime)}}
	}
	for name, x := range r.values {
		sent, given := answers[name]
		old, exists := current[name]
		switch {
		case !r.offered[name] || !given && (s.Correction || s.Camunda7 && blank(x) || exists && same(x, old)):
			delete(vars, name)
		case !given || !same(x, sent):
			vars[name] = encode(x)
		}
	}
	return r.faults
}

// record is the data of a form, or of one row of a dynamic list.
type record struct {
	// name is the path of a row, with a dot at its end.
	name             string
	current, answers object
	// whole says that the answers leave out nothing, since rows come and go.
	whole bool
	// now has the data as submitted, and shown as it was before anyone typed.
	now, shown *scope

	values object
	// offered has the variables in which there is a field to submit.
	offered map[string]bool
	faults  Faults
}

// place is a field or a dynamic list, with what its groups make of it.
type place struct {
	*component
	at                         []string
	hidden, disabled, readonly bool
	// unsure says that a condition is neither true nor false. For those, form-js
	// departs from FEEL, so the field may have been offered or not.
	unsure bool
}

func (p place) editable() bool { return !p.hidden && !p.disabled && !p.readonly }

// places lists the fields and lists below a group.
func (r *record) places(components []*component, group place) (all []place) {
	for _, c := range components {
		p := group
		p.component, p.at, p.disabled = c, slices.Concat(group.at, c.path()), group.disabled || c.Disabled
		if hide := c.Conditional.Hide; isExpression(hide) {
			result := r.now.evaluate(hide)
			p.hidden, p.unsure = p.hidden || result == true, p.unsure || result != false
		}
		if text := c.Readonly.String(); isExpression(text) {
			// What was editable when the form opened may have been edited before it locked.
			result := r.now.evaluate(text)
			p.readonly = p.readonly || result == true && (r.shown == nil || r.shown.evaluate(text) != false)
			p.unsure = p.unsure || result != false
		} else if c.isFixed() {
			p.readonly = true
		}
		if r.now.Correction {
			p = place{component: c, at: p.at, unsure: p.unsure || !p.editable()}
		}
		if c.isField() || c.isList() {
			all = append(all, p)
		} else {
			all = append(all, r.places(c.Components, p)...)
		}
	}
	return all
}

func (r *record) fill(components []*component) { r.fillBelow(components, place{}) }

func (r *record) fillBelow(components []*component, group place) {
	r.values, r.offered = clone(r.current), map[string]bool{}
	places := r.places(components, group)
	// Several fields may bind one value, such as one for each branch of a condition.
	bound, editable := map[string]bool{}, map[string]bool{}
	for _, p := range places {
		path := strings.Join(p.at, ".")
		bound[path], editable[path] = true, editable[path] || p.editable()
		for i := 1; i < len(p.at); i++ {
			bound[strings.Join(p.at[:i], ".")] = false
		}
	}
	for _, p := range places {
		if !p.editable() && editable[strings.Join(p.at, ".")] {
			continue
		}
		r.offered[p.at[0]] = r.offered[p.at[0]] || !p.hidden && !p.disabled
		if p.isField() {
			r.field(p)
		} else {
			r.list(p)
		}
	}
	r.others(r.answers, nil, bound)
}

func (r *record) refuse(at []string, label string, complaint error) {
	if len(r.faults) < maxFaults {
		r.faults = append(r.faults, faultAt(r.name+strings.Join(at, "."), label, complaint))
	}
}

func (r *record) field(p place) {
	x, _ := lookUp(r.current, p.at)
	sent, given := lookUp(r.answers, p.at)
	if x == nil && !p.unsure || r.whole && !given && (p.hidden || p.editable()) {
		x = p.initial()
	}
	changed := given && !same(sent, x)
	switch {
	case p.Type == "expression" && !p.hidden && !r.now.Correction && r.now.program(p.Expression) != nil:
		x = r.now.evaluate(p.Expression)
	case p.editable():
		if changed {
			converted, takes := r.now.convert(p.component, sent)
			if takes != nil {
				r.refuse(p.at, p.label(), fault.Errorf("takes %s, not %.80s", takes, encode(sent).JSON))
				return
			}
			x = converted
		}
		if given || !p.unsure && !r.now.Correction {
			if complaint := r.now.check(p, x); complaint != nil {
				r.refuse(p.at, p.label(), complaint)
			}
		}
		if x == nil && p.unsure && !given {
			x = p.initial()
		}
	case changed && !echoes(sent, x, p):
		r.refuse(p.at, p.label(), p.whyNot())
	}
	put(r.values, p.at, x)
}

// echoes reports whether an answer that differs from a field's value is only what form-js makes of that value.
func echoes(sent, x any, p place) bool {
	return blank(sent) || encode(sent).String() == encode(x).String() || x == nil && same(sent, p.initial())
}

func (p place) whyNot() error {
	if p.hidden {
		return fault.Errorf("is hidden by a condition of the form, and takes no answer")
	}
	return fault.Errorf("cannot be changed in this form")
}

// others takes the answers that lie beside the fields, in their groups and rows.
func (r *record) others(answers object, at []string, bound map[string]bool) {
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		x, path := answers[name], append(slices.Clone(at), name)
		isField, known := bound[strings.Join(path, ".")]
		inner, isObject := x.(object)
		old, _ := lookUp(r.current, path)
		switch known = known && !strings.Contains(name, "."); {
		case known && isField:
		case known && isObject:
			r.others(inner, path, bound)
		case known && x != nil:
			r.refuse(path, "", fault.Errorf("takes an object, not %.80s", encode(x).JSON))
		case known || same(x, old):
		case r.now.OnlyAsked:
			r.refuse(path, "", fault.Errorf("is not a field of the form"))
		default:
			put(r.values, path, x)
		}
	}
}
