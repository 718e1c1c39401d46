package java

import "slices"

// MaxItems is the limit on the items of a list that an evaluation builds.
const MaxItems = 1_000_000

// List is a java.util.List.
type List struct {
	Items []any
	info  map[string]string // of the Object variable that it came from
}

func listOf[T any](items []T) *List {
	list := &List{Items: make([]any, len(items))}
	for i, item := range items {
		list.Items[i] = item
	}
	return list
}

// Splice replaces the items from one index up to another.
func (s *Session) Splice(l *List, from, to int, items ...any) {
	if len(items) > to-from && len(l.Items)-(to-from)+len(items) > MaxItems {
		Failf("a list grows beyond the limit of %d items", MaxItems)
	}
	if len(items) != to-from {
		s.Spend((len(l.Items) - to) / bytesPerStep)
	}
	s.Spend(len(items))
	s.mutated = true
	l.Items = slices.Replace(l.Items, from, to, items...)
}

// Items returns the items of x, which must be a list or a Spin array.
func Items(x any) []any {
	if node, ok := x.(*Node); ok {
		x = node.root
	}
	list, ok := x.(*List)
	if !ok {
		Failf("%s is not a List", TypeName(x))
	}
	return list.Items
}

func (s *Session) indexOf(l *List, x any) int {
	return slices.IndexFunc(l.Items, func(item any) bool { return s.Equals(item, x) })
}

func (s *Session) copyOf(items []any) *List {
	s.Spend(len(items))
	return listOf(items)
}

func (c call) removeAt(l *List, i int) any {
	old := l.Items[i]
	c.Splice(l, i, i+1)
	return old
}

// filter keeps the items that the argument has, or those that it lacks.
func (c call) filter(l *List, keep bool) any {
	other, size := listOf(Items(c.args[0])), len(l.Items)
	c.Splice(l, 0, size,
		slices.DeleteFunc(slices.Clone(l.Items), func(x any) bool { return c.indexOf(other, x) >= 0 != keep })...)
	return len(l.Items) != size
}

func end(l *List, i int) any {
	if len(l.Items) == 0 {
		Failf("the list is empty")
	}
	return l.Items[i]
}

var listMethods = methods[*List]{
	"size/0":      func(_ call, l *List) any { return int32(len(l.Items)) },
	"isEmpty/0":   func(_ call, l *List) any { return len(l.Items) == 0 },
	"get/1":       func(c call, l *List) any { return l.Items[c.index(0, len(l.Items)-1)] },
	"getFirst/0":  func(_ call, l *List) any { return end(l, 0) },
	"getLast/0":   func(_ call, l *List) any { return end(l, len(l.Items)-1) },
	"contains/1":  func(c call, l *List) any { return c.indexOf(l, c.args[0]) >= 0 },
	"indexOf/1":   func(c call, l *List) any { return int32(c.indexOf(l, c.args[0])) },
	"toArray/0":   func(c call, l *List) any { return c.copyOf(l.Items) },
	"iterator/0":  func(c call, l *List) any { return &iterator{c.copyOf(l.Items).Items} },
	"removeAll/1": func(c call, l *List) any { return c.filter(l, false) },
	"retainAll/1": func(c call, l *List) any { return c.filter(l, true) },
	"containsAll/1": func(c call, l *List) any {
		return !slices.ContainsFunc(Items(c.args[0]), func(x any) bool { return c.indexOf(l, x) < 0 })
	},
	"subList/2": func(c call, l *List) any {
		to := c.index(1, len(l.Items))
		return c.copyOf(l.Items[c.index(0, to):to])
	},
	"add/1": func(c call, l *List) any {
		c.Splice(l, len(l.Items), len(l.Items), c.args[0])
		return true
	},
	"add/2": func(c call, l *List) any {
		i := c.index(0, len(l.Items))
		c.Splice(l, i, i, c.args[1])
		return nil
	},
	"addAll/1": func(c call, l *List) any {
		items := Items(c.args[0])
		c.Splice(l, len(l.Items), len(l.Items), items...)
		return len(items) > 0
	},
	"set/2": func(c call, l *List) any {
		i := c.index(0, len(l.Items)-1)
		old := l.Items[i]
		c.Splice(l, i, i+1, c.args[1])
		return old
	},
	"remove/1": func(c call, l *List) any {
		if IsWhole(c.args[0]) {
			return c.removeAt(l, c.index(0, len(l.Items)-1))
		}
		i := c.indexOf(l, c.args[0])
		if i >= 0 {
			c.removeAt(l, i)
		}
		return i >= 0
	},
	"clear/0": func(c call, l *List) any {
		c.Splice(l, 0, len(l.Items))
		return nil
	},
}

type iterator struct{ left []any }

var iteratorMethods = methods[*iterator]{
	"hasNext/0": func(_ call, it *iterator) any { return len(it.left) > 0 },
	"next/0": func(_ call, it *iterator) any {
		x := end(&List{Items: it.left}, 0)
		it.left = it.left[1:]
		return x
	},
}

