package potok

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/potok/potok/internal/value"
)

// encodeTyped encodes x as JSON, and keeps what a model needs to know of its Go
// types: a nil slice or map is an empty one, and the paths lead to its times.
func encodeTyped(x any) (v value.Value, dates [][]string, err error) {
	if v, err = value.Of(x); err != nil || x == nil { // this also refuses a cycle
		return v, nil, err
	}
	var w typeWalker
	if filled, changed := w.walk(reflect.ValueOf(x), make([]string, 0, 8)); changed {
		v, err = value.Of(filled.Interface())
	}
	return v, w.dates, err
}

type typeWalker struct{ dates [][]string }

// walk notes the times in v, and returns a copy if it has filled in nil collections.
func (w *typeWalker) walk(v reflect.Value, path []string) (filled reflect.Value, changed bool) {
	switch t := v.Type(); {
	case t == reflect.TypeFor[time.Time]():
		if !slices.ContainsFunc(w.dates, func(known []string) bool { return slices.Equal(known, path) }) {
			w.dates = append(w.dates, append([]string{}, path...))
		}
	case t.Kind() == reflect.Interface && !v.IsNil():
		return w.walk(v.Elem(), path)
	case t.Kind() == reflect.Pointer && !v.IsNil():
		if inner, changed := w.walk(v.Elem(), path); changed {
			filled = reflect.New(t.Elem())
			filled.Elem().Set(inner)
			return filled, true
		}
	case t.Kind() == reflect.Struct && !encodesItself(t):
		return w.walkStruct(v, path)
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8 && !encodesItself(t):
		return w.walkSlice(v, append(path, value.Each))
	case t.Kind() == reflect.Map && !encodesItself(t):
		return w.walkMap(v, path)
	}
	return v, false
}

func encodesItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func (w *typeWalker) walkStruct(v reflect.Value, path []string) (filled reflect.Value, changed bool) {
	for _, field := range visibleFields(v.Type()) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		member, err := v.FieldByIndexErr(field.Index)
		if err != nil || !field.IsExported() || name == "-" || field.Anonymous && name == "" ||
			strings.Contains(options, "omit") && member.IsZero() {
			continue
		}
		inner, differs := w.walk(member, append(path, cmp.Or(name, field.Name)))
		if !differs || behindPointer(v.Type(), field.Index) {
			continue
		}
		if !changed {
			filled, changed = reflect.New(v.Type()).Elem(), true
			filled.Set(v)
		}
		filled.FieldByIndex(field.Index).Set(inner)
	}
	return filled, changed
}

// fieldsByType saves listing the fields of a struct for each of its values.
var fieldsByType sync.Map

func visibleFields(t reflect.Type) []reflect.StructField {
	fields, known := fieldsByType.Load(t)
	if !known {
		fields, _ = fieldsByType.LoadOrStore(t, reflect.VisibleFields(t))
	}
	return fields.([]reflect.StructField)
}

// behindPointer reports whether a promoted field lies in a struct that a copy would share with the caller.
func behindPointer(t reflect.Type, index []int) bool {
	for n := 1; n < len(index); n++ {
		if t.FieldByIndex(index[:n]).Type.Kind() == reflect.Pointer {
			return true
		}
	}
	return false
}

func (w *typeWalker) walkSlice(v reflect.Value, path []string) (filled reflect.Value, changed bool) {
	if v.IsNil() {
		return reflect.MakeSlice(v.Type(), 0, 0), true
	}
	for i := range v.Len() {
		inner, differs := w.walk(v.Index(i), path)
		if differs && !changed {
			filled, changed = reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v), true
		}
		if differs {
			filled.Index(i).Set(inner)
		}
	}
	return filled, changed
}

func (w *typeWalker) walkMap(v reflect.Value, path []string) (filled reflect.Value, changed bool) {
	filled, changed = reflect.MakeMapWithSize(v.Type(), v.Len()), v.IsNil()
	for key, member := range v.Seq2() {
		name := value.Each
		if member.Kind() == reflect.Interface && key.Kind() == reflect.String {
			name = key.String() // each member has a type of its own
		}
		inner, differs := w.walk(member, append(path, name))
		if differs {
			member, changed = inner, true
		}
		filled.SetMapIndex(key, member)
	}
	return filled, changed
}
