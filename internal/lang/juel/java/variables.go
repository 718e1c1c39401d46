package java

import (
	"cmp"
	"maps"
	"slices"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// scope is the variables that an execution sees, or only its local ones.
type scope struct {
	Execution
	local bool
}

// reading is a list, map or document that was read from a variable. It is
// decoded once, so that changes to it are seen, and stored if it has changed.
type reading struct {
	in     scope
	object any
}

func (s *Session) stored(in scope, name string) (value.Value, bool) {
	switch {
	case in.local:
		return s.of(in.Execution).GetLocal(name)
	case in.other != nil:
		return in.other.Get(name)
	}
	return s.Env.Get(name)
}

// holder identifies the variable that a name stands for, however it is reached.
func (s *Session) holder(in scope, name string) int64 {
	if _, running := s.Env.(expr.Execution); !running {
		return 0
	}
	return s.of(in.Execution).Holder(name, in.local)
}

func (s *Session) variable(in scope, name string) (any, bool) {
	if len(s.read) > 0 {
		if r, ok := s.read[variableKey{name, s.holder(in, name)}]; ok {
			return r.object, true
		}
	}
	v, ok := s.stored(in, name)
	if !ok {
		return nil, false
	}
	x := s.Decode(v)
	s.remember(in, name, x)
	return x, true
}

type variableKey struct {
	name   string
	holder int64
}

func (s *Session) remember(in scope, name string, x any) {
	switch x.(type) {
	case *List, *Map, *Node, Element:
		if s.read == nil {
			s.read = map[variableKey]reading{}
		}
		s.read[variableKey{name, s.holder(in, name)}] = reading{in, x}
	}
}

func (s *Session) forget(in scope, name string) {
	delete(s.read, variableKey{name, s.holder(in, name)})
}

func (s *Session) setVariable(in scope, name string, x any) {
	v := s.Encode(x)
	must(value.Check(name, v))
	must(s.of(in.Execution).Set(name, v, in.local))
	s.forget(in, name)
	s.remember(in, name, x)
}

func (s *Session) storeChanged() {
	if _, running := s.Env.(expr.Execution); !s.mutated || !running {
		return
	}
	// In a fixed order, so that steps repeat.
	for _, key := range slices.SortedFunc(maps.Keys(s.read), func(a, b variableKey) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.holder, b.holder))
	}) {
		r := s.read[key]
		old, ok := s.stored(r.in, key.name)
		if !ok || s.holder(r.in, key.name) != key.holder {
			continue
		}
		if v := s.Encode(r.object); !v.Equal(s.Encode(s.Decode(old))) {
			v.Transient = old.Transient
			must(s.of(r.in.Execution).Set(key.name, v, r.in.local))
		}
	}
}
