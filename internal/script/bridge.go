package script

import (
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/potok/potok/internal/juel/java"
	"github.com/potok/potok/internal/value"
)

// run is one run of a script. Java objects are wrapped, not copied, so what a
// script changes in a list or map is changed in the variable.
type run struct {
	vm       *goja.Runtime
	session  *java.Session
	outline  *outline
	wrappers map[any]*goja.Object // by the list or map that they wrap
	wrapped  map[*goja.Object]any
	causes   map[*goja.Object]error // of the error objects made here
	nesting  int                    // of guarded built-in functions

	// The session is used only under the lock, and never once the run is abandoned.
	lock      sync.Mutex
	holding   bool
	abandoned error
}

func newRun(s *java.Session, o *outline) *run {
	r := &run{
		vm: goja.New(), session: s, outline: o,
		wrappers: map[any]*goja.Object{}, wrapped: map[*goja.Object]any{}, causes: map[*goja.Object]error{},
	}
	r.vm.SetParserOptions(parser.WithDisableSourceMaps)
	r.vm.SetMaxCallStackSize(maxCalls)
	now := s.Env.Now()
	r.vm.SetTimeSource(func() time.Time { return now })
	r.vm.SetRandSource(func() (x float64) {
		r.host(func() { x = float64(s.Env.Random()>>11) / (1 << 53) })
		return x
	})
	return r
}

// abandon stops the script, and returns when it can no longer reach its environment.
func (r *run) abandon(cause error) {
	r.vm.Interrupt(cause)
	r.lock.Lock()
	defer r.lock.Unlock()
	r.abandoned = cause
}

// host runs f with the session. A java.Failure becomes an exception that the script may catch.
func (r *run) host(f func()) {
	if r.holding {
		f()
		return
	}
	r.lock.Lock()
	r.holding = true
	defer func() {
		r.holding = false
		r.lock.Unlock()
		switch p := recover().(type) {
		case nil:
		case java.Failure:
			panic(r.newError(p.Err))
		default:
			panic(p)
		}
	}()
	if r.abandoned != nil {
		panic(java.Failure{Err: r.abandoned})
	}
	f()
}

// outside runs f, which may run the script's own code, without the lock.
func (r *run) outside(f func()) {
	r.holding = false
	r.lock.Unlock()
	func() {
		defer func() {
			r.lock.Lock()
			r.holding = true
		}()
		f()
	}()
	if r.abandoned != nil {
		panic(java.Failure{Err: r.abandoned})
	}
}

func (r *run) newError(cause error) *goja.Object {
	e := r.vm.NewTypeError("%s", cause.Error())
	_ = e.Set("name", "Error")
	_ = e.Set("getMessage", func(goja.FunctionCall) goja.Value { return e.Get("message") })
	r.causes[e] = cause
	return e
}

// give returns the result of f to the script.
func (r *run) give(f func() any) (v goja.Value) {
	r.host(func() { v = r.toScript(f()) })
	return v
}

// function returns f as a function that a script can call.
func (r *run) function(f func(args []any) any) goja.Value {
	return r.vm.ToValue(func(call goja.FunctionCall) goja.Value {
		return r.give(func() any { return f(r.allToJava(call.Arguments)) })
	})
}

func (r *run) method(receiver any, name string) goja.Value {
	return r.function(func(args []any) any { return r.session.Call(receiver, name, args) })
}

func (r *run) allToJava(values []goja.Value) []any {
	args := make([]any, len(values))
	for i, v := range values {
		args[i] = r.toJava(v, 0)
	}
	return args
}

func (r *run) toScript(x any) goja.Value {
	switch x := x.(type) {
	case goja.Value:
		return x
	case nil, bool, string, int16, int32, int64, float64:
		return r.vm.ToValue(x)
	case java.Decimal:
		return r.vm.ToValue(java.Double(x))
	case *java.List, *java.Map, java.Execution, java.Task:
		if r.wrappers[x] == nil {
			r.wrappers[x] = r.wrap(x)
		}
		return r.wrappers[x]
	}
	return r.wrap(x)
}

func (r *run) wrap(x any) (o *goja.Object) {
	r.session.Spend(1)
	if items, ok := x.(*java.List); ok {
		// A list has Java's methods first, then those of an array.
		o = r.vm.NewDynamicArray(list{r, items})
		methods := r.vm.NewDynamicObject(object{r, x})
		_ = methods.SetPrototype(o.Prototype())
		_ = o.SetPrototype(methods)
	} else {
		o = r.vm.NewDynamicObject(object{r, x})
	}
	r.wrapped[o] = x
	return o
}

