package feel

import "slices"

// items returns a list argument, and pays for going through it.
func (ev *Eval) items(v Value) List {
	list := v.(List)
	ev.Step(len(list))
	return list
}

func defineLists() {
	define("count(list:l)", func(_ *Eval, a []Value) Value { return Int(len(a[0].(List))) })
	define("is empty(list:l)", func(_ *Eval, a []Value) Value { return len(a[0].(List)) == 0 })
	define("list contains(list:l, element:a)", func(ev *Eval, a []Value) Value {
		return slices.ContainsFunc(a[0].(List), func(item Value) bool {
			ev.Step(1)
			return ev.Equal(item, a[1])
		})
	})
	define("index of(list:l, match:a)", func(ev *Eval, a []Value) Value {
		found := List{}
		for i, item := range ev.items(a[0]) {
			if ev.Equal(item, a[1]) {
				found = append(found, Int(i+1))
			}
		}
		return found
	})
	define("append(list:l, item|items:a*)", func(ev *Eval, a []Value) Value { return ev.concatenate(a) })
	define("concatenate(list|lists:a*)", func(ev *Eval, a []Value) Value { return ev.concatenate(a[0].(List)) })
	define("union(list|lists:a*)", func(ev *Eval, a []Value) Value {
		all, ok := ev.concatenate(a[0].(List)).(List)
		if !ok {
			return nil
		}
		distinct, _ := ev.tally(all)
		return distinct
	})
	define("distinct values(list:l)", func(ev *Eval, a []Value) Value {
		distinct, _ := ev.tally(a[0].(List))
		return distinct
	})
	define("duplicate values(list:l)", func(ev *Eval, a []Value) Value {
		return ev.frequent(a[0].(List), func([]int) int { return 2 })
	})
	define("reverse(list:l)", func(ev *Eval, a []Value) Value {
		list := slices.Clone(ev.items(a[0]))
		slices.Reverse(list)
		return list
	})
	define("flatten(list:l)", func(ev *Eval, a []Value) Value { return ev.flatten(List{}, a[0].(List)) })
	define("sort(list:l, precedes:f?)", sortList)
	define("partition(list:l, size:n)", func(ev *Eval, a []Value) Value {
		size := truncate(a[1])
		if size < 1 {
			return ev.Warn("the size of a partition must be at least 1")
		}
		parts := List{}
		for part := range slices.Chunk(ev.items(a[0]), size) {
			parts = append(parts, part)
		}
		return parts
	})
	definePositional()
}

// definePositional adds the functions that take a list and a position in it.
func definePositional() {
	at := func(signature string, f func(list List, i int, a []Value) Value) {
		define(signature, func(ev *Eval, a []Value) Value {
			list := ev.items(a[0])
			i, ok := position(a[1], len(list))
			// Camunda lets a position lie past the end.
			if !ok && ev.Mode == Camunda && i >= len(list) {
				i, ok = len(list), true
			}
			if !ok {
				return ev.Warn("a list of %d items has no position %d", len(list), truncate(a[1]))
			}
			return f(list, i, a)
		})
	}
	at("sublist(list:l, start position:n, length:n~)", func(list List, i int, a []Value) Value {
		if list = list[i:]; a[2] == nil {
			return list
		}
		if length := truncate(a[2]); length >= 0 {
			return list[:min(length, len(list))]
		}
		return nil
	})
	at("insert before(list:l, position:n, newItem:a)", func(list List, i int, a []Value) Value {
		return slices.Concat(list[:i], List{a[2]}, list[i:])
	})
	at("remove(list:l, position:n)", func(list List, i int, _ []Value) Value {
		return slices.Concat(list[:i], list[min(i+1, len(list)):])
	})
	at("list replace(list:l, position:n, newItem:a)", func(list List, i int, a []Value) Value {
		if i == len(list) {
			return nil
		}
		return slices.Concat(list[:i], List{a[2]}, list[i+1:])
	})
	define("list replace(list:l, match:f, newItem:a)", func(ev *Eval, a []Value) Value {
		list := slices.Clone(ev.items(a[0]))
		for i, item := range list {
			match, ok := ev.Call(a[1], nil, []Value{item, a[2]}).(bool)
			if !ok {
				return ev.Warn("the match function must give a boolean")
			}
			if match {
				list[i] = a[2]
			}
		}
		return list
	})
}

// concatenate takes an argument that is no list as a list of one item.
func (ev *Eval) concatenate(lists []Value) Value {
	all := List{}
	for _, v := range lists {
		switch v := v.(type) {
		case List:
			all = append(all, ev.items(v)...)
		case nil:
			if ev.Mode == Standard {
				return ev.Warn("cannot concatenate null")
			}
			all = append(all, nil)
		default:
			all = append(all, v)
		}
	}
	return all
}

func (ev *Eval) flatten(flat, list List) List {
	ev.Enter()
	defer ev.Leave()
	for _, item := range ev.items(list) {
		if inner, ok := item.(List); ok {
			flat = ev.flatten(flat, inner)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

// frequent returns, once each, the items that occur at least so many times.
func (ev *Eval) frequent(list List, threshold func(counts []int) int) List {
	distinct, counts := ev.tally(list)
	found := List{}
	if len(counts) == 0 {
		return found
	}
	least := threshold(counts)
	for i, item := range distinct {
		if counts[i] >= least {
			found = append(found, item)
		}
	}
	return found
}

func sortList(ev *Eval, a []Value) Value {
	valid := true
	sorted := mergeSort(slices.Clone(ev.items(a[0])), func(x, y Value) bool {
		ev.Step(1)
		var result Value
		if a[1] == nil {
			result = ev.relate("<", x, y)
		} else {
			result = ev.Call(a[1], nil, []Value{x, y})
		}
		valid = valid && KindOf(result) == KindBoolean
		return result == true
	})
	if !valid {
		return ev.Warn("sort cannot order these items")
	}
	return sorted
}

// mergeSort is stable and asks only "does x precede y", about n log n times:
// far fewer calls of a FEEL function than the standard library's stable sort.
func mergeSort(list List, precedes func(x, y Value) bool) List {
	if len(list) < 2 {
		return list
	}
	left := mergeSort(slices.Clone(list[:len(list)/2]), precedes)
	right := mergeSort(list[len(list)/2:], precedes)
	for i := 0; len(left) > 0; i++ {
		if len(right) > 0 && precedes(right[0], left[0]) {
			list[i], right = right[0], right[1:]
		} else {
			list[i], left = left[0], left[1:]
		}
	}
	return list
}
