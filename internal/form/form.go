// Package form resolves, checks and renders the forms of user tasks and start
// events: form-js schemas, and the fields from which Camunda 7 generates a form.
// Every door that takes a form's answers goes through [Form.Submit].
package form

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// Form is how a user task or a start event asks for data. Any part may be empty.
type Form struct {
	// Key is the form key or external reference.
	Key string
	// Ref is the model's reference to a deployed form. ID and Version are its values.
	Ref         *graph.Ref
	ID, Version string
	// Schema is the JSON of a form-js form. It takes the place of Fields.
	Schema []byte
	// Fields are Camunda 7's generated ones.
	Fields []graph.FormField
}

// Of returns what a model says of an element's form. A name that cannot be
// evaluated in env stays empty. The caller looks up a deployed schema.
func Of(n *graph.Node, env expr.Env) Form {
	if n == nil || n.Form == nil {
		return Form{}
	}
	text := func(p expr.Program) string {
		if p == nil {
			return ""
		}
		v, _ := p.Eval(env)
		return v.String()
	}
	f := Form{Key: text(n.Form.Key), Ref: n.Form.Ref, Fields: n.Form.Fields}
	if f.Ref != nil {
		f.ID, f.Version = text(f.Ref.ID), text(f.Ref.Version)
	}
	if n.Form.Schema != "" {
		f.Schema = []byte(n.Form.Schema)
	}
	return f
}

// File returns the file of the process's own deployment that the key names, or "".
// Unless isSchema, it holds markup for another task list.
func (f Form) File() (name string, isSchema bool) {
	kind, name, _ := strings.Cut(f.Key, "deployment:")
	return name, kind == "camunda-forms:"
}

// Empty reports whether there is nothing to fill in.
func (f Form) Empty() bool { return len(f.Schema) == 0 && len(f.Fields) == 0 }

// UTF8 returns a form's file in UTF-8, as an editor may have saved it otherwise.
func UTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Submission is what someone has filled in.
type Submission struct {
	// Answers may leave out whatever was not changed.
	Answers value.Vars
	// Current are the variables that the form was shown with.
	Current value.Vars
	// Now has the zone of dates that name none.
	Now time.Time
	// OnlyAsked refuses an answer to what the form does not ask.
	OnlyAsked bool
	// Correction checks only the values that are given, whether or not the form
	// would offer their fields, and adds none. It is for a later edit of answers.
	Correction bool
	// Camunda7 follows Camunda's submit-form: generated fields come before a schema,
	// their dates are in the field's pattern, their constraints see a value as it
	// was sent, and a field that is left empty sets no variable.
	Camunda7 bool
}

// Submit checks answers, and returns the variables to set: the answers in the
// types of their fields and variables, what the form computes, and the defaults
// of fields that have no value. Submitting that result again changes nothing.
// A refusal is [Faults].
func (f Form) Submit(s Submission) (value.Vars, error) {
	vars, faults := f.check(s)
	if s.OnlyAsked {
		asked := map[string]bool{}
		for _, field := range f.Variables() {
			asked[field.Name] = true
		}
		for _, name := range s.Answers.Names() {
			if !asked[name] {
				faults = append(faults, Fault{name, fault.Errorf("the form does not ask for %.80q", name)})
			}
		}
	}
	if len(faults) > 0 {
		return nil, faults[:min(len(faults), maxFaults)]
	}
	for name, v := range vars {
		_, answered := s.Answers[name]
		if old := s.Current[name]; !answered && old.IsNull() && isOpaque(old.Type) {
			delete(vars, name)
		} else if !s.Camunda7 || len(f.Schema) > 0 {
			vars[name] = KeepType(v, s.Current[name], s.Now.Location())
		}
	}
	return vars, nil
}

func (f Form) check(s Submission) (value.Vars, Faults) {
	vars := maps.Collect(maps.All(s.Answers))
	if len(f.Schema) == 0 || s.Camunda7 && len(f.Fields) > 0 {
		return vars, submitGenerated(f.Fields, s, vars)
	}
	return vars, submitSchema(parse(f.Schema), s, vars)
}

// CheckSome refuses, with [Faults], the answers that [Form.Submit] would. It does not miss those that are left out.
func (f Form) CheckSome(s Submission) error {
	_, faults := f.check(s)
	faults = slices.DeleteFunc(faults, func(x Fault) bool {
		_, given := s.Answers[x.Field[:strings.IndexAny(x.Field+".", ".[")]]
		return !given
	})
	if len(faults) == 0 {
		return nil
	}
	return faults[:min(len(faults), maxFaults)]
}

// maxFaults is how many faults a refusal names.
const maxFaults = 20

// Fault is an answer that a form refuses.
type Fault struct {
	// Field is the path of the value, such as "lines[2].qty".
	Field string
	Err   error
}

// Faults is the error of a refused submission. It is a [fault.ErrInvalid].
type Faults []Fault

func (fs Faults) Error() string { return fs.Unwrap().Error() }

func (fs Faults) Unwrap() error {
	errs := make([]error, len(fs))
	for i, f := range fs {
		errs[i] = f.Err
	}
	return fault.New(fault.ErrInvalid, "%v", errors.Join(errs...))
}

// faultAt names a field as a person sees it and as a program sends it.
func faultAt(path, label string, complaint error) Fault {
	if label == "" || strings.EqualFold(label, path) {
		return Fault{path, fault.Errorf("%.200q %s", path, complaint)}
	}
	return Fault{path, fault.Errorf("%.200q (%s) %s", label, path, complaint)}
}
