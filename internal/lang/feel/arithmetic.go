package feel

import "github.com/cockroachdb/apd/v3"

// Arithmetic applies one of + - * / and ^, which stands for "**".
func (ev *Eval) Arithmetic(op byte, a, b Value) Value {
	if x, ok := a.(Number); ok {
		if y, ok := b.(Number); ok {
			return ev.calculate(op, x, y)
		}
	}
	var result Value
	switch op {
	case '+':
		result = ev.add(a, b)
	case '-':
		result = ev.subtract(a, b)
	case '*':
		if KindOf(a) == KindNumber {
			result = ev.scale(op, b, a)
		} else {
			result = ev.scale(op, a, b)
		}
	case '/':
		result = ev.scale(op, a, b)
	}
	if result == nil {
		return ev.Warn("cannot compute %s %c %s", KindOf(a), op, KindOf(b))
	}
	return result
}

func (ev *Eval) add(a, b Value) Value {
	if _, ok := b.(Moment); ok {
		a, b = b, a
	}
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			ev.reserve(len(x) + len(y))
			return x + y
		}
	case Months:
		if y, ok := b.(Months); ok {
			return ev.bounded(x + y)
		}
	case Duration:
		if y, ok := b.(Duration); ok {
			return ev.bounded(newDuration(x.seconds+y.seconds, x.nanos+y.nanos))
		}
	case Moment:
		if y, ok := b.(Duration); ok {
			return ev.bounded(x.plus(y))
		}
		if y, ok := b.(Months); ok && x.kind != KindTime {
			return ev.bounded(x.plusMonths(y))
		}
	}
	return nil
}

func (ev *Eval) subtract(a, b Value) Value {
	switch y := b.(type) {
	case Months, Duration:
		return ev.add(a, ev.negate(y))
	case Moment:
		x, ok := a.(Moment)
		if !ok {
			return nil
		}
		if x.kind == KindDate && y.kind == KindDateTime {
			x = x.midnight()
		} else if x.kind == KindDateTime && y.kind == KindDate {
			y = y.midnight()
		}
		if x, y, ok = align(x, y); ok {
			return x.minus(y)
		}
	}
	return nil
}

// scale multiplies or divides a duration.
func (ev *Eval) scale(op byte, a, b Value) Value {
	x, ok := lengthOf(a)
	if !ok {
		return nil
	}
	if op == '/' && KindOf(a) == KindOf(b) {
		y, _ := lengthOf(b)
		return ev.calculate(op, x, y)
	}
	y, ok := b.(Number)
	if !ok {
		return nil
	}
	length, ok := ev.calculate(op, x, y).(Number)
	if !ok {
		return nil
	}
	var result Value
	if KindOf(a) == KindMonths {
		var n int64
		n, ok = WholeNumber(roundTo(length, 0, apd.RoundDown))
		result = Months(n)
	} else {
		result, ok = durationOf(length)
	}
	if !ok {
		ev.timeTooLarge()
	}
	return ev.bounded(result)
}

func lengthOf(v Value) (Number, bool) {
	switch v := v.(type) {
	case Months:
		return Int(v), true
	case Duration:
		return v.number(), true
	}
	return nil, false
}

func (ev *Eval) timeTooLarge() {
	ev.overLimit("a date or duration reaches beyond the year %d", maxYear)
}

// bounded returns a temporal value that is in range.
func (ev *Eval) bounded(v Value) Value {
	var n, limit int64
	switch v := v.(type) {
	case Months:
		n, limit = int64(v), maxMonths
	case Duration:
		n, limit = v.seconds, maxSeconds
	case Moment:
		n, limit = int64(v.t.Year()), maxYear
	}
	if n > limit || n < -limit {
		ev.timeTooLarge()
	}
	return v
}

func (ev *Eval) negate(v Value) Value {
	switch v := v.(type) {
	case Number:
		ev.weigh(v, v)
		return new(apd.Decimal).Neg(v)
	case Months:
		return -v
	case Duration:
		return v.negated()
	}
	return ev.Warn("cannot negate a %s", KindOf(v))
}