// Map is a java.util.LinkedHashMap with text for keys. The zero Map is empty.
type Map struct {
	keys   []string
	values []any
	places map[string]int    // in keys; nil while there are few, since a Go map is large
	info   map[string]string // of the Object variable that it came from
}

// fewMembers is the most that a Map finds by searching.
const fewMembers = 16

// mapOf takes keys and values in turn.
func mapOf(members ...any) *Map {
	m := &Map{}
	for member := range slices.Chunk(members, 2) {
		m.Set(member[0].(string), member[1])
	}
	return m
}

// place returns the index of a key, or -1.
func (m *Map) place(key string) int {
	if m.places == nil {
		return slices.Index(m.keys, key)
	}
	if i, ok := m.places[key]; ok {
		return i
	}
	return -1
}

// Keys returns the keys in the order in which they were added.
func (m *Map) Keys() []string { return slices.Clone(m.keys) }

// Len returns the number of members.
func (m *Map) Len() int { return len(m.keys) }

// Get returns a member, or nil.
func (m *Map) Get(key string) any {
	if i := m.place(key); i >= 0 {
		return m.values[i]
	}
	return nil
}

// Has reports whether there is such a member.
func (m *Map) Has(key string) bool { return m.place(key) >= 0 }

// Set adds a member to a map that is being built. [Session.Put] changes one in use.
func (m *Map) Set(key string, x any) {
	if i := m.place(key); i >= 0 {
		m.values[i] = x
		return
	}
	m.keys, m.values = append(m.keys, key), append(m.values, x)
	if m.places == nil && len(m.keys) > fewMembers {
		m.places = map[string]int{}
	}
	for m.places != nil && len(m.places) < len(m.keys) {
		i := len(m.places)
		m.places[m.keys[i]] = i
	}
}

// Put sets a member and returns what it held.
func (s *Session) Put(m *Map, key string, x any) any {
	s.Spend(1)
	s.mutated = true
	old := m.Get(key)
	m.Set(key, x)
	return old
}

// Delete removes a member and returns what it held.
func (s *Session) Delete(m *Map, key string) any {
	s.Spend(1 + len(m.keys)/bytesPerStep)
	s.mutated = true
	i := m.place(key)
	if i < 0 {
		return nil
	}
	old := m.values[i]
	m.keys, m.values = slices.Delete(m.keys, i, i+1), slices.Delete(m.values, i, i+1)
	delete(m.places, key)
	for ; m.places != nil && i < len(m.keys); i++ {
		m.places[m.keys[i]] = i
	}
	return old
}

func asMap(x any) *Map {
	m, ok := x.(*Map)
	if !ok {
		Failf("%s is not a Map", TypeName(x))
	}
	return m
}

func (s *Session) eachMember(m *Map, f func(key string) any) *List {
	s.Spend(len(m.keys))
	list := &List{}
	for _, key := range m.Keys() {
		list.Items = append(list.Items, f(key))
	}
	return list
}

var mapMethods = methods[*Map]{
	"size/0":          func(_ call, m *Map) any { return int32(len(m.keys)) },
	"isEmpty/0":       func(_ call, m *Map) any { return len(m.keys) == 0 },
	"get/1":           func(c call, m *Map) any { return m.Get(c.text(0)) },
	"containsKey/1":   func(c call, m *Map) any { return m.Has(c.text(0)) },
	"containsValue/1": func(c call, m *Map) any { return c.indexOf(c.eachMember(m, m.Get), c.args[0]) >= 0 },
	"put/2":           func(c call, m *Map) any { return c.Put(m, c.text(0), c.args[1]) },
	"remove/1":        func(c call, m *Map) any { return c.Delete(m, c.text(0)) },
	"keySet/0":        func(c call, m *Map) any { return c.eachMember(m, func(key string) any { return key }) },
	"values/0":        func(c call, m *Map) any { return c.eachMember(m, m.Get) },
	"entrySet/0": func(c call, m *Map) any {
		return c.eachMember(m, func(key string) any {
			c.Spend(3)
			return mapOf("key", key, "value", m.Get(key))
		})
	},
	"getOrDefault/2": func(c call, m *Map) any {
		if m.Has(c.text(0)) {
			return m.Get(c.text(0))
		}
		return c.args[1]
	},
	"putIfAbsent/2": func(c call, m *Map) any {
		if old := m.Get(c.text(0)); old != nil {
			return old
		}
		return c.Put(m, c.text(0), c.args[1])
	},
	"putAll/1": func(c call, m *Map) any {
		from := asMap(c.args[0])
		c.eachMember(from, func(key string) any { return c.Put(m, key, from.Get(key)) })
		return nil
	},
	"clear/0": func(c call, m *Map) any {
		c.mutated, m.keys, m.values, m.places = true, nil, nil, nil
		return nil
	},
}
