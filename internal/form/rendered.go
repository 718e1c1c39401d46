package form

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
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
func (c control) Has(constraint string) bool { return has(c.FormField, constraint) }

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

// XHTML renders the generated fields for Camunda 7's task lists.
func (f Form) XHTML(current value.Vars, now time.Time) ([]byte, error) {
	controls := make([]control, len(f.Fields))
	for i, field := range f.Fields {
		v, err := Submission{Current: current, Now: now}.initial(field)
		if err != nil {
			return nil, fmt.Errorf("form field '%s': %w", field.ID, err)
		}
		if controls[i].FormField = field; inert(v.String()) {
			controls[i].Initial = v.String()
		}
	}
	var markup bytes.Buffer
	err := formTemplate.Execute(&markup, controls)
	return markup.Bytes(), err
}
