package java

import (
	"encoding/json"
	"slices"
	"strings"
)

// Node is a Spin JSON node. Nodes of one document share its lists and maps.
type Node struct{ root any }

// Plain returns the document as lists, maps and plain values.
func (n *Node) Plain() any { return n.root }

// spin is S(), JSON() and XML(). Without a format, the text decides.
func (s *Session) spin(x any, format string) any {
	switch x := x.(type) {
	case nil:
		Failf("Spin cannot read null")
	case *Node, Element:
		return x
	case string:
		s.Reserve(len(x))
		if strings.Contains(format, "xml") || format == "" && strings.HasPrefix(strings.TrimSpace(x), "<") {
			return s.parseXML(x)
		}
		if err := json.Unmarshal([]byte(x), new(json.RawMessage)); err != nil {
			Failf("%.40q is not JSON: %w", x, err)
		}
		return &Node{s.parseJSON([]byte(x))}
	}
	return &Node{s.snapshot(x)}
}

// snapshot returns a copy of x that holds only what JSON can.
func (s *Session) snapshot(x any) any { return s.parseJSON(s.appendJSON(nil, x, 0)) }

func is[T any](x any) bool {
	_, ok := x.(T)
	return ok
}

func isNumber(x any) bool { return IsWhole(x) || IsFloating(x) }
func isScalar(x any) bool { return !is[*List](x) && !is[*Map](x) }

// expect returns x if it passes the test.
func (c call) expect(x any, test func(any) bool, want string) any {
	if !test(x) {
		Failf("%s() needs a JSON %s, but the node holds %s", c.name, want, TypeName(x))
	}
	return x
}

func (c call) array(x any) *List { return c.expect(x, is[*List], "array").(*List) }
func (c call) object(x any) *Map { return c.expect(x, is[*Map], "object").(*Map) }

func (c call) elements(x any) *List {
	list := c.copyOf(c.array(x).Items)
	for i, item := range list.Items {
		list.Items[i] = &Node{item}
	}
	return list
}

// place returns the first argument as an index up to last; a negative one counts from the end.
func (c call) place(l *List, last int) int {
	if i := c.int(0); i < 0 {
		c.args = []any{int64(len(l.Items) + i)}
	}
	return c.index(0, last)
}

// find returns the index of the first argument, which must be in the array.
func (c call) find(n *Node) int {
	i := c.indexOf(c.array(n.root), c.snapshot(c.args[0]))
	if i < 0 {
		Failf("%s(): the JSON array does not hold %.40s", c.name, c.text(0))
	}
	return i
}

// findLast is find from the end.
func (c call) findLast(n *Node) int {
	items, first := c.array(n.root).Items, c.find(n)
	last := len(items) - 1
	for !c.Equals(items[last], items[first]) {
		last--
	}
	return last
}

func (c call) splice(n *Node, from, to int, items ...any) *Node {
	c.Splice(c.array(n.root), from, to, c.snapshot(listOf(items)).(*List).Items...)
	return n
}

var nodeMethods = methods[*Node]{
	"isObject/0":    func(_ call, n *Node) any { return is[*Map](n.root) },
	"isArray/0":     func(_ call, n *Node) any { return is[*List](n.root) },
	"isString/0":    func(_ call, n *Node) any { return is[string](n.root) },
	"isBoolean/0":   func(_ call, n *Node) any { return is[bool](n.root) },
	"isNumber/0":    func(_ call, n *Node) any { return isNumber(n.root) },
	"isNull/0":      func(_ call, n *Node) any { return n.root == nil },
	"isValue/0":     func(_ call, n *Node) any { return isScalar(n.root) },
	"value/0":       func(c call, n *Node) any { return c.expect(n.root, isScalar, "string, number, boolean or null") },
	"stringValue/0": func(c call, n *Node) any { return c.expect(n.root, is[string], "string") },
	"numberValue/0": func(c call, n *Node) any { return c.expect(n.root, isNumber, "number") },
	"boolValue/0":   func(c call, n *Node) any { return c.expect(n.root, is[bool], "boolean") },
	"elements/0":    func(c call, n *Node) any { return c.elements(n.root) },
	"fieldNames/0":  func(c call, n *Node) any { return listOf(c.object(n.root).keys) },
	"mapTo/1":       func(c call, n *Node) any { return c.snapshot(n) },
	"jsonPath/1":    func(c call, n *Node) any { return query{n, c.text(0)} },
	"contains/1":    func(c call, n *Node) any { return c.indexOf(c.array(n.root), c.snapshot(c.args[0])) >= 0 },
	"indexOf/1":     func(c call, n *Node) any { return int32(c.find(n)) },
	"lastIndexOf/1": func(c call, n *Node) any { return int32(c.findLast(n)) },
	"removeLast/1":  func(c call, n *Node) any { return c.splice(n, c.findLast(n), c.findLast(n)+1) },

	"getDataFormatName/0": func(call, *Node) any { return "application/json" },
	"hasProp/1": func(c call, n *Node) any {
		m, ok := n.root.(*Map)
		return ok && m.Has(c.text(0))
	},
	"prop/1": func(c call, n *Node) any {
		m := c.object(n.root)
		if !m.Has(c.text(0)) {
			Failf("the JSON object has no property %.40q; test for it with hasProp()", c.text(0))
		}
		return &Node{m.Get(c.text(0))}
	},
	"prop/2": func(c call, n *Node) any {
		c.Put(c.object(n.root), c.text(0), c.snapshot(c.args[1]))
		return n
	},
	"deleteProp/1": func(c call, n *Node) any {
		names := c.args
		if list, ok := names[0].(*List); ok {
			names = slices.Clone(list.Items)
		}
		for _, name := range names {
			c.Delete(c.object(n.root), c.Text(name))
		}
		return n
	},
	"append/1": func(c call, n *Node) any {
		size := len(c.array(n.root).Items)
		return c.splice(n, size, size, c.args[0])
	},
	"insertAt/2": func(c call, n *Node) any {
		i := c.place(c.array(n.root), len(c.array(n.root).Items))
		return c.splice(n, i, i, c.args[1])
	},
	"insertBefore/2": func(c call, n *Node) any { return c.splice(n, c.find(n), c.find(n), c.args[1]) },
	"insertAfter/2":  func(c call, n *Node) any { return c.splice(n, c.find(n)+1, c.find(n)+1, c.args[1]) },
	"remove/1":       func(c call, n *Node) any { return c.splice(n, c.find(n), c.find(n)+1) },
	"removeAt/1": func(c call, n *Node) any {
		i := c.place(c.array(n.root), len(c.array(n.root).Items)-1)
		return c.splice(n, i, i+1)
	},
}

// query is a JsonPath that has yet to be asked for its result.
type query struct {
	node *Node
	path string
}

var queryMethods = methods[query]{
	"element/0":     func(c call, q query) any { return &Node{c.jsonPath(q)} },
	"elementList/0": func(c call, q query) any { return c.elements(c.jsonPath(q)) },
	"stringValue/0": func(c call, q query) any { return c.expect(c.jsonPath(q), is[string], "string") },
	"numberValue/0": func(c call, q query) any { return c.expect(c.jsonPath(q), isNumber, "number") },
	"boolValue/0":   func(c call, q query) any { return c.expect(c.jsonPath(q), is[bool], "boolean") },
}
