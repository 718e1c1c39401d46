package feel

import (
	"iter"
	"slices"

	"github.com/potok/potok/internal/lang/expr"
)

// Iterator is one "name in domain" of for, some or every.
type Iterator struct {
	Name   string
	Domain Expr
	end    Expr // in "name in 1..10", where Domain is the start
}

func (p *parser) iteration(word string) node {
	defer p.nest()()
	defer p.unbind(len(p.bindings))
	var iterators []Iterator
	for more := true; more; more = p.accept(",") {
		it := Iterator{Name: p.newName("in")}
		p.expect("in")
		if it.Domain = p.expression().eval; p.accept("..") {
			it.end = p.expression().eval
		}
		iterators = append(iterators, it)
		p.bind(it.Name)
		p.deepen()
	}
	if word != "for" {
		p.expect("satisfies")
		return node{eval: quantifier(word == "some", iterators, p.expression().eval)}
	}
	p.expect("return")
	p.bind("partial")
	uses := p.partialUses
	body := p.expression().eval
	return node{eval: For(iterators, body, p.partialUses > uses)}
}

// For returns a for loop. With partial, the body sees the results so far.
func For(iterators []Iterator, body Expr, partial bool) Expr {
	return func(ev *Eval, s *Scope) Value {
		results := List{}
		valid, _ := ev.iterate(iterators, s, true, func(s *Scope) bool {
			if partial {
				s = s.Bind("partial", slices.Clip(results))
			}
			results = append(results, body(ev, s))
			return true
		})
		if !valid {
			return nil
		}
		return results
	}
}

// quantifier returns "some" if decisive is true, else "every".
func quantifier(decisive bool, iterators []Iterator, body Expr) Expr {
	return func(ev *Eval, s *Scope) Value {
		var result Value = !decisive
		valid, _ := ev.iterate(iterators, s, false, func(s *Scope) bool {
			b, ok := body(ev, s).(bool)
			if !ok {
				result = nil
			} else if b == decisive {
				result = decisive
			}
			return result != decisive
		})
		if !valid {
			return nil
		}
		return result
	}
}

// stepsPerItem is the price of one turn of a loop, beside its body.
const stepsPerItem = 2

// iterate visits every combination until visit returns false. If all will be
// visited, a domain beyond the budget is refused before any work.
func (ev *Eval) iterate(iterators []Iterator, s *Scope, all bool, visit func(*Scope) bool) (valid, more bool) {
	if len(iterators) == 0 {
		return true, visit(s)
	}
	items, count := ev.domain(iterators[0], s)
	if items == nil {
		ev.Warn("%q can run over a list, or a range of whole numbers or dates", iterators[0].Name)
		return false, false
	}
	if all && count > expr.MaxSteps/stepsPerItem {
		ev.outOfSteps()
	}
	for item := range items {
		ev.Step(stepsPerItem)
		if valid, more = ev.iterate(iterators[1:], s.Bind(iterators[0].Name, item), all, visit); !more {
			return valid, false
		}
	}
	return true, true
}

// domain returns nil for what cannot be iterated.
func (ev *Eval) domain(it Iterator, s *Scope) (items iter.Seq[Value], count uint64) {
	v := it.Domain(ev, s)
	if it.end != nil {
		return sequence(&Range{start: v, end: it.end(ev, s), startIncluded: true, endIncluded: true})
	}
	switch v := v.(type) {
	case List:
		return slices.Values(v), uint64(len(v))
	case *Range:
		if order, ok := ev.Compare(v.start, v.end); ok && order <= 0 && v.op == "" {
			return sequence(v)
		}
	}
	return nil, 0
}

// sequence counts up or down through whole numbers or dates.
func sequence(r *Range) (items iter.Seq[Value], count uint64) {
	from, ok1 := WholeNumber(r.start)
	to, ok2 := WholeNumber(r.end)
	item := func(i int64) Value { return Int(i) }
	if KindOf(r.start) == KindDate && KindOf(r.end) == KindDate {
		first := r.start.(Moment)
		to = r.end.(Moment).minus(first).seconds / secondsPerDay
		item = func(i int64) Value { return first.plus(Duration{seconds: i * secondsPerDay}) }
	} else if !ok1 || !ok2 {
		return nil, 0
	}
	step := pick[int64](from <= to, 1, -1)
	return func(yield func(Value) bool) {
		for i := from; ; i += step {
			excluded := i == from && !r.startIncluded || i == to && !r.endIncluded
			if !excluded && !yield(item(i)) || i == to {
				return
			}
		}
	}, uint64((to - from) * step)
}

// filter compiles "base[...]", which selects by position or by condition.
func (p *parser) filter(base Expr) node {
	defer p.unbind(len(p.bindings))
	p.bind("item")
	selector := p.expression().eval
	p.expect("]")
	return node{eval: func(ev *Eval, s *Scope) Value {
		ev.Step(1)
		v := base(ev, s)
		list, ok := v.(List)
		if !ok {
			if v == nil || ev.Mode == Camunda {
				return ev.Warn("cannot filter a %s", KindOf(v))
			}
			list = List{v}
		}
		if len(list) == 0 && KindOf(selector(ev, s.Bind("item", nil))) == KindNumber {
			return nil
		}
		matches := List{}
		for i, item := range list {
			ev.Step(stepsPerItem)
			switch choice := selector(ev, s.WithItem(item)).(type) {
			case bool:
				if choice {
					matches = append(matches, item)
				}
			case Number:
				if i > 0 {
					continue
				}
				if at, ok := position(choice, len(list)); ok {
					return list[at]
				}
				return nil
			}
		}
		return matches
	}}
}

// position turns a position from 1, or from -1 at the end, into an index.
func position(v Value, length int) (index int, ok bool) {
	n := truncate(v)
	index = pick(n < 0, length+n, n-1)
	return index, index >= 0 && index < length
}
