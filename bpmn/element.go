package bpmn

import (
	"slices"

	"github.com/potok/potok/internal/xmltree"
)

// Element is an XML element of a [Document]: a task, a flow, a shape or an
// extension. Names are local names, without a prefix.
type Element struct{ xml *xmltree.Element }

// Name returns the element's XML name, such as "userTask".
func (e *Element) Name() string { return e.xml.Name }

// Namespace returns the URI of the element's namespace.
func (e *Element) Namespace() string { return e.xml.Space }

// Line returns the line on which the element began when it was read, or 0.
func (e *Element) Line() int { return e.xml.Line }

// Attr returns an attribute that has no prefix, such as "id", or "".
func (e *Element) Attr(name string) string { return e.xml.Attr(name) }

// AttrNS returns an extension attribute, or "".
func (e *Element) AttrNS(namespace, name string) string { return e.xml.AttrNS(namespace, name) }

// SetAttr sets an attribute that has no prefix, and returns e.
func (e *Element) SetAttr(name, value string) *Element { return e.SetAttrNS("", name, value) }

// SetAttrNS sets an extension attribute, and returns e.
func (e *Element) SetAttrNS(namespace, name, value string) *Element {
	e.xml.SetAttr(namespace, name, value)
	return e
}

// Text returns the text directly inside the element.
func (e *Element) Text() string { return e.xml.Text() }

// SetText replaces the text directly inside the element, and returns e.
func (e *Element) SetText(text string) *Element {
	e.xml.SetText(text)
	return e
}

// Children returns the elements directly inside e, in document order.
func (e *Element) Children() []*Element {
	children := make([]*Element, len(e.xml.Children))
	for i, c := range e.xml.Children {
		children[i] = &Element{c}
	}
	return children
}

// Add appends a new element to e's children, and returns the new element.
func (e *Element) Add(namespace, name string) *Element { return &Element{e.xml.Add(namespace, name)} }

// Remove takes e out of its document. It does nothing to the root.
func (e *Element) Remove() {
	if parent := e.xml.Parent; parent != nil {
		parent.Children = slices.DeleteFunc(parent.Children, func(c *xmltree.Element) bool { return c == e.xml })
		e.xml.Parent = nil
	}
}
