package java

import (
	"regexp"
	"slices"

	"github.com/potok/potok/internal/xmltree"
)

var localName = regexp.MustCompile(`^` + xmlName + `$`)

// edit returns the element that a method is about to change.
func (c call) edit(e Element) *xmltree.Element {
	c.Spend(1 + len(e.tree.Attrs) + len(e.tree.Children)/bytesPerStep)
	c.mutated, c.editedXML = true, true
	return e.tree
}

func (c call) setAttr(e Element, space, name, text string) any {
	if !localName.MatchString(name) {
		Failf("%s(): %.40q is not the name of an attribute; for a namespace, use attrNs()", c.name, name)
	}
	if len(e.tree.Attrs) >= xmltree.MaxAttributes {
		Failf("an XML element grows beyond the limit of %d attributes", xmltree.MaxAttributes)
	}
	c.Reserve(len(space) + len(name) + len(text))
	c.edit(e).SetAttr(space, name, text)
	return e
}

func (c call) removeAttr(e Element, space, name string) Element {
	c.edit(e).Attrs = slices.DeleteFunc(slices.Clone(e.tree.Attrs), func(a xmltree.Attr) bool {
		return a.Space == space && a.Name == name
	})
	return e
}

// xmlElements returns the elements among arguments and in lists of them.
func (c call) xmlElements(args ...any) (found []*xmltree.Element) {
	for _, arg := range args {
		items := []any{arg}
		if list, ok := arg.(*List); ok {
			items = list.Items
		}
		for _, x := range items {
			e, ok := x.(Element)
			if !ok || e.attr != nil {
				Failf("%s() needs an XML element, not %s", c.name, TypeName(x))
			}
			found = append(found, e.tree)
		}
	}
	return found
}

func (c call) xmlElement(i int) *xmltree.Element {
	found := c.xmlElements(c.args[i])
	if len(found) != 1 {
		Failf("%s() needs one XML element", c.name)
	}
	return found[0]
}

func (c call) childOf(parent, child *xmltree.Element) *xmltree.Element {
	if parent == nil || child.Parent != parent {
		Failf("%s(): <%s> is not a child of this element", c.name, child.Tag())
	}
	return child
}

// adopt moves child into parent, before next or else at the end.
func (c call) adopt(parent, child, next *xmltree.Element) {
	depth := c.height(child)
	for outer := parent; outer != nil; outer = outer.Parent {
		if depth++; outer == child || depth > xmltree.MaxDepth {
			Failf("%s(): the XML would contain itself or pass the limit of %d levels", c.name, xmltree.MaxDepth)
		}
	}
	if child.Parent != nil {
		c.edit(Element{tree: child.Parent})
	}
	if child != next {
		c.edit(Element{tree: parent}).Insert(child, next)
	}
}

func (c call) height(e *xmltree.Element) (levels int) {
	c.Spend(1)
	for _, child := range e.Children {
		levels = max(levels, c.height(child))
	}
	return levels + 1
}

func (c call) appendElements(e Element) any {
	for _, child := range c.xmlElements(c.args...) {
		c.adopt(e.tree, child, nil)
	}
	return e
}

func (c call) removeElements(e Element) any {
	for _, child := range c.xmlElements(c.args...) {
		c.childOf(c.edit(e), child).Detach()
	}
	return e
}

func (c call) replaceElement(old, replacement *xmltree.Element) {
	if c.adopt(old.Parent, replacement, old); replacement != old {
		old.Detach()
	}
}

// editMethods are those of Spin's XML elements and attributes that change the document.
var editMethods = func() methods[Element] {
	m := methods[Element]{
		"attr/2":         func(c call, e Element) any { return c.setAttr(e, "", c.text(0), c.text(1)) },
		"attrNs/3":       func(c call, e Element) any { return c.setAttr(e, c.text(0), c.text(1), c.text(2)) },
		"removeAttr/1":   func(c call, e Element) any { return c.removeAttr(e, "", c.text(0)) },
		"removeAttrNs/2": func(c call, e Element) any { return c.removeAttr(e, c.text(0), c.text(1)) },
		"value/1": func(c call, e Element) any {
			return c.setAttr(e, c.ownAttr(e).Space, e.attr.Name, c.text(0))
		},
		"remove/0": func(c call, e Element) any {
			return c.removeAttr(Element{tree: e.tree}, c.ownAttr(e).Space, c.ownAttr(e).Name)
		},
		"textContent/1": func(c call, e Element) any {
			c.Reserve(len(c.text(0)))
			for _, child := range c.edit(e).Children {
				child.Parent = nil
			}
			e.tree.Children = nil
			e.tree.SetText(c.text(0))
			return e
		},
		"appendBefore/2": func(c call, e Element) any {
			c.adopt(e.tree, c.xmlElement(0), c.childOf(e.tree, c.xmlElement(1)))
			return e
		},
		"appendAfter/2": func(c call, e Element) any {
			var next *xmltree.Element
			if i := slices.Index(e.tree.Children, c.childOf(e.tree, c.xmlElement(1))); i+1 < len(e.tree.Children) {
				next = e.tree.Children[i+1]
			}
			c.adopt(e.tree, c.xmlElement(0), next)
			return e
		},
		"replaceChild/2": func(c call, e Element) any {
			c.replaceElement(c.childOf(e.tree, c.xmlElement(0)), c.xmlElement(1))
			return e
		},
		"replace/1": func(c call, e Element) any {
			if e.tree.Parent != nil {
				c.replaceElement(e.tree, c.xmlElement(0))
			}
			return c.args[0]
		},
	}
	for args := 1; args <= 4; args++ {
		m[signature("append", args)], m[signature("remove", args)] = call.appendElements, call.removeElements
	}
	return m
}()

func (c call) ownAttr(e Element) *xmltree.Attr {
	if e.attr == nil {
		Failf("%s() is a method of an XML attribute, not of an element", c.name)
	}
	return e.attr
}
