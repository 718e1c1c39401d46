package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/xmltree"
)

const instanceSpace = "http://www.w3.org/2001/XMLSchema-instance"

func isNil(x *xmltree.Element) bool { return x.AttrNS(instanceSpace, "nil") == "true" }

// readValue reads the value, list or components inside x.
func readValue(x *xmltree.Element) (feel.Value, error) {
	if x == nil || isNil(x) {
		return nil, nil
	}
	if list := x.Child(x.Space, "list"); list != nil && !isNil(list) {
		items := feel.List{}
		for item := range list.All(x.Space, "item") {
			v, err := readValue(item)
			if err != nil {
				return nil, err
			}
			items = append(items, v)
		}
		return items, nil
	}
	context := new(feel.Context)
	for component := range x.All(x.Space, "component") {
		v, err := readValue(component)
		if err != nil {
			return nil, err
		}
		context.Set(component.Attr("name"), v)
	}
	if context.Len() > 0 {
		return context, nil
	}
	if scalar := x.Child(x.Space, "value"); scalar != nil && !isNil(scalar) {
		return readScalar(scalar)
	}
	return nil, nil
}

func readScalar(x *xmltree.Element) (feel.Value, error) {
	typ, text := x.AttrNS(instanceSpace, "type"), strings.TrimSpace(x.Text())
	var v feel.Value
	ok := false
	switch typ = typ[strings.IndexByte(typ, ':')+1:]; typ {
	case "string", "":
		return x.Text(), nil
	case "boolean":
		return text == "true" || text == "1", nil
	case "decimal", "double", "float", "integer", "int", "long", "short":
		if text == "NaN" || strings.HasSuffix(text, "INF") {
			return nil, nil // FEEL has no such numbers
		}
		v, ok = feel.ParseNumber(text)
	case "dateTime":
		v, ok = feel.ParseTemporal(text, feel.KindDateTime, feel.Standard)
	case "date", "time", "duration", "dayTimeDuration", "yearMonthDuration":
		v, ok = feel.ParseTemporal(text, feel.KindAny, feel.Standard)
	}
	if !ok {
		return nil, fmt.Errorf("line %d: cannot read %q as %s", x.Line, text, typ)
	}
	return v, nil
}

// tolerance is the one that the kit's own runners allow.
var tolerance = apd.New(1, -8)

// same is stricter than FEEL's equality: times must be written alike.
func same(got, want feel.Value) bool {
	if feel.KindOf(got) != feel.KindOf(want) {
		return false
	}
	switch want := want.(type) {
	case feel.Number:
		var gap apd.Decimal
		_, err := apd.BaseContext.Sub(&gap, got.(feel.Number), want)
		return err == nil && gap.Abs(&gap).Cmp(tolerance) < 0
	case feel.Moment:
		return got.(feel.Moment).String() == want.String()
	case feel.List:
		return slices.EqualFunc(got.(feel.List), want, same)
	case *feel.Context:
		for key, v := range want.All() {
			if actual, ok := got.(*feel.Context).Get(key); !ok || !same(actual, v) {
				return false
			}
		}
		return got.(*feel.Context).Len() == want.Len()
	}
	return got == want
}
