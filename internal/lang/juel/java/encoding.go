package java

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/lang/javaser"
	"github.com/potok/potok/internal/value"
)

// Decimal is a number with more digits than a Long or a Double holds. It is
// passed on exactly, and counts as a Double in arithmetic.
type Decimal string

// opaque is a value that can only be passed on: bytes, a file or a serialised Java object.
type opaque struct{ value.Value }

// Decode returns the object that a variable's value stands for.
func (s *Session) Decode(v value.Value) any {
	if v.IsNull() {
		return nil
	}
	s.Spend(len(v.JSON) / bytesPerStep)
	text, isText := v.AsText()
	switch {
	case v.Type == value.JSON:
		return &Node{s.parseJSON(v.JSON)}
	case v.Type == value.XML:
		return s.parseXML(text)
	case v.Type == value.Date:
		t, err := time.Parse(time.RFC3339, text)
		must(err)
		return t.In(s.Env.Now().Location())
	case javaser.Holds(v):
		return s.deserialise(v)
	case isText && (v.Type == value.Bytes || v.Type == value.File),
		isText && v.Type == value.Object && !strings.Contains(v.Info["serializationDataFormat"], "json"):
		return opaque{v}
	case isText:
		return text
	case v.IsNumber():
		return typedNumber(number(string(v.JSON)), v.Type)
	}
	if b, ok := v.AsBool(); ok {
		return b
	}
	var x any
	if v.Info[value.ItemType] == "" {
		x = s.parseJSON(v.JSON)
	} else {
		items, _ := v.Items()
		s.Spend(len(items))
		list := &List{Items: make([]any, len(items))}
		for i, item := range items {
			list.Items[i] = s.Decode(item)
		}
		x = list
	}
	switch x := x.(type) {
	case *List:
		x.info = maps.Clone(v.Info)
		delete(x.info, value.ItemType)
	case *Map:
		x.info = v.Info
	}
	return x
}

// typeOf returns the type of variable that holds x, where JSON alone cannot tell it.
func typeOf(x any) value.Type {
	switch x.(type) {
	case int16:
		return value.Short
	case int32:
		return value.Integer
	case int64:
		return value.Long
	case float64:
		return value.Double
	case time.Time, DateTime:
		return value.Date
	case *Node:
		return value.JSON
	case Element:
		return value.XML
	}
	return ""
}

// withItemType adds to a list's Info the type that all its items have, if JSON would lose it.
func withItemType(l *List) map[string]string {
	if len(l.Items) == 0 {
		return l.info
	}
	t := typeOf(l.Items[0])
	if t == "" || t == value.Integer || slices.ContainsFunc(l.Items, func(x any) bool { return typeOf(x) != t }) {
		return l.info
	}
	info := map[string]string{value.ItemType: string(t)}
	maps.Copy(info, l.info)
	return info
}

func typedNumber(n any, t value.Type) any {
	switch t {
	case value.Short:
		return int16(Long(n))
	case value.Long:
		return Long(n)
	case value.Double:
		return Double(n)
	}
	return n
}

// number reads a JSON number into the narrowest type that holds it, as Jackson does.
func number(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Narrow(n)
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || len(text) > 16 && strconv.FormatFloat(f, 'f', -1, 64) != text ||
		!strings.ContainsAny(text, ".eE") {
		return Decimal(text)
	}
	return f
}

// Narrow returns n as an Integer if it fits one, else as a Long.
func Narrow(n int64) any {
	if n == int64(int32(n)) {
		return int32(n)
	}
	return n
}

// parseJSON keeps the order of members.
func (s *Session) parseJSON(data []byte) any {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	next := func() json.Token {
		token, err := dec.Token()
		must(err)
		return token
	}
	var read func(depth int) any
	read = func(depth int) any {
		s.visit(depth)
		token := next()
		switch token {
		case json.Delim('['):
			list := &List{}
			for dec.More() {
				list.Items = append(list.Items, read(depth+1))
			}
			next()
			return list
		case json.Delim('{'):
			m := &Map{}
			for dec.More() {
				key, _ := next().(string)
				m.Set(key, read(depth+1))
			}
			next()
			return m
		}
		if n, ok := token.(json.Number); ok {
			return number(string(n))
		}
		return token
	}
	return read(0)
}

// Encode returns x as a variable's value, with its Java type.
func (s *Session) Encode(x any) value.Value {
	v := value.Value{Type: typeOf(x)}
	switch x := x.(type) {
	case nil, Execution, Task:
		return v
	case Typed:
		return x.Value
	case opaque:
		x.Transient = false
		return x.Value
	case float64:
		// The type says that it is a Double, so "5" needs no ".0".
		v.JSON = bytes.TrimSuffix(s.appendJSON(nil, x, 0), []byte(".0"))
		return v
	case *List:
		if v.Info = withItemType(x); len(x.info) > 0 {
			v.Type = value.Object
		}
	case *Map:
		if v.Info = x.info; len(x.info) > 0 {
			v.Type = value.Object
		}
	}
	v.JSON = s.appendJSON(nil, x, 0)
	return reserialise(v)
}

func (s *Session) appendJSON(data []byte, x any, depth int) []byte {
	s.visit(depth)
	switch x := x.(type) {
	case nil, Execution, Task:
		data = append(data, "null"...)
	case float64:
		if math.IsInf(x, 0) || math.IsNaN(x) {
			Failf("the result is %s, which a variable cannot hold; look for a division by zero or a missing number",
				doubleText(x))
		}
		digits, _ := json.Marshal(x) // it is finite
		if data = append(data, digits...); !bytes.ContainsAny(digits, ".e") {
			data = append(data, ".0"...)
		}
	case bool, int16, int32, int64, Decimal:
		data = append(data, s.Text(x)...)
	case time.Time:
		data = append(data, value.Time(x).JSON...)
	case DateTime:
		data = append(data, value.Time(x.Time).JSON...)
	case opaque:
		data = append(data, x.Bytes()...)
	case Typed:
		data = append(data, x.Bytes()...)
	case *Node:
		data = s.appendJSON(data, x.root, depth)
	case *List:
		data = append(data, '[')
		for i, item := range x.Items {
			if i > 0 {
				data = append(data, ',')
			}
			data = s.appendJSON(data, item, depth+1)
		}
		data = append(data, ']')
	case *Map:
		data = append(data, '{')
		for i, key := range x.keys {
			if i > 0 {
				data = append(data, ',')
			}
			data = s.appendJSON(append(s.appendJSON(data, key, depth), ':'), x.Get(key), depth+1)
		}
		data = append(data, '}')
	default:
		text := s.Text(x)
		s.Reserve(len(text))
		data = append(data, value.Text(text).JSON...)
	}
	checkSize(len(data))
	return data
}
