package camunda7

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"strings"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/store"
)

var (
	//go:embed rendered.html
	formMarkup   string
	formTemplate = template.Must(template.New("form").Option("missingkey=zero").Parse(formMarkup))
)

// control is a form field as the template sees it.
type control struct {
	graph.FormField
	// Initial is the default. Camunda's form library loads the current values from /form-variables.
	Initial string
}

// Has reports whether the field has a constraint.
func (c control) Has(constraint string) bool {
	_, ok := c.Constraints[constraint]
	return ok
}

// VariableType is the type in which the field is submitted. A date is sent as it was typed.
func (c control) VariableType() string {
	return cmp.Or(map[string]string{"long": "Long", "boolean": "Boolean"}[c.Type], "String")
}

// inert reports whether a default, which may come from a variable, can be put
// into the markup. Task lists compile it with AngularJS, which evaluates what is
// between double braces even when it is escaped; and XML cannot hold every character.
func inert(text string) bool {
	return !strings.Contains(text, "{{") && !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}

// rendered returns the form's fields as XHTML.
func (f form) rendered() (any, error) {
	if len(f.Fields) == 0 {
		return nil, notFound.say("There is no form to render, because the model gives no form fields")
	}
	controls := make([]control, len(f.Fields))
	for i, field := range f.Fields {
		v, err := f.valueOf(field, nil)
		if err != nil {
			return nil, engineFailure.say("form field '%s': %v", field.ID, err)
		}
		if controls[i].FormField = field; inert(v.String()) {
			controls[i].Initial = v.String()
		}
	}
	var markup bytes.Buffer
	err := formTemplate.Execute(&markup, controls)
	return content{mediaType: "application/xhtml+xml", data: markup.Bytes()}, err
}

func renderedTaskForm(c *call) (any, error) {
	_, f, err := c.formOfTask(true)
	if err != nil {
		return nil, err
	}
	return f.rendered()
}

func renderedStartForm(c *call, def store.Definition) (any, error) {
	f, err := c.formOfStart(def)
	if err != nil {
		return nil, err
	}
	return f.rendered()
}
