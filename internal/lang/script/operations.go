package script

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/juel/java"
	"github.com/potok/potok/internal/lang/script/sandbox"
	"github.com/potok/potok/internal/schedule"
	"github.com/potok/potok/internal/value"
)

var undefined = sandbox.Undefined{}

// operations are what bridge.js and dates.js may ask of the host.
var operations = map[string]func(r *run, o operands) any{
	// Names.
	"global":     func(r *run, o operands) any { return r.global(o.text(0)) },
	"class":      func(r *run, o operands) any { return r.class(o.text(0)) },
	"declared":   func(r *run, o operands) any { return nth(r.outline.globalVars, o.number(0)) },
	"javaMethod": func(r *run, o operands) any { return nth(r.outline.javaMethods, o.number(0)) },
	"mayJoin":    func(r *run, _ operands) any { return r.outline.mayJoin },

	// Members of Java objects.
	"get":      func(r *run, o operands) any { return r.get(o.object(0), o.text(1)) },
	"set":      func(r *run, o operands) any { return r.set(o.object(0), o.text(1), o.object(2)) },
	"delete":   func(r *run, o operands) any { return r.remove(o.object(0), o.text(1)) },
	"owns":     func(_ *run, o operands) any { return owns(o.object(0), o.text(1)) },
	"keys":     func(_ *run, o operands) any { return keysAsJSON(o.object(0)) },
	"call":     func(r *run, o operands) any { return r.session.Call(o.object(0), o.text(1), o.from(2)) },
	"items":    func(_ *run, o operands) any { return &java.List{Items: java.Items(o.object(0))} },
	"json":     func(r *run, o operands) any { return r.session.Decode(value.Raw(r.session.Encode(o.object(0)).JSON)) },
	"jsonText": func(r *run, o operands) any { return string(r.session.Encode(o.object(0)).JSON) },
	"has": func(_ *run, o operands) any {
		x, key := o.object(0), o.text(1)
		_, isMap := x.(*java.Map)
		return owns(x, key) || !isMap && java.HasMethod(x, key)
	},
	"shared": func(_ *run, o operands) any {
		switch o.object(0).(type) {
		case java.Execution, java.Task, *namespace:
			return true
		}
		return false
	},
	"invoke": func(_ *run, o operands) any {
		if f, ok := o.object(0).(*namespace); ok && f.call != nil {
			return f.call(o.from(1))
		}
		return java.Failf("the object is not a function")
	},
	"message": func(_ *run, o operands) any {
		switch x := o.object(0).(type) {
		case *expr.Thrown:
			return x.Message
		case error:
			return x.Error()
		}
		return o.text(0)
	},
	"errorCode": func(_ *run, o operands) any {
		cause, _ := o.object(0).(error)
		if thrown, ok := errors.AsType[*expr.Thrown](cause); ok {
			return thrown.Code
		}
		return undefined
	},

	// Values of the script that become Java objects.
	"whole": func(r *run, o operands) any { return r.name(whole(o.text(0)), kindLong) },
	"date": func(r *run, o operands) any {
		if math.IsNaN(o.number(0)) {
			java.Failf("a Date is invalid")
		}
		return r.session.FromMillis(int64(o.number(0)))
	},
	"tooDeep": func(*run, operands) any {
		return java.Failf("a value contains itself or is nested deeper than the limit of %d levels", value.MaxDepth)
	},
	"checkLength": func(_ *run, o operands) any {
		if o.number(0) > java.MaxItems {
			java.Failf("an array is longer than the limit of %d items", java.MaxItems)
		}
		return nil
	},
	// These two add members to what an earlier call gave, or to a new list or map.
	"list": func(r *run, o operands) any {
		r.session.Spend(len(o.raw))
		if list, ok := o.object(0).(*java.List); ok {
			list.Items = append(list.Items, o.from(1)...)
			return o.raw[0]
		}
		return r.name(&java.List{Items: o.from(1)}, kindList)
	},
	"map": func(r *run, o operands) any {
		r.session.Spend(len(o.raw) / 2)
		m, ok := o.object(0).(*java.Map)
		if !ok {
			m = &java.Map{}
		}
		for i := 1; i < len(o.raw); i += 2 {
			m.Set(o.text(i), o.object(i+1))
		}
		return r.name(m, kindMap)
	},

	// The end of the script.
	"result": func(r *run, o operands) any {
		r.result = o.object(0)
		return nil
	},
	"failure": func(r *run, o operands) any {
		cause, _ := o.object(0).(error)
		stack, _ := argument(o.raw, 2).(string)
		r.failure = explain(cause, o.text(1), stack)
		return nil
	},

	// The clock, the zone, chance and the order of words.
	"now":      func(r *run, _ operands) any { return r.session.Env.Now().UnixMilli() },
	"random":   func(r *run, _ operands) any { return float64(r.session.Env.Random()>>11) / (1 << 53) },
	"zoneName": func(r *run, o operands) any { return r.local(o.number(0)).Format("MST") },
	"offset": func(r *run, o operands) any {
		_, seconds := r.local(o.number(0)).Zone()
		return int64(seconds) * 1000
	},
	"fromWall": func(r *run, o operands) any {
		wall := r.local(o.number(0))
		return schedule.InZone(wall.UTC(), wall.Location()).UnixMilli()
	},
	"collate": func(r *run, o operands) any {
		if r.collator == nil {
			r.collator = collate.New(language.Und)
		}
		return int32(r.collator.CompareString(o.text(0), o.text(1)))
	},
}

