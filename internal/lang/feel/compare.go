package feel

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// align prepares two moments for comparison. A local one does not compare with
// one in a zone.
func align(x, y Moment) (_, _ Moment, ok bool) {
	if x.zone == zoneEngine && y.zone == zoneNone {
		y.t, y.zone = y.Instant(x.t.Location()), zoneEngine
	} else if x.zone == zoneNone && y.zone == zoneEngine {
		x.t, x.zone = x.Instant(y.t.Location()), zoneEngine
	}
	return x, y, x.kind == y.kind && (x.zone == zoneNone) == (y.zone == zoneNone)
}

// instant returns the time by which m is ordered. The standard ignores what is
// finer than a millisecond.
func (ev *Eval) instant(m Moment) time.Time {
	if ev.Mode == Standard {
		return m.t.Add(-time.Duration(m.t.Nanosecond() % 1e6))
	}
	return m.t
}

// Compare orders two values, if they are of one ordered type.
func (ev *Eval) Compare(a, b Value) (order int, ok bool) {
	switch x := a.(type) {
	case Number:
		if y, ok := b.(Number); ok {
			ev.weigh(x, y)
			return x.Cmp(y), true
		}
	case string:
		if y, ok := b.(string); ok {
			ev.scan(min(len(x), len(y)))
			return strings.Compare(x, y), true
		}
	case Moment:
		if y, ok := b.(Moment); ok {
			x, y, ok = align(x, y)
			return ev.instant(x).Compare(ev.instant(y)), ok
		}
	case Months:
		y, ok := b.(Months)
		return cmp.Compare(x, y), ok
	case Duration:
		y, ok := b.(Duration)
		return cmp.Or(cmp.Compare(x.seconds, y.seconds), cmp.Compare(x.nanos, y.nanos)), ok
	}
	return 0, false
}

// Equal reports whether "a = b" is true.
func (ev *Eval) Equal(a, b Value) bool { return ev.equal(a, b) == true }

// equal gives null for values of different types.
func (ev *Eval) equal(a, b Value) Value {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	if order, ok := ev.Compare(a, b); ok {
		return order == 0
	}
	if KindOf(a) != KindOf(b) {
		return nil
	}
	ev.Enter()
	defer ev.Leave()
	switch x := a.(type) {
	case List:
		return slices.EqualFunc(x, b.(List), func(a, b Value) bool {
			ev.Step(1)
			return ev.Equal(a, b)
		})
	case *Context:
		y := b.(*Context)
		return x.Len() == y.Len() && !slices.ContainsFunc(x.entries, func(e entry) bool {
			ev.Step(1 + len(e.key)/bytesPerStep)
			v, ok := y.Get(e.key)
			return !ok || !ev.Equal(e.value, v)
		})
	case *Range:
		y := b.(*Range)
		return x.op == y.op && x.startIncluded == y.startIncluded && x.endIncluded == y.endIncluded &&
			ev.Equal(x.start, y.start) && ev.Equal(x.end, y.end)
	case Moment:
		return nil
	}
	return a == b
}

// relate applies a comparison operator.
func (ev *Eval) relate(op string, a, b Value) Value {
	var result Value
	switch op {
	case "=":
		result = ev.equal(a, b)
	case "!=":
		result = not(ev.equal(a, b))
	default:
		if order, ok := ev.Compare(a, b); ok {
			result = order == 0 && len(op) == 2 || order < 0 && op[0] == '<' || order > 0 && op[0] == '>'
		}
	}
	if result == nil {
		return ev.Warn("cannot compare %s with %s", KindOf(a), KindOf(b))
	}
	return result
}

func not(v Value) Value {
	if b, ok := v.(bool); ok {
		return !b
	}
	return nil
}

// junction is "or" (when decisive is true) or "and" over n terms, in FEEL's
// three-valued logic. It stops at the first decisive term.
func junction(decisive bool, n int, term func(int) Value) Value {
	var result Value = !decisive
	for i := range n {
		if b, ok := term(i).(bool); !ok {
			result = nil
		} else if b == decisive {
			return decisive
		}
	}
	return result
}

func (ev *Eval) inRange(v Value, r *Range) Value {
	if r.op != "" {
		return ev.relate(r.op, v, r.operand())
	}
	low, ok1 := ev.Compare(v, r.start)
	high, ok2 := ev.Compare(v, r.end)
	if !ok1 || !ok2 {
		return ev.Warn("cannot compare %s with a range from %s to %s", KindOf(v), KindOf(r.start), KindOf(r.end))
	}
	return (low > 0 || low == 0 && r.startIncluded) && (high < 0 || high == 0 && r.endIncluded)
}

// satisfies evaluates "v in test".
func (ev *Eval) satisfies(v, test Value) Value {
	switch t := test.(type) {
	case *Range:
		if KindOf(v) != KindRange {
			return ev.inRange(v, t)
		}
	case List:
		for _, item := range t {
			ev.Step(1)
			if r, ok := item.(*Range); ok && ev.inRange(v, r) == true || ev.Equal(v, item) {
				return true
			}
		}
		return ev.Equal(v, t)
	}
	return ev.relate("=", v, test)
}

// identity appends a key that equal values share and others do not, so that
// finding duplicates takes linear time.
func (ev *Eval) identity(key []byte, v Value) []byte {
	ev.Enter()
	defer ev.Leave()
	key = append(key, byte(KindOf(v)))
	switch v := v.(type) {
	case string:
		ev.reserve(len(v))
		key = append(append(strconv.AppendInt(key, int64(len(v)), 10), ':'), v...)
	case Number:
		ev.weigh(v, Int(0))
		key = append(key, formatNumber(v)...)
	case Moment:
		t := ev.instant(v)
		key = fmt.Append(key, v.zone == zoneNone, t.Unix(), t.Nanosecond())
	case List:
		for _, item := range v {
			key = ev.identity(key, item)
		}
	case *Context:
		byKey := func(a, b entry) int { return strings.Compare(a.key, b.key) }
		for _, e := range slices.SortedFunc(slices.Values(v.entries), byKey) {
			key = ev.identity(ev.identity(key, e.key), e.value)
		}
	case *Range:
		key = ev.identity(key, List{v.op, v.start, v.end, v.startIncluded, v.endIncluded})
	case *Function:
		key = fmt.Appendf(key, "%p", v)
	default:
		key = append(key, ev.Text(v)...)
	}
	return append(key, ';')
}

// tally returns the distinct items in order, and how often each occurs.
func (ev *Eval) tally(items List) (distinct List, counts []int) {
	seen := make(map[string]int)
	var key []byte
	for _, item := range items {
		key = ev.identity(key[:0], item)
		if i, ok := seen[string(key)]; ok {
			counts[i]++
			continue
		}
		seen[string(key)] = len(distinct)
		distinct, counts = append(distinct, item), append(counts, 1)
	}
	return distinct, counts
}
