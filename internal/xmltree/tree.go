// Package xmltree reads XML into a namespace-aware tree with line numbers, and
// writes it back with its prefixes, comments and spacing. It expands no
// entities but XML's own five, and fetches nothing.
package xmltree

import (
	"iter"
	"strings"
)

// The namespaces that XML itself defines.
const (
	// XMLNS is the Space of a namespace declaration. The attribute's Name is the
	// declared prefix, or "" for the default namespace.
	XMLNS = "http://www.w3.org/2000/xmlns/"
	xmlNS = "http://www.w3.org/XML/1998/namespace"
)

// Element is an XML element. The methods that only read accept a nil element,
// which has no attributes, children or text, so that look-ups can be chained.
type Element struct {
	Space, Name string // the namespace's URI and the local name
	Prefix      string // as read; the writer chooses another if it is not bound to Space
	Line        int    // where the start tag begins; 0 if the element was not read
	Attrs       []Attr
	Parent      *Element
	Children    []*Element

	// Text and comments: lead comes before the start tag, tail before the end
	// tag, and after (on the root only) after it.
	lead, tail, after []chunk
}

// Attr is an attribute. Space is empty unless the attribute has a prefix.
type Attr struct{ Space, Name, Prefix, Value string }

// chunk is text, or the whole markup of a comment or processing instruction.
type chunk struct {
	text   string
	markup bool
}

// Is reports whether e has this namespace and name.
func (e *Element) Is(space, name string) bool {
	return e != nil && e.Name == name && e.Space == space
}

// Lookup returns the value of an attribute, and whether e has it.
func (e *Element) Lookup(space, name string) (string, bool) {
	if e != nil {
		for i := range e.Attrs {
			if a := &e.Attrs[i]; a.Name == name && a.Space == space {
				return a.Value, true
			}
		}
	}
	return "", false
}

// Attr returns the value of an attribute with no namespace, or "".
func (e *Element) Attr(name string) string { return e.AttrNS("", name) }

// AttrNS returns the value of an attribute, or "".
func (e *Element) AttrNS(space, name string) string {
	v, _ := e.Lookup(space, name)
	return v
}

// SetAttr adds an attribute or replaces its value.
func (e *Element) SetAttr(space, name, value string) {
	for i := range e.Attrs {
		if a := &e.Attrs[i]; a.Name == name && a.Space == space {
			a.Value = value
			return
		}
	}
	e.Attrs = append(e.Attrs, Attr{Space: space, Name: name, Value: value})
}

// Child returns the first child of that namespace and name, or nil.
func (e *Element) Child(space, name string) *Element {
	for c := range e.All(space, name) {
		return c
	}
	return nil
}

// All yields the children of that namespace and name.
func (e *Element) All(space, name string) iter.Seq[*Element] {
	return func(yield func(*Element) bool) {
		if e == nil {
			return
		}
		for _, c := range e.Children {
			if c.Is(space, name) && !yield(c) {
				return
			}
		}
	}
}

// Walk yields e and everything below it, in document order.
func (e *Element) Walk() iter.Seq[*Element] {
	return func(yield func(*Element) bool) {
		if e != nil {
			e.walk(yield)
		}
	}
}

func (e *Element) walk(yield func(*Element) bool) bool {
	if !yield(e) {
		return false
	}
	for _, c := range e.Children {
		if !c.walk(yield) {
			return false
		}
	}
	return true
}

// Add appends a new child and returns it.
func (e *Element) Add(space, name string) *Element {
	c := &Element{Space: space, Name: name, Parent: e}
	e.Children = append(e.Children, c)
	return c
}

// Text returns the text directly inside e, CDATA included, without trimming.
func (e *Element) Text() string {
	if e == nil {
		return ""
	}
	var b strings.Builder
	add := func(chunks []chunk) {
		for _, c := range chunks {
			if !c.markup {
				b.WriteString(c.text)
			}
		}
	}
	for _, c := range e.Children {
		add(c.lead)
	}
	add(e.tail)
	return b.String()
}

// SetText replaces the text and comments directly inside e.
func (e *Element) SetText(text string) {
	for _, c := range e.Children {
		c.lead = nil
	}
	e.tail = []chunk{{text: text}}
}

// Namespace returns the URI that prefix stands for at e, for names written in
// attribute values. The prefix "" asks for the default namespace.
func (e *Element) Namespace(prefix string) (uri string, ok bool) {
	for ; e != nil; e = e.Parent {
		if uri, ok := e.Lookup(XMLNS, prefix); ok {
			return uri, true
		}
	}
	return "", false
}

// Tag returns the name as it was written, with its prefix.
func (e *Element) Tag() string { return qualified(e.Prefix, e.Name) }

// Tag returns the name as it was written, with its prefix.
func (a Attr) Tag() string { return qualified(a.Prefix, a.Name) }

func qualified(prefix, name string) string {
	if prefix == "" {
		return name
	}
	return prefix + ":" + name
}

// bindings are the prefixes in scope during one pass over a document.
type bindings struct {
	uris     map[string]string
	shadowed []Attr // Name is a prefix, and Value what it stood for before
}

func newBindings() bindings { return bindings{uris: map[string]string{"xml": xmlNS}} }

func (b *bindings) bind(prefix, uri string) {
	b.shadowed = append(b.shadowed, Attr{Name: prefix, Value: b.uris[prefix]})
	b.uris[prefix] = uri
}

// restore undoes the bindings made since len(b.shadowed) was mark.
func (b *bindings) restore(mark int) {
	for i := len(b.shadowed) - 1; i >= mark; i-- {
		if old := b.shadowed[i]; old.Value == "" {
			delete(b.uris, old.Name)
		} else {
			b.uris[old.Name] = old.Value
		}
	}
	b.shadowed = b.shadowed[:mark]
}
