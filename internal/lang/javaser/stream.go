package javaser

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf16"
)

// The marks and flags of the Java Object Serialization Specification, chapter 6.
const (
	header      = "\xac\xed\x00\x05"
	firstHandle = 0x7e0000

	markNull       = 0x70
	markReference  = 0x71
	markClass      = 0x72
	markObject     = 0x73
	markString     = 0x74
	markArray      = 0x75
	markClassValue = 0x76
	markBlock      = 0x77
	markEnd        = 0x78
	markLongBlock  = 0x7a
	markLongString = 0x7c
	markEnum       = 0x7e

	writesMore     = 0x01
	externalizable = 0x04
)

type class struct {
	name   string
	flags  byte
	fields []field
	super  *class
}

type field struct {
	code byte
	name string
}

// object is an instance or an array, as it stands in the stream.
type object struct {
	class  *class
	fields map[string]any
	// items and block are what its writeObject methods added, or an array's elements.
	items []any
	block []byte
}

// stream reads values: nil, bool, int16, int32, int64, float32, float64, string or *object.
// After a fault it reads zeros.
type stream struct {
	rest    []byte
	handles []any
	depth   int
	err     error
}

func (s *stream) fail(err error) {
	if s.err == nil {
		s.err, s.rest = err, nil
	}
}

func (s *stream) take(n uint64) []byte {
	if n > uint64(len(s.rest)) {
		s.fail(errors.New("it is cut short"))
		return nil
	}
	head := s.rest[:n]
	s.rest = s.rest[n:]
	return head
}

func (s *stream) number(size uint64) uint64 {
	var padded [8]byte
	copy(padded[8-size:], s.take(size))
	return binary.BigEndian.Uint64(padded[:])
}

// text reads Java's modified UTF-8, which encodes each UTF-16 unit by itself.
func (s *stream) text(lengthSize uint64) string {
	var units []uint16
	for _, b := range s.take(s.number(lengthSize)) {
		switch {
		case b < 0x80:
			units = append(units, uint16(b))
		case b >= 0xe0:
			units = append(units, uint16(b&0x0f))
		case b >= 0xc0:
			units = append(units, uint16(b&0x1f))
		case len(units) > 0:
			units[len(units)-1] = units[len(units)-1]<<6 | uint16(b&0x3f)
		}
	}
	return string(utf16.Decode(units))
}

func (s *stream) remember(x any) any {
	s.handles = append(s.handles, x)
	return x
}

func (s *stream) value() any { return s.valueAfter(s.number(1)) }

func (s *stream) valueAfter(mark uint64) any {
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > maxDepth {
		s.fail(errTooDeep)
		return nil
	}
	switch mark {
	case markNull:
	case markReference:
		if i := s.number(4) - firstHandle; i < uint64(len(s.handles)) {
			return s.handles[i]
		}
		s.fail(errors.New("it refers to an object that it does not hold"))
	case markString:
		return s.remember(s.text(2))
	case markLongString:
		return s.remember(s.text(8))
	case markClass:
		return s.classDescription()
	case markClassValue:
		return s.remember(s.class())
	case markEnum:
		s.class()
		s.remember(nil)
		handle := len(s.handles) - 1
		name := s.value()
		s.handles[handle] = name
		return name
	case markArray:
		return s.array()
	case markObject:
		o := &object{class: s.class(), fields: map[string]any{}}
		s.remember(o)
		s.fill(o, o.class)
		return o
	default:
		s.fail(fmt.Errorf("it has the unexpected mark %#x", mark))
	}
	return nil
}

func (s *stream) class() *class {
	c, ok := s.value().(*class)
	if !ok {
		s.fail(errors.New("it has an object with no class"))
		return &class{}
	}
	return c
}

func (s *stream) classDescription() *class {
	c := &class{name: s.text(2)}
	s.take(8) // serialVersionUID
	s.remember(nil)
	handle := len(s.handles) - 1
	c.flags = byte(s.number(1))
	for n := s.number(2); n > 0 && s.err == nil; n-- {
		f := field{byte(s.number(1)), s.text(2)}
		if f.code == 'L' || f.code == '[' {
			s.value() // the name of its class
		}
		c.fields = append(c.fields, f)
	}
	s.annotation(&object{})
	c.super, _ = s.value().(*class)
	ancestors := 0
	for above := c.super; above != nil && ancestors <= maxDepth; above = above.super {
		ancestors++
	}
	if ancestors > maxDepth {
		s.fail(errTooDeep)
	}
	s.handles[handle] = c // only now, so that no class can be its own ancestor
	return c
}

// fill reads the data of c's ancestors and then its own.
func (s *stream) fill(o *object, c *class) {
	if c.flags&externalizable != 0 {
		s.annotation(o)
		return
	}
	if c.super != nil {
		s.fill(o, c.super)
	}
	for i := 0; i < len(c.fields) && s.err == nil; i++ {
		o.fields[c.fields[i].name] = s.typed(c.fields[i].code)
	}
	if c.flags&writesMore != 0 {
		s.annotation(o)
	}
}

func (s *stream) annotation(o *object) {
	for s.err == nil {
		switch mark := s.number(1); mark {
		case markEnd:
			return
		case markBlock:
			o.block = append(o.block, s.take(s.number(1))...)
		case markLongBlock:
			o.block = append(o.block, s.take(s.number(4))...)
		default:
			o.items = append(o.items, s.valueAfter(mark))
		}
	}
}

func (s *stream) array() *object {
	o := &object{class: s.class()}
	s.remember(o)
	if len(o.class.name) < 2 {
		s.fail(errors.New("it has an array with no type"))
	}
	for n := s.number(4); n > 0 && s.err == nil; n-- {
		o.items = append(o.items, s.typed(o.class.name[1]))
	}
	return o
}

func (s *stream) typed(code byte) any {
	switch code {
	case 'Z':
		return s.number(1) != 0
	case 'B':
		return int16(int8(s.number(1)))
	case 'C':
		return string(rune(s.number(2)))
	case 'S':
		return int16(s.number(2))
	case 'I':
		return int32(s.number(4))
	case 'J':
		return int64(s.number(8))
	case 'F':
		return math.Float32frombits(uint32(s.number(4)))
	case 'D':
		return math.Float64frombits(s.number(8))
	}
	return s.value()
}