func (r *run) local(millis float64) time.Time {
	return time.UnixMilli(int64(millis)).In(r.session.Env.Now().Location())
}

func nth(names []string, i float64) any {
	if int(i) >= len(names) {
		return undefined
	}
	return names[int(i)]
}

// index reads a key that is an index of an array.
func index(key string) (int, bool) {
	if key == "" || key[0] < '0' || key[0] > '9' || key[0] == '0' && key != "0" {
		return 0, false
	}
	i, err := strconv.Atoi(key)
	return i, err == nil
}

func owns(x any, key string) bool {
	switch x := x.(type) {
	case *java.List:
		i, ok := index(key)
		return ok && i < len(x.Items)
	case *java.Map:
		return x.Has(key)
	}
	return false
}

func keysAsJSON(x any) string {
	keys := []string{}
	switch x := x.(type) {
	case *java.List:
		for i := range x.Items {
			keys = append(keys, strconv.Itoa(i))
		}
	case *java.Map:
		keys = append(keys, x.Keys()...)
	}
	data, _ := json.Marshal(keys) // texts always can be
	return string(data)
}

// get returns a member of a list or map, a method or a bean property. For
// undefined, the script goes on to the methods of its own arrays and objects.
func (r *run) get(x any, key string) any {
	isCollection := true
	switch x := x.(type) {
	case *namespace:
		return x.member(key)
	case *java.List:
		if key == "length" {
			return int32(len(x.Items))
		}
		if i, ok := index(key); ok && i < len(x.Items) {
			return x.Items[i]
		}
	case *java.Map:
		if x.Has(key) {
			return x.Get(key)
		}
	default:
		isCollection = false
	}
	switch {
	case java.HasMethod(x, key):
		return kindMethod
	case isCollection:
	case key == "valueOf" && java.HasMethod(x, "getTime"):
		return &namespace{call: func([]any) any { return r.session.Call(x, "getTime", nil) }}
	case java.Getter(x, key) != "":
		return r.session.Property(x, key)
	}
	return undefined
}

func (r *run) set(x any, key string, v any) bool {
	switch x := x.(type) {
	case *java.Map:
		r.session.Put(x, key, v)
	case *java.List:
		if key == "length" {
			r.resize(x, java.Long(v))
			break
		}
		i, ok := index(key)
		if !ok {
			return false
		}
		r.resize(x, int64(max(i+1, len(x.Items))))
		r.session.Splice(x, i, i+1, v)
	default:
		if key != "" {
			r.session.Call(x, "set"+strings.ToUpper(key[:1])+key[1:], []any{v})
		}
	}
	return true
}

func (r *run) resize(list *java.List, size int64) {
	if size < 0 || size > java.MaxItems {
		java.Failf("a list has from 0 to the limit of %d items", java.MaxItems)
	}
	if kept := min(int(size), len(list.Items)); int(size) != len(list.Items) {
		r.session.Splice(list, kept, len(list.Items), slices.Repeat([]any{nil}, int(size)-kept)...)
	}
}

func (r *run) remove(x any, key string) bool {
	switch x := x.(type) {
	case *java.Map:
		r.session.Delete(x, key)
		return true
	case *java.List:
		return !owns(x, key) || r.set(x, key, nil)
	}
	return false
}
