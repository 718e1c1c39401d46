package desk

import (
	"slices"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/xmltree"
)

// diagramOnly returns a model in UTF-8 with only what is drawn. Requesters see it,
// and scripts, mappings and headers can hold secrets.
func diagramOnly(source []byte) string {
	root, fault := xmltree.Parse(source)
	if fault != nil {
		return ""
	}
	var strip func(*xmltree.Element)
	strip = func(e *xmltree.Element) {
		e.Children = slices.DeleteFunc(e.Children, func(c *xmltree.Element) bool {
			return c.Space == bpmn.Namespace && slices.Contains([]string{"extensionElements", "script",
				"conditionExpression", "condition", "documentation"}, c.Name)
		})
		if e.Space == bpmn.Namespace {
			e.Attrs = slices.DeleteFunc(e.Attrs, func(a xmltree.Attr) bool {
				return a.Space != "" && a.Space != xmltree.XMLNS
			})
		}
		for _, c := range e.Children {
			strip(c)
		}
	}
	strip(root)
	return string(root.Bytes())
}