func (r *run) toJava(v goja.Value, depth int) any {
	r.session.Spend(1)
	if depth > value.MaxDepth {
		panic(java.Failure{Err: errDeep})
	}
	if v == nil {
		return nil
	}
	if o, ok := v.(*goja.Object); ok {
		return r.objectToJava(o, depth)
	}
	if text, ok := v.(goja.String); ok {
		r.session.Reserve(text.Length())
	}
	switch x := v.Export().(type) {
	case int64:
		return java.Narrow(x)
	case float64:
		if x == math.Trunc(x) && math.Abs(x) < 1<<53 {
			return java.Narrow(int64(x))
		}
		return x
	case *big.Int:
		if x.IsInt64() {
			return x.Int64()
		}
		return java.Decimal(x.String())
	default:
		return x
	}
}

func (r *run) objectToJava(o *goja.Object, depth int) any {
	if x, ok := r.wrapped[o]; ok {
		return x
	}
	get := func(key string) (v goja.Value) {
		r.outside(func() { v = o.Get(key) })
		return v
	}
	switch o.ClassName() {
	case "Function":
		return nil
	case "String", "Number", "Boolean":
		return r.toJava(r.vm.ToValue(o.Export()), depth+1)
	case "Date":
		t, ok := o.Export().(time.Time)
		if !ok {
			java.Failf("a Date is invalid")
		}
		return r.session.FromMillis(t.UnixMilli())
	case "Array":
		size, items := get("length").ToInteger(), &java.List{}
		if size > java.MaxItems {
			panic(java.Failure{Err: errLongArray})
		}
		for i := range int(size) {
			items.Items = append(items.Items, r.toJava(get(strconv.Itoa(i)), depth+1))
		}
		return items
	}
	if o.ExportType().Kind() == reflect.Slice {
		java.Failf("a variable cannot hold a JavaScript Map or Set; use Object.fromEntries() or Array.from()")
	}
	members := &java.Map{}
	for _, key := range o.Keys() {
		if v := get(key); !goja.IsUndefined(v) {
			members.Set(key, r.toJava(v, depth+1))
		}
	}
	return members
}

// list shows a java.List as an array.
type list struct {
	*run
	*java.List
}

func (l list) Len() int { return len(l.Items) }

func (l list) Get(i int) goja.Value {
	if i < 0 || i >= len(l.Items) {
		return nil
	}
	return l.give(func() any { return l.Items[i] })
}

func (l list) Set(i int, v goja.Value) (ok bool) {
	l.host(func() {
		x := l.toJava(v, 0)
		if ok = i >= 0 && i < java.MaxItems && l.SetLen(max(i+1, len(l.Items))); ok {
			l.session.Splice(l.List, i, i+1, x)
		}
	})
	return ok
}

func (l list) SetLen(size int) bool {
	if size < 0 || size > java.MaxItems {
		return false
	}
	if kept := min(size, len(l.Items)); size != len(l.Items) {
		l.host(func() { l.session.Splice(l.List, kept, len(l.Items), make([]any, size-kept)...) })
	}
	return true
}

// object shows any other Java object: its methods, its bean properties and, for a map, its members.
type object struct {
	*run
	x any
}

func (o object) Get(key string) goja.Value {
	m, isMap := o.x.(*java.Map)
	_, isList := o.x.(*java.List)
	switch {
	case isMap && m.Has(key):
		return o.give(func() any { return m.Get(key) })
	case java.HasMethod(o.x, key):
		return o.method(o.x, key)
	case key == "forEach" && isMap:
		return o.vm.ToValue(func(visit func(key string, v goja.Value)) {
			for _, key := range m.Keys() {
				visit(key, o.Get(key))
			}
		})
	case isMap || isList:
	case key == "toJSON":
		return o.function(func([]any) any {
			v := o.session.Encode(o.x)
			return o.session.Decode(value.Raw(v.JSON))
		})
	case key == "valueOf" && java.HasMethod(o.x, "getTime"):
		return o.method(o.x, "getTime")
	case java.Getter(o.x, key) != "":
		return o.give(func() any { return o.session.Property(o.x, key) })
	}
	return nil
}

func (o object) Has(key string) bool {
	if m, ok := o.x.(*java.Map); ok {
		return m.Has(key)
	}
	return java.HasMethod(o.x, key)
}

func (o object) Set(key string, v goja.Value) bool {
	o.host(func() {
		x := o.toJava(v, 0)
		if m, ok := o.x.(*java.Map); ok {
			o.session.Put(m, key, x)
		} else if key != "" {
			o.session.Call(o.x, "set"+strings.ToUpper(key[:1])+key[1:], []any{x})
		}
	})
	return true
}

func (o object) Delete(key string) bool {
	m, ok := o.x.(*java.Map)
	if ok {
		o.host(func() { o.session.Delete(m, key) })
	}
	return ok
}

func (o object) Keys() []string {
	if m, ok := o.x.(*java.Map); ok {
		return m.Keys()
	}
	return nil
}
