package form

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/potok/potok/internal/lang/feel"
)

// Variable is a variable that a form has a field for.
type Variable struct {
	Name, Label string
	// Type is text, number, boolean, date, datetime, choice, person or json.
	Type    string
	Options []Option
	// Editable says that the form can change it.
	Editable bool
	// Required says that it needs a value whatever the other answers are.
	Required bool
}

// Option is one value of a choice.
type Option struct{ Value, Label string }

// Variables lists what the form has fields for, in the order of the form.
func (f Form) Variables() []Variable { return variablesOf(parse(f.Viewable())) }

func variablesOf(components []*component) (all []Variable) {
	places := map[string]int{}
	var walk func(components []*component, fixed, conditional bool)
	walk = func(components []*component, fixed, conditional bool) {
		for _, c := range components {
			fixed, conditional, path := fixed || c.isFixed(), conditional || c.isConditional(), c.path()
			if path == nil {
				walk(c.Components, fixed, conditional)
				continue
			}
			v := Variable{Name: path[0], Type: "json", Editable: !fixed}
			if len(path) == 1 {
				v.Label = c.label()
			}
			if len(path) == 1 && c.isField() {
				v.Type, v.Options = c.kind()
				v.Required = c.Validate.Required && !fixed && !conditional
			}
			i, again := places[v.Name]
			if !again {
				places[v.Name], all = len(all), append(all, v)
				continue
			}
			if all[i].Type != v.Type {
				all[i].Type = "json"
			}
			all[i].Options, all[i].Editable = append(all[i].Options, v.Options...), all[i].Editable || v.Editable
		}
	}
	walk(components, false, false)
	return all
}

func (c *component) kind() (string, []Option) {
	switch {
	case c.Type == "textfield" && c.Properties.Person.String() == "true":
		return "person", nil
	case c.Type == "checkbox":
		return "boolean", nil
	case c.Type == "number" && !c.SerializeToString:
		return "number", nil
	case c.Type == "datetime" && (c.Subtype == "" || c.Subtype == "date"):
		return "date", nil
	case c.Type == "datetime" && c.Subtype == "datetime" && strings.HasPrefix(c.TimeSerializingFormat, "utc_"):
		return "datetime", nil
	case slices.Contains([]string{"textfield", "textarea", "number", "datetime"}, c.Type):
		return "text", nil
	case !slices.Contains([]string{"select", "radio", "checklist", "taglist"}, c.Type) ||
		len(c.Values) == 0 || c.ValuesKey != "":
		return "json", nil
	}
	var options []Option
	for _, o := range c.Values {
		x, label := option(decode(o))
		text, isText := x.(string)
		if !isText {
			return "json", nil
		}
		options = append(options, Option{text, label})
	}
	if c.Type == "checklist" || c.Type == "taglist" { // the value is a list of the options
		return "json", options
	}
	return "choice", options
}

// placeholder finds the expressions of a template.
var placeholder = regexp.MustCompile(`(?s){{(?:#if|#loop|=)?(.*?)}}`)

// Uses returns the names of the variables that the form needs to be shown:
// those of its fields, and those that its options, expressions and templates read.
func (f Form) Uses() map[string]bool {
	names := map[string]bool{}
	for _, v := range f.Variables() {
		names[v.Name] = true
	}
	read := func(source string) {
		if p, err := feel.Compile(source); err == nil {
			reads, _ := p.Reads()
			for _, name := range reads {
				names[name] = true
			}
		}
	}
	var walk func(member string, x any)
	walk = func(member string, x any) {
		switch x := x.(type) {
		case object:
			for name, inner := range x {
				walk(name, inner)
			}
		case []any:
			for _, inner := range x {
				walk("", inner)
			}
		case string:
			if member == "valuesKey" {
				names[x] = true
			} else if isExpression(x) {
				read(x[1:])
			}
			for _, match := range placeholder.FindAllStringSubmatch(x, -1) {
				read(match[1])
			}
		}
	}
	var schema any
	_ = json.Unmarshal(f.Schema, &schema) // what cannot be read uses nothing
	walk("", schema)
	return names
}
