// Package javaser reads variables in Java's own serialisation, as long as they
// hold only collections of the JDK or of Camunda's FEEL, and plain values. It runs nothing.
package javaser

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/potok/potok/internal/value"
)

// Format is the serializationDataFormat of such a variable.
const Format = "application/x-java-serialized-object"

const (
	maxDepth = 200
	maxBytes = 16 << 20 // of the document, in which a shared object is written each time
)

var errTooDeep = fmt.Errorf("it holds itself, or is nested deeper than the limit of %d", maxDepth)

// Holds reports whether v is in Java's serialisation.
func Holds(v value.Value) bool {
	return v.Type == value.Object && !v.IsNull() && v.Info["serializationDataFormat"] == Format
}

// Open returns a serialised value as a JSON document, and any other value as it
// is. The error names the class that cannot be read.
func Open(v value.Value) (value.Value, error) {
	if !Holds(v) {
		return v, nil
	}
	document, err := read(v.String())
	if err != nil {
		return v, fmt.Errorf("the serialised Java object of type %.200s cannot be read: %w", v.Info["objectTypeName"],
			err)
	}
	return document, nil
}

func read(text string) (value.Value, error) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil || !strings.HasPrefix(string(data), header) {
		return value.Value{}, errors.New("it is not a Java object stream in base64")
	}
	s := stream{rest: data[len(header):]}
	root := s.value()
	if s.err != nil {
		return value.Value{}, s.err
	}
	var c converter
	return c.convert(root, 0)
}

type converter struct{ bytes int }

func (c *converter) convert(x any, depth int) (value.Value, error) {
	o, isObject := x.(*object)
	switch {
	case depth > maxDepth:
		return value.Value{}, errTooDeep
	case c.bytes > maxBytes:
		return value.Value{}, fmt.Errorf("it is larger than the limit of %d MiB", maxBytes>>20)
	case !isObject:
		return c.scalar(x)
	}
	c.bytes += 2
	name := strings.TrimPrefix(o.class.name, "java.util.")
	tag, _ := o.fields["tag"].(int32)
	switch {
	case isOneOf(name, "ArrayList LinkedList ArrayDeque HashSet LinkedHashSet concurrent.CopyOnWriteArrayList"),
		strings.HasPrefix(name, "["), name == "CollSer" && tag&0xff != 3,
		isOneOf(name, "Collections$EmptyList Collections$EmptySet"):
		return c.list(o.items, depth)
	case name == "TreeSet" && len(o.items) > 0:
		return c.list(o.items[1:], depth) // after its comparator
	case isOneOf(name, "Collections$SingletonList Collections$SingletonSet"):
		return c.list([]any{o.fields["element"]}, depth)
	case isOneOf(name, "Vector Stack"):
		room, _ := o.fields["elementData"].(*object)
		if count, _ := o.fields["elementCount"].(int32); room != nil && uint(count) <= uint(len(room.items)) {
			return c.list(room.items[:count], depth)
		}
	case isOneOf(name, "HashMap LinkedHashMap TreeMap Hashtable Properties CollSer Collections$EmptyMap"):
		return c.members(o.items, depth)
	case name == "concurrent.ConcurrentHashMap" && len(o.items) >= 2:
		return c.members(o.items[:len(o.items)-2], depth) // two nulls end it
	case name == "Collections$SingletonMap":
		return c.members([]any{o.fields["k"], o.fields["v"]}, depth)
	case name == "Arrays$ArrayList":
		return c.convert(o.fields["a"], depth+1)
	case strings.HasPrefix(name, "Collections$") && o.fields["m"] != nil:
		return c.convert(o.fields["m"], depth+1)
	case strings.HasPrefix(name, "Collections$") && o.fields["c"] != nil:
		return c.convert(o.fields["c"], depth+1)
	case isOneOf(strings.TrimPrefix(name, "java.lang."), "Boolean Byte Character Short Integer Long Float Double"):
		return c.convert(o.fields["value"], depth+1)
	case isOneOf(name, "Date java.sql.Date") && len(o.block) == 8:
		return c.scalar(time.UnixMilli(int64(binary.BigEndian.Uint64(o.block))))
	case name == "UUID":
		high, _ := o.fields["mostSigBits"].(int64)
		low, _ := o.fields["leastSigBits"].(int64)
		hex := fmt.Sprintf("%016x%016x", uint64(high), uint64(low))
		return c.scalar(strings.Join([]string{hex[:8], hex[8:12], hex[12:16], hex[16:20], hex[20:]}, "-"))
	case scalaName(o) == seqWrapper:
		if items, ok := scalaItems(o); ok {
			return c.list(items, depth)
		}
	case scalaName(o) == mapWrapper:
		if entries, ok := scalaEntries(o); ok {
			return c.members(entries, depth)
		}
	case name == "java.math.BigInteger":
		return c.decimal(o, 0)
	case name == "java.math.BigDecimal":
		scale, _ := o.fields["scale"].(int32)
		if digits, ok := o.fields["intVal"].(*object); ok {
			return c.decimal(digits, scale)
		}
	}
	return value.Value{}, fmt.Errorf("the class %.200s is none of the JDK's collections or plain values; "+
		"send the variable as JSON", o.class.name)
}

func isOneOf(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

func (c *converter) scalar(x any) (v value.Value, err error) {
	if at, isDate := x.(time.Time); isDate {
		v = value.Time(at)
	} else {
		v, err = value.Of(x)
	}
	switch x.(type) {
	case int64:
		v.Type = value.Long
	case float64:
		v.Type = value.Double
	case *class:
		err = errors.New("it has a class where a value belongs")
	}
	c.bytes += len(v.JSON)
	return v, err
}

func (c *converter) decimal(integer *object, scale int32) (value.Value, error) {
	var magnitude []byte
	if digits, ok := integer.fields["magnitude"].(*object); ok {
		for _, digit := range digits.items {
			b, _ := digit.(int16)
			magnitude = append(magnitude, byte(b))
		}
	}
	if len(magnitude) > 1000 || scale < -1000 || scale > 1000 {
		return value.Value{}, errors.New("it has a number of more than 1,000 digits")
	}
	n := apd.Decimal{Negative: integer.fields["signum"] == int32(-1), Exponent: -scale}
	n.Coeff.SetMathBigInt(new(big.Int).SetBytes(magnitude))
	text := n.Text('f')
	c.bytes += len(text)
	return value.Raw([]byte(text)), nil
}

func (c *converter) list(elements []any, depth int) (value.Value, error) {
	items := make([]value.Value, len(elements))
	for i, element := range elements {
		var err error
		if items[i], err = c.convert(element, depth+1); err != nil {
			return value.Value{}, err
		}
	}
	list := value.List(items)
	differs := func(item value.Value) bool { return item.Type != items[0].Type }
	if len(items) > 0 && items[0].Type != "" && !slices.ContainsFunc(items, differs) {
		list.Info = map[string]string{value.ItemType: string(items[0].Type)}
	}
	return list, nil
}

// members reads keys and values in turn, and keeps their order.
func (c *converter) members(entries []any, depth int) (value.Value, error) {
	data := []byte{'{'}
	for i, entry := range entries[:len(entries)&^1] {
		v, err := c.convert(entry, depth+1)
		switch {
		case err != nil:
			return value.Value{}, err
		case i%2 == 1:
			data = append(append(data, ':'), v.Bytes()...)
		case i > 0:
			data = append(append(data, ','), value.Text(v.String()).JSON...)
		default:
			data = append(data, value.Text(v.String()).JSON...)
		}
	}
	return value.Raw(append(data, '}')), nil
}
