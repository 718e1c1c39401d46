package form

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/potok/potok/internal/value"
)

// object is a JSON object as [value.Value.Decode] gives it.
type object = map[string]any

func decode(v value.Value) any {
	x, _ := v.Decode() // a value is valid JSON
	return x
}

func encode(x any) value.Value {
	v, _ := value.Of(x) // it was decoded from JSON
	return v
}

func lookUp(x any, path []string) (_ any, found bool) {
	for _, name := range path {
		o, _ := x.(object)
		if x, found = o[name]; !found {
			return nil, false
		}
	}
	return x, true
}

// parentOf returns the object that holds the end of the path. It copies or makes
// those on the way, so that only root itself is changed.
func parentOf(root object, path []string) object {
	for _, name := range path[:len(path)-1] {
		inner, _ := root[name].(object)
		inner = clone(inner)
		root[name], root = inner, inner
	}
	return root
}

func put(root object, path []string, x any) { parentOf(root, path)[path[len(path)-1]] = x }

func remove(root object, path []string) {
	if _, found := lookUp(root, path); found {
		delete(parentOf(root, path), path[len(path)-1])
	}
}

// clone never returns nil.
func clone(o object) object { return maps.Collect(maps.All(o)) }

// blank reports whether x is what a field that nobody has filled in holds.
func blank(x any) bool {
	switch x := x.(type) {
	case []any:
		return len(x) == 0
	case object:
		for _, member := range x {
			if !blank(member) {
				return false
			}
		}
		return true
	}
	return x == nil || x == "" || x == false
}

// same compares numbers by their value.
func same(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		b, isNumber := b.(json.Number)
		x, y := decimal(a), decimal(b)
		return isNumber && (a == b || x != nil && y != nil && x.Cmp(y) == 0)
	case []any:
		b, isList := b.([]any)
		return isList && slices.EqualFunc(a, b, same)
	case object:
		b, isObject := b.(object)
		return isObject && maps.EqualFunc(a, b, same)
	}
	return a == b
}

// maxDigits bounds the length of a number, and its exponent.
const maxDigits = 400

// decimal reads a number, which may be text. It returns nil for anything else.
func decimal(x any) *apd.Decimal {
	text, _ := x.(string)
	if n, isNumber := x.(json.Number); isNumber {
		text = string(n)
	}
	if len(text) > maxDigits {
		return nil
	}
	d, _, err := apd.NewFromString(text)
	if err != nil || d.Form != apd.Finite || d.Exponent > maxDigits || d.Exponent < -maxDigits {
		return nil
	}
	return d
}
