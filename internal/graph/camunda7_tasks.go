package graph

import (
	"strconv"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/lang/expr"
)

var camunda7TaskEvents = map[string]TaskEvent{
	"create": TaskCreate, "assignment": TaskAssign, "update": TaskUpdate,
	"complete": TaskComplete, "delete": TaskCancel, "timeout": TaskTimeout,
}

func (c *compiler) camunda7UserTask(e *element, n *Node) {
	t := &TaskSpec{Due: c.attribute(e, camunda, "dueDate"), FollowUp: c.attribute(e, camunda, "followUpDate")}
	n.Task, n.Form = t, c.camunda7Form(e)
	if hasJUEL(n.Name) {
		t.Name = c.value(e, "name", n.Name)
	}
	if hasJUEL(n.Documentation) {
		t.Description = c.value(e, "documentation", n.Documentation)
	}
	priority := c.ext(e, camunda, "priority")
	if _, err := strconv.Atoi(priority); err == nil || priority == "" || hasJUEL(priority) {
		t.Priority = c.number(e, "priority", priority)
	} else {
		t.Priority = expr.Literal(priority)
		c.warn(e, codeInvalid, "its priority is %q, so it fails when it is reached; write a whole number", priority)
	}
	c.performers(e, t)
	c.people(e, camunda, t)
	for l := range c.extensions(e, camunda, "taskListener") {
		listener := TaskListener{
			ID: attr(l, "id"), Event: choice(c, l, "", "event", camunda7TaskEvents), Action: c.camunda7Action(l),
		}
		if listener.Event == TaskTimeout {
			c.required(l, "id")
			if d := c.use(l.Child(bpmn.Namespace, "timerEventDefinition")); d != nil {
				listener.Timer = c.timer(d, n)
			} else {
				c.fail(l, codeMissing, "a timeout listener has no timer; give it a timerEventDefinition")
			}
		}
		t.Listeners = append(t.Listeners, listener)
	}
}

// camunda7Form returns the form of a user task or start event, or nil.
func (c *compiler) camunda7Form(e *element) *Form {
	form := &Form{Key: c.attribute(e, camunda, "formKey")}
	if id := c.attribute(e, camunda, "formRef"); id != nil {
		r := c.camunda7Ref(e, "formRef", id)
		form.Ref = &r
		if has(e, camunda, "formKey") {
			c.fail(e, codeDuplicate, "it has both a form key and a form reference; keep one")
		}
		if c.ext(e, camunda, "formRefBinding") == "" {
			c.fail(e, codeMissing,
				`its form reference has no binding; set formRefBinding to "latest", "deployment" or "version"`)
		}
	}
	data := c.extension(e, camunda, "formData")
	for f := range c.children(data, "formField") {
		field := c.formField(f, "label", "defaultValue")
		field.BusinessKey = field.ID == attr(data, "businessKey")
		form.Fields = append(form.Fields, field)
	}
	for f := range c.extensions(e, camunda, "formProperty") {
		field := c.formField(f, "name", "default")
		if attr(f, "required") == "true" {
			field.Constraints["required"] = ""
		}
		if attr(f, "writable") == "false" {
			field.Constraints["readonly"] = ""
		}
		if attr(f, "expression") != "" || attr(f, "variable") != "" && attr(f, "variable") != field.ID {
			c.warn(f,
				codeIgnored, "the form property %q reads and writes the variable of its own name; give it the "+
					"variable's name as its id", field.ID)
		}
		form.Fields = append(form.Fields, field)
	}
	if form.Key == nil && form.Ref == nil && form.Fields == nil {
		return nil
	}
	return form
}

var (
	fieldTypes       = set("string long boolean date enum")
	fieldConstraints = set("required readonly min max minlength maxlength")
)

// formField reads a form field, or a form property, whose attributes have older names.
func (c *compiler) formField(e *element, label, defaultValue string) FormField {
	f := FormField{
		ID: c.required(e, "id"), Label: e.Attr(label), Type: attr(e, "type"), DatePattern: attr(e, "datePattern"),
		Default: c.attribute(e, "", defaultValue), Constraints: map[string]string{},
		Properties: c.properties(c.child(e, "properties")),
	}
	if e.Name == "formField" {
		c.required(e, "type")
	}
	if f.Type != "" && !fieldTypes[f.Type] {
		c.warn(e,
			codeIgnored, "the form field %q has the custom type %q, so its value is not checked; use string, long, "+
				"boolean, date or enum", f.ID, f.Type)
	}
	for v := range c.children(e, "value") {
		f.Values = append(f.Values, FormOption{ID: v.Attr("id"), Name: v.Attr("name")})
	}
	for constraint := range c.children(c.child(e, "validation"), "constraint") {
		name := attr(constraint, "name")
		if f.Constraints[name] = constraint.Attr("config"); !fieldConstraints[name] {
			c.warn(constraint, codeIgnored,
				"Potok cannot run the constraint %q of the form field %q; check the value in the process", name, f.ID)
		}
	}
	return f
}
