package feel

import (
	"cmp"
	"strings"
)

// edge is an end of a range, or a point. An excluded end lies just inside its
// value, which makes each of DMN's interval functions a comparison of edges.
type edge struct {
	value    Value
	nudge    int // +1 for an excluded start, -1 for an excluded end
	infinity int // -1 or +1 for the open side of "< 10" or "> 10"
}

func edgesOf(v Value) (start, end edge) {
	r, ok := v.(*Range)
	if !ok {
		return edge{value: v}, edge{value: v}
	}
	start = edge{
		value: r.start, nudge: pick(r.startIncluded, 0, 1), infinity: pick(strings.HasPrefix(r.op, "<"), -1, 0),
	}
	end = edge{value: r.end, nudge: pick(r.endIncluded, 0, -1), infinity: pick(strings.HasPrefix(r.op, ">"), 1, 0)}
	return start, end
}

// relation holds how the edges of a first operand compare with those of a
// second: startEnd is the first's start against the second's end.
type relation struct{ startStart, startEnd, endStart, endEnd int }

func (ev *Eval) relation(a, b Value) (r relation, ok bool) {
	ok = true
	order := func(x, y edge) int {
		if x.infinity != 0 || y.infinity != 0 {
			return cmp.Compare(x.infinity, y.infinity)
		}
		c, ordered := ev.Compare(x.value, y.value)
		ok = ok && ordered
		return cmp.Or(c, cmp.Compare(x.nudge, y.nudge))
	}
	aStart, aEnd := edgesOf(a)
	bStart, bEnd := edgesOf(b)
	r = relation{order(aStart, bStart), order(aStart, bEnd), order(aEnd, bStart), order(aEnd, bEnd)}
	return r, ok
}

func defineRanges() {
	const (
		points     = "(point1:v, point2:v)"
		pointRange = "(point:v, range:r)"
		rangePoint = "(range:r, point:v)"
		ranges     = "(range1:r, range2:r)"
	)
	add := func(name string, holds func(relation) bool, signatures ...string) {
		for _, signature := range append([]string{ranges}, signatures...) {
			define(name+signature, func(ev *Eval, a []Value) Value {
				r, ok := ev.relation(a[0], a[1])
				if !ok || signature == points && (KindOf(a[0]) == KindRange || KindOf(a[1]) == KindRange) {
					return ev.Warn("%s cannot compare these arguments", name)
				}
				return holds(r)
			})
		}
	}
	add("before", func(r relation) bool { return r.endStart < 0 }, pointRange, rangePoint, points)
	add("after", func(r relation) bool { return r.startEnd > 0 }, pointRange, rangePoint, points)
	add("meets", func(r relation) bool { return r.endStart == 0 })
	add("met by", func(r relation) bool { return r.startEnd == 0 })
	add("overlaps", func(r relation) bool { return r.endStart >= 0 && r.startEnd <= 0 })
	add("overlaps before", func(r relation) bool { return r.startStart < 0 && r.endStart >= 0 && r.endEnd <= 0 })
	add("overlaps after", func(r relation) bool { return r.startStart > 0 && r.startEnd <= 0 && r.endEnd >= 0 })
	add("finishes", func(r relation) bool { return r.endEnd == 0 && r.startStart >= 0 }, pointRange)
	add("finished by", func(r relation) bool { return r.endEnd == 0 && r.startStart <= 0 }, rangePoint)
	add("includes", func(r relation) bool { return r.startStart <= 0 && r.endEnd >= 0 }, rangePoint)
	add("during", func(r relation) bool { return r.startStart >= 0 && r.endEnd <= 0 }, pointRange)
	add("starts", func(r relation) bool { return r.startStart == 0 && r.endEnd <= 0 }, pointRange)
	add("started by", func(r relation) bool { return r.startStart == 0 && r.endEnd >= 0 }, rangePoint)
	add("coincides", func(r relation) bool { return r.startStart == 0 && r.endEnd == 0 }, points)
}
