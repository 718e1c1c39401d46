package form

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/potok/potok/internal/value"
)

// component is a part of a form-js schema. A member that may be a literal or a
// FEEL expression is a value.
type component struct {
	Type, Key, Path             string
	Label, DateLabel, TimeLabel string
	Components                  []*component
	DefaultValue                value.Value
	Disabled                    bool
	Readonly                    value.Value
	Conditional                 struct{ Hide string }
	Validate                    struct {
		Required                                     bool
		Min, Max, MinLength, MaxLength               value.Value
		Pattern, PatternErrorMessage, ValidationType string
	}

	Values                      []value.Value
	ValuesKey, ValuesExpression string

	DecimalDigits, Increment value.Value
	SerializeToString        bool

	Subtype, TimeSerializingFormat string
	DisallowPassedDates            bool

	IsRepeating, AllowAddRemove *bool
	DefaultRepetitions          *int

	Expression string

	// Properties are the custom ones. With "person", a text field asks for a user.
	Properties struct{ Person value.Value }
}

// parse passes over a member of the wrong type, and keeps the rest.
func parse(schema []byte) []*component {
	var root component
	_ = json.Unmarshal(schema, &root)
	root.prune()
	return root.Components
}

// prune drops what holds no variable. A file picker's files are attachments.
func (c *component) prune() {
	var kept []*component
	for _, inner := range c.Components {
		if inner == nil || inner.Type == "filepicker" || inner.Type == "button" {
			continue
		}
		if inner.prune(); inner.Key != "" || len(inner.Components) > 0 {
			kept = append(kept, inner)
		}
	}
	c.Components = kept
}

func (c *component) isField() bool { return len(c.Components) == 0 }

func (c *component) isList() bool {
	return c.Type == "dynamiclist" && c.Path != "" && (c.IsRepeating == nil || *c.IsRepeating)
}

func (c *component) isMultiple() bool { return c.Type == "checklist" || c.Type == "taglist" }

// isFixed reports whether the component can never be edited.
func (c *component) isFixed() bool {
	readonly, _ := c.Readonly.AsBool()
	return c.Disabled || readonly
}

// isConditional reports whether other values decide if it can be edited.
func (c *component) isConditional() bool {
	return isExpression(c.Conditional.Hide) || isExpression(c.Readonly.String())
}

func isExpression(text string) bool { return strings.HasPrefix(text, "=") }

// path returns where the value lies, from the enclosing group or row.
func (c *component) path() []string {
	name := c.Path
	if c.isField() {
		name = c.Key
	}
	if name == "" {
		return nil
	}
	return strings.Split(name, ".")
}

// label is empty if it is a template.
func (c *component) label() string {
	label := cmp.Or(c.Label, c.DateLabel, c.TimeLabel)
	if c.Type == "datetime" {
		label = cmp.Or(c.DateLabel, c.TimeLabel, c.Label)
	}
	if isExpression(label) || strings.Contains(label, "{{") {
		return ""
	}
	return strings.TrimSpace(label)
}

// initial returns what the field holds when it is given no value.
func (c *component) initial() any {
	switch {
	case !c.DefaultValue.IsNull():
		return decode(c.DefaultValue)
	case c.Type == "textfield" || c.Type == "textarea":
		return ""
	case c.Type == "checkbox":
		return false
	case c.isMultiple():
		return []any{}
	}
	return nil
}

// option reads a choice, which is a value with a label or a value alone.
func option(x any) (v any, label string) {
	if o, ok := x.(object); ok {
		label, _ = o["label"].(string)
		return o["value"], label
	}
	return x, ""
}
