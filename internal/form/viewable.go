package form

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
)

// Viewable returns the form as a form-js schema, also if the model has only
// Camunda 7's generated fields. It is nil if there is nothing to show.
func (f Form) Viewable() json.RawMessage {
	if len(f.Schema) > 0 || len(f.Fields) == 0 {
		if !json.Valid(f.Schema) {
			return nil
		}
		return f.Schema
	}
	components := make([]map[string]any, len(f.Fields))
	for i, field := range f.Fields {
		components[i] = componentOf(field)
	}
	schema, _ := json.Marshal(map[string]any{"type": "default", "components": components})
	return schema
}

func componentOf(field graph.FormField) map[string]any {
	label, validate, initial := cmp.Or(field.Label, field.ID), map[string]any{}, ""
	c := map[string]any{"key": field.ID, "label": label, "type": "textfield", "validate": validate}
	if constant, ok := field.Default.(expr.Constant); ok {
		initial = constant.Value.String()
	}
	var value any = initial
	switch field.Type {
	case "long":
		c["type"], c["decimalDigits"] = "number", 0
		value, _ = strconv.ParseInt(initial, 10, 64)
	case "boolean":
		c["type"], value = "checkbox", initial == "true"
	case "enum":
		options := []map[string]string{}
		for _, o := range field.Values {
			options = append(options, map[string]string{"value": o.ID, "label": cmp.Or(o.Name, o.ID)})
		}
		c["type"], c["values"] = "select", options
	case "date":
		c["type"], c["subtype"], c["dateLabel"], initial = "datetime", "date", label, ""
	}
	if initial != "" {
		c["defaultValue"] = value
	}
	for name, as := range map[string]string{
		"min": "min", "max": "max", "minlength": "minLength", "maxlength": "maxLength",
	} {
		if n, err := strconv.ParseInt(field.Constraints[name], 10, 64); err == nil {
			if name == "max" {
				n-- // Camunda's max is the first value that it refuses
			}
			validate[as] = n
		}
	}
	// To form-js, a required checkbox must be ticked. To Camunda, false is an answer too.
	validate["required"], c["readonly"] = has(field, "required") && field.Type != "boolean", has(field, "readonly")
	return c
}
