package xmltree

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Bytes returns e as a document in UTF-8. Elements that were read keep their
// prefixes and spacing. Added ones are indented, and a namespace that has no
// prefix gets one. A character that XML cannot hold is written as U+FFFD.
func (e *Element) Bytes() []byte {
	w := writer{scope: newBindings()}
	w.WriteString(`<?xml version="1.0" encoding="UTF-8"?>` + "\n")
	w.lines(e.lead)
	w.element(e, 0)
	w.WriteByte('\n')
	w.lines(e.after)
	return w.Bytes()
}

type writer struct {
	bytes.Buffer
	scope bindings
}

// lines writes the comments around the root element.
func (w *writer) lines(chunks []chunk) {
	for _, c := range chunks {
		if c.markup {
			w.WriteString(c.text + "\n")
		}
	}
}

func (w *writer) element(e *Element, depth int) {
	defer w.scope.restore(len(w.scope.shadowed))
	for _, a := range e.Attrs {
		if a.Space == XMLNS {
			w.scope.bind(a.Name, a.Value)
		}
	}
	declared := len(w.scope.shadowed)
	tag := qualified(w.prefix(e.Space, e.Prefix, true), e.Name)
	w.WriteString("<" + tag)
	for _, a := range e.Attrs {
		switch a.Space {
		case "":
			w.attr(a.Name, a.Value)
		case XMLNS:
			w.declare(a.Name, a.Value)
		default:
			w.attr(qualified(w.prefix(a.Space, a.Prefix, false), a.Name), a.Value)
		}
	}
	for _, added := range w.scope.shadowed[declared:] {
		w.declare(added.Name, w.scope.uris[added.Name])
	}
	if len(e.Children) == 0 && len(e.tail) == 0 {
		w.WriteString(" />")
		return
	}
	w.WriteByte('>')
	for _, c := range e.Children {
		if c.Line == 0 {
			w.indent(depth + 1)
		}
		w.chunks(c.lead)
		w.element(c, depth+1)
	}
	if len(e.tail) == 0 && e.Children[len(e.Children)-1].Line == 0 {
		w.indent(depth)
	}
	w.chunks(e.tail)
	w.WriteString("</" + tag + ">")
}

// prefix returns a prefix that stands for space, binding one if there is none.
// Only an element can be in the default namespace.
func (w *writer) prefix(space, wanted string, element bool) string {
	usable := func(p string) bool { return w.scope.uris[p] == space && (element || p != "") }
	if usable(wanted) {
		return wanted
	}
	if space == "" {
		w.scope.bind("", "")
		return ""
	}
	for _, p := range slices.Sorted(maps.Keys(w.scope.uris)) {
		if usable(p) {
			return p
		}
	}
	for i := 1; wanted == "" || w.scope.uris[wanted] != ""; i++ {
		wanted = "ns" + strconv.Itoa(i)
	}
	w.scope.bind(wanted, space)
	return wanted
}

func (w *writer) indent(depth int) { w.WriteString("\n" + strings.Repeat("  ", depth)) }

func (w *writer) declare(prefix, uri string) {
	w.attr(strings.TrimSuffix("xmlns:"+prefix, ":"), uri)
}

func (w *writer) attr(name, value string) {
	w.WriteString(" " + name + `="`)
	w.escape(value, true)
	w.WriteByte('"')
}

func (w *writer) chunks(chunks []chunk) {
	for _, c := range chunks {
		if c.markup {
			w.WriteString(c.text)
		} else {
			w.escape(c.text, false)
		}
	}
}

// escape differs from xml.EscapeText in leaving the lines and quotes of text readable.
func (w *writer) escape(s string, attr bool) {
	for _, r := range s {
		switch {
		case r == '&':
			w.WriteString("&amp;")
		case r == '<':
			w.WriteString("&lt;")
		case r == '>':
			w.WriteString("&gt;")
		case r == '\r', attr && (r == '"' || r == '\n' || r == '\t'):
			w.WriteString("&#" + strconv.Itoa(int(r)) + ";")
		case r < ' ' && r != '\n' && r != '\t', r == 0xFFFE, r == 0xFFFF:
			w.WriteRune(utf8.RuneError)
		default:
			w.WriteRune(r)
		}
	}
}
