//go:build full

package clients8

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"regexp"
	"slices"
	"strings"
)

// element is a part of a model, read without Potok's reader.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`
}

// readModel returns an empty model for a file that is not XML.
func readModel(path string) *element {
	var root element
	_ = xml.Unmarshal(sure(os.ReadFile(path)), &root)
	return &root
}

func (e *element) attr(name string) string {
	for _, a := range e.Attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// all returns the elements at and below e that have a name, or any name if that is "".
func (e *element) all(name string) (found []*element) {
	if name == "" || e.XMLName.Local == name {
		found = append(found, e)
	}
	for _, child := range e.Children {
		found = append(found, child.all(name)...)
	}
	return found
}

func (e *element) where(attr, value string) []*element {
	return slices.DeleteFunc(e.all(""), func(other *element) bool { return other.attr(attr) != value })
}

// expressions returns the FEEL that is evaluated when a token is at an element:
// its own, its flows' and boundary events', and that of what these refer to.
func (e *element) expressions(id string) (found []string) {
	parts := slices.Concat(e.where("id", id), e.where("sourceRef", id), e.where("attachedToRef", id))
	for _, flow := range e.where("sourceRef", id) {
		parts = append(parts, e.where("id", flow.attr("targetRef"))...) // behind an event-based gateway
	}
	for _, part := range slices.Clone(parts) {
		for _, user := range part.all("") {
			if ref := user.attr("messageRef") + user.attr("signalRef"); ref != "" {
				parts = append(parts, e.where("id", ref)...)
			}
		}
	}
	for _, part := range parts {
		for _, inner := range part.all("") {
			texts := []string{strings.TrimSpace(inner.Text)}
			for _, a := range inner.Attrs {
				texts = append(texts, a.Value)
			}
			found = append(found,
				slices.DeleteFunc(texts, func(text string) bool { return !strings.HasPrefix(text, "=") })...)
		}
	}
	return found
}

var (
	feelToken = regexp.MustCompile(`"[^"]*"|\d+|[A-Za-z_][\w.]*\(?`)
	feelWords = strings.Fields("true false null and or if then else for in return some every satisfies")
)

// guesses returns sets of variables with which expressions might work. In
// each, all the names that they read have one value.
func guesses(expressions []string) (sets []fields) {
	var paths []string
	values := []any{"k", true, false, 1, 0, 1_000_000, []any{"a", "b"}, "PT1H", "2030-01-01T00:00:00Z"}
	for _, token := range feelToken.FindAllString(strings.Join(expressions, " "), -1) {
		var literal any
		switch {
		case slices.Contains(feelWords, token) || strings.HasSuffix(token, "("):
		case json.Unmarshal([]byte(token), &literal) == nil:
			values = append(values, literal)
		default:
			paths = append(paths, token)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	for _, v := range values {
		set := fields{}
		for _, path := range paths {
			put(set, strings.Split(path, "."), v)
		}
		sets = append(sets, set)
	}
	return sets
}

func put(into fields, path []string, v any) {
	inner, isObject := into[path[0]].(fields)
	switch {
	case len(path) == 1 && !isObject:
		into[path[0]] = v
	case len(path) > 1 && !isObject:
		into[path[0]] = fields{}
		put(into, path, v)
	case len(path) > 1:
		put(inner, path[1:], v)
	}
}
