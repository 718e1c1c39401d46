package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/lang/expr"
)

// placeholder is the property at which bpmn.io ends an association that is only drawn.
const placeholder = "__targetRef_placeholder"

// dataName returns the variable that holds the data element with the given id.
func (c *compiler) dataName(id string) string {
	e := c.ids[id]
	if object := attr(e, "dataObjectRef"); object != "" {
		return cmp.Or(attr(c.ids[object], "name"), attr(e, "name"), object)
	}
	return cmp.Or(attr(e, "name"), attr(c.ids[ref(e, "dataStoreRef")], "name"), id)
}

// dataObjects returns the variables that a scope declares. An unnamed data
// object takes the name of its reference, which is what the diagram shows.
func (c *compiler) dataObjects(scope *element) []string {
	var names []string
	for _, e := range scope.Children {
		object := e
		if e.Is(bpmn.Namespace, "dataObjectReference") {
			object = c.ids[attr(e, "dataObjectRef")]
		}
		if !object.Is(bpmn.Namespace, "dataObject") && !e.Is(bpmn.Namespace, "property") || object.Parent != scope {
			continue
		}
		if name := cmp.Or(attr(object, "name"), attr(e, "name")); name != "" && name != placeholder {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// dataAssociations turns the associations of e into mappings. One that names no
// data input or output of e is only a drawing: the data object is visible anyway.
func (c *compiler) dataAssociations(e *element, n *Node) {
	for a := range c.children(e, "dataInputAssociation") {
		n.Inputs = append(n.Inputs, c.association(a)...)
	}
	for a := range c.children(e, "dataOutputAssociation") {
		n.Outputs = append(n.Outputs, c.association(a)...)
	}
	loop := n.Outer().Loop
	if loop == nil {
		return
	}
	// The collections of a multi-instance activity are associated once, not for each instance.
	if i := slices.IndexFunc(n.Inputs, func(m Mapping) bool { return loop.Collection == variable(m.Target) }); i >= 0 {
		loop.Collection = n.Inputs[i].Source
		n.Inputs = slices.Delete(n.Inputs, i, i+1)
	}
	if i := slices.IndexFunc(n.Outputs, func(m Mapping) bool {
		return m.Source == variable(loop.OutputCollection)
	}); i >= 0 {
		loop.OutputCollection = n.Outputs[i].Target
		n.Outputs = slices.Delete(n.Outputs, i, i+1)
	}
}

func (c *compiler) association(e *element) (mappings []Mapping) {
	target := c.associationEnd(c.child(e, "targetRef"))
	var source expr.Program
	for from := range c.children(e, "sourceRef") {
		if name := c.associationEnd(from); name != "" {
			source = variable(name)
		}
	}
	if transformation := c.formal(c.child(e, "transformation")); transformation != nil {
		source = transformation
	}
	for assignment := range c.children(e, "assignment") {
		from, to := c.formal(c.child(assignment, "from")), text(c.child(assignment, "to"))
		m := Mapping{Target: target, Source: from}
		if c.ids[to] != nil {
			m.Target = c.dataName(to)
		} else if variablePath.MatchString("=" + to) {
			path := strings.Split(to, ".")
			m.Target, m.Path = path[0], path[1:]
		}
		if m.Target != "" && from != nil {
			mappings = append(mappings, m)
		}
	}
	if mappings == nil && target != "" && source != nil {
		mappings = []Mapping{{Target: target, Source: source}}
	}
	return mappings
}

// associationEnd returns the variable that a sourceRef or targetRef names, or "".
func (c *compiler) associationEnd(e *element) string {
	id := text(e)
	switch found := c.ids[id]; {
	case id == "" || attr(found, "name") == placeholder || found != nil && kindOf(found) != 0:
		return ""
	case found == nil:
		c.warn(e, codeUnknownRef, "its data association ends at %q, which does not exist; connect it to a data object",
			id)
		return ""
	case found.Name == "dataStoreReference":
		c.warn(e, codeIgnored,
			"the data store %q is only a variable of this instance; keep lasting data with a service task",
			c.dataName(id))
	}
	return c.dataName(id)
}
