package feel

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/potok/potok/internal/value"
)

// defineConversions adds the conversions and the functions on any value.
func defineConversions() {
	define("string(from:a)", func(ev *Eval, a []Value) Value {
		if a[0] == nil {
			return nil
		}
		return ev.Text(a[0])
	})
	define("number(from:s, grouping separator:s~, decimal separator:s~)", toNumber)
	define("range(from:s)", toRange)
	define("to json(value:a)", func(ev *Eval, a []Value) Value {
		data := ev.Encode(a[0]).JSON
		ev.Step(len(data) / 4)
		return string(data)
	})
	define("from json(value|json:s)", func(ev *Eval, a []Value) Value {
		data := []byte(a[0].(string))
		if ev.Step(len(data) / 4); !json.Valid(data) {
			return ev.orNull(nil, false, a[0], "JSON")
		}
		return ev.Decode(value.Raw(data))
	})
	define("not(negand:a)", func(_ *Eval, a []Value) Value { return not(a[0]) })
	define("is(value1:a?, value2:a?)", func(ev *Eval, a []Value) Value {
		if x, ok := a[0].(Moment); ok {
			y, ok := a[1].(Moment)
			return ok && x.kind == y.kind && x.String() == y.String()
		}
		return ev.Equal(a[0], a[1])
	})
	define("is defined(value:a)", func(_ *Eval, a []Value) Value { return a[0] != nil })
	define("get or else(value:a, default:a)", func(_ *Eval, a []Value) Value { return pick(a[0] != nil, a[0], a[1]) })
	define("assert(value:a, condition:a, cause:s~)", func(ev *Eval, a []Value) Value {
		if a[1] != true {
			ev.Fail(errors.New("assertion failed: " + pick(a[2] == nil, "the condition is not fulfilled",
				ev.Text(a[2]))))
		}
		return a[0]
	})
	// The other parameters describe the value to a connector that reads the model.
	define("fromAi(value:a, description:a?, type:a?, schema:a?, options:a?)", func(_ *Eval, a []Value) Value {
		return a[0]
	})
}

func toNumber(ev *Eval, a []Value) Value {
	text := a[0].(string)
	grouping, point := a[1], a[2]
	if grouping != nil && (grouping == point || grouping != " " && grouping != "," && grouping != ".") ||
		point != nil && point != "," && point != "." {
		return ev.Warn(`number takes two different separators: " ", "," or "." to group, and "," or "." as the point`)
	}
	if grouping != nil {
		text = strings.ReplaceAll(text, grouping.(string), "")
	}
	if point == "," {
		text = strings.ReplaceAll(text, ",", ".")
	}
	ev.Step(len(text) / 4)
	n, ok := ParseNumber(text)
	return ev.orNull(n, ok, a[0], "a number")
}

func toRange(ev *Eval, a []Value) Value {
	ev.Step(10 + len(a[0].(string)))
	n, _, err := parse(a[0].(string), Options{Mode: ev.Mode}, func(p *parser) node {
		p.literalsOnly = true
		return p.primary()
	})
	if err == nil {
		if r, ok := n.eval(ev, nil).(*Range); ok && r.op == "" {
			if order, ok := ev.Compare(r.start, r.end); ok && order <= 0 {
				return r
			}
		}
	}
	return ev.orNull(nil, false, a[0], "a range")
}
