package feel

import (
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

func defineNumbers() {
	for signature, mode := range map[string]apd.Rounder{
		"decimal(n:n, scale:n)":          apd.RoundHalfEven,
		"floor(n:n, scale:n?)":           apd.RoundFloor,
		"ceiling(n:n, scale:n?)":         apd.RoundCeiling,
		"round up(n:n, scale:n?)":        apd.RoundUp,
		"round down(n:n, scale:n?)":      apd.RoundDown,
		"round half up(n:n, scale:n?)":   apd.RoundHalfUp,
		"round half down(n:n, scale:n?)": apd.RoundHalfDown,
	} {
		define(signature, func(ev *Eval, a []Value) Value { return ev.round(a[0], a[1], mode) })
	}
	define("decimal(n:n, scale:n, mode:s)", func(ev *Eval, a []Value) Value {
		switch mode := apd.Rounder(strings.ToLower(a[2].(string))); mode {
		case apd.RoundUp, apd.RoundDown, apd.RoundCeiling, apd.RoundFloor, apd.RoundHalfUp, apd.RoundHalfDown,
			apd.RoundHalfEven:
			return ev.round(a[0], a[1], mode)
		}
		return ev.orNull(nil, false, a[2], `a rounding mode such as "HALF_UP"`)
	})
	define("abs(n:v)", abs)
	define("abs(number:v)", func(ev *Eval, a []Value) Value {
		if ev.Mode == Standard {
			return ev.Warn(`the parameter of abs is named "n"`)
		}
		return abs(ev, a)
	})
	define("modulo(dividend:n, divisor:n)", func(ev *Eval, a []Value) Value {
		return ev.modulo(a[0].(Number), a[1].(Number))
	})
	define("odd(number:n)", func(ev *Eval, a []Value) Value {
		return ev.Equal(ev.modulo(a[0].(Number), Int(2)), Int(1))
	})
	define("even(number:n)", func(ev *Eval, a []Value) Value {
		return ev.Equal(ev.modulo(a[0].(Number), Int(2)), Int(0))
	})
	define("sqrt(number:n)", func(ev *Eval, a []Value) Value { return ev.sqrt(a[0].(Number)) })
	define("log(number:n)", func(ev *Eval, a []Value) Value {
		ev.Step(transcendentalSteps)
		return ev.approximate(func(c *apd.Context, d Number) (apd.Condition, error) {
			return c.Ln(d, significant(a[0].(Number)))
		})
	})
	define("exp(number:n)", func(ev *Eval, a []Value) Value {
		const largest = 14150 // ln(10**6145)
		size := truncate(a[0])
		if size > largest {
			ev.numberTooLarge()
		} else if size < -largest {
			return Int(0)
		}
		ev.Step(transcendentalSteps + 10*max(size, -size))
		return ev.approximate(func(c *apd.Context, d Number) (apd.Condition, error) {
			return c.Exp(d, significant(a[0].(Number)))
		})
	})
	define("random number()", func(ev *Eval, _ []Value) Value { return apd.New(int64(ev.Env.Random()%1e16), -16) })
}

func (ev *Eval) round(n, places Value, mode apd.Rounder) Value {
	scale := 0
	if places != nil {
		scale = truncate(places)
	}
	if scale < -6111 || scale > -minExponent {
		return ev.Warn("a scale must be between -6111 and %d", -minExponent)
	}
	return padTo(roundTo(n.(Number), scale, mode), scale)
}

func abs(ev *Eval, a []Value) Value {
	opposite := ev.negate(a[0])
	if order, ok := ev.Compare(a[0], opposite); ok && order >= 0 {
		return a[0]
	}
	return opposite
}

func (ev *Eval) sqrt(x Number) Value {
	ev.Step(30)
	return ev.approximate(func(c *apd.Context, d Number) (apd.Condition, error) { return c.Sqrt(d, significant(x)) })
}

func defineAggregates() {
	for name, decisive := range map[string]bool{"all": false, "and": false, "any": true, "or": true} {
		define(name+"(list:L)", func(ev *Eval, a []Value) Value {
			list := ev.items(a[0])
			return junction(decisive, len(list), func(i int) Value { return list[i] })
		})
	}
	define("min(list:L)", func(ev *Eval, a []Value) Value { return ev.Extreme(a[0].(List), -1) })
	define("max(list:L)", func(ev *Eval, a []Value) Value { return ev.Extreme(a[0].(List), +1) })
	numeric := func(name string, least int, f func(*Eval, List) Value) {
		define(name+"(list:L)", func(ev *Eval, a []Value) Value {
			list := ev.items(a[0])
			if len(list) < least || slices.ContainsFunc(list, func(v Value) bool { return KindOf(v) != KindNumber }) {
				return ev.Warn("%s takes only numbers, and at least %d", name, least)
			}
			return f(ev, list)
		})
	}
	numeric("sum", 1, func(ev *Eval, list List) Value { return ev.Fold('+', list) })
	numeric("product", 1, func(ev *Eval, list List) Value { return ev.Fold('*', list) })
	numeric("mean", 1, (*Eval).mean)
	numeric("median", 1, func(ev *Eval, list List) Value {
		return ev.mean(sortList(ev, []Value{list, nil}).(List)[(len(list)-1)/2 : len(list)/2+1])
	})
	numeric("mode", 0, func(ev *Eval, list List) Value {
		return sortList(ev, []Value{ev.frequent(list, slices.Max), nil})
	})
	numeric("stddev", 2, func(ev *Eval, list List) Value {
		mean, squares := ev.mean(list), make(List, len(list))
		for i, x := range list {
			deviation := ev.Arithmetic('-', x, mean)
			squares[i] = ev.Arithmetic('*', deviation, deviation)
		}
		return ev.sqrt(ev.Arithmetic('/', ev.Fold('+', squares), Int(len(list)-1)).(Number))
	})
}

// Fold applies an arithmetic operator across a list that is not empty.
func (ev *Eval) Fold(op byte, list List) Value {
	result := list[0]
	for _, item := range list[1:] {
		result = ev.Arithmetic(op, result, item)
	}
	return result
}

func (ev *Eval) mean(list List) Value { return ev.Arithmetic('/', ev.Fold('+', list), Int(len(list))) }

// Extreme returns the least item if sign is -1, and the greatest if it is +1.
func (ev *Eval) Extreme(list List, sign int) Value {
	if len(list) == 0 {
		return nil
	}
	best := list[0]
	for _, item := range ev.items(list) {
		order, ok := ev.Compare(item, best)
		if !ok {
			return ev.Warn("cannot compare %s with %s", KindOf(item), KindOf(best))
		}
		if order == sign {
			best = item
		}
	}
	return best
}
