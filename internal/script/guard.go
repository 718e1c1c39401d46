package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/potok/potok/internal/juel/java"
	"github.com/potok/potok/internal/value"
)

// goja cannot interrupt a regular expression that backtracks, and has no option
// for a timeout. Without one, an abandoned script could keep a core busy for ever.
func init() {
	if regexp2.DefaultMatchTimeout == math.MaxInt64 {
		regexp2.DefaultMatchTimeout = 5 * maxTime
	}
}

// removed are the built-in objects that allocate at will or evade the guards.
var removed = []string{
	"ArrayBuffer", "SharedArrayBuffer", "DataView", "Int8Array", "Uint8Array", "Uint8ClampedArray", "Int16Array",
	"Uint16Array", "Int32Array", "Uint32Array", "Float16Array", "Float32Array", "Float64Array", "BigInt64Array",
	"BigUint64Array", "Proxy", "Reflect", "GoError",
}

// arrayLoops are the methods whose work grows with the length that an array claims to have.
var arrayLoops = []string{
	"concat", "copyWithin", "entries", "every", "fill", "filter", "find", "findIndex", "findLast", "findLastIndex",
	"flatMap", "forEach", "includes", "indexOf", "keys", "lastIndexOf", "map", "reduce", "reduceRight", "reverse", "shift",
	"slice", "some", "sort", "splice", "toLocaleString", "toReversed", "toSorted", "toSpliced", "unshift", "values", "with",
}

// guard wraps the built-in functions that could take all memory or the whole
// stack in one call, before the watch has a chance to stop the script.
func (r *run) guard() {
	global := r.vm.GlobalObject()
	for _, name := range removed {
		_ = global.Delete(name)
	}
	_ = global.DefineDataProperty(checkSum, r.vm.ToValue(func(call goja.FunctionCall) goja.Value {
		if text, ok := call.Argument(0).(goja.String); ok {
			r.limitText(float64(text.Length()))
		}
		return call.Argument(0)
	}), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE)
	text, array := r.prototype("String"), r.prototype("Array")
	r.before(text, "repeat", func(c *goja.FunctionCall) {
		c.This = c.This.ToString()
		r.limitText(float64(len(c.This.String())) * c.Argument(0).ToFloat())
	})
	for _, name := range []string{"padStart", "padEnd"} {
		r.before(text, name, func(c *goja.FunctionCall) { r.limitText(c.Argument(0).ToFloat()) })
	}
	checkThis := func(c *goja.FunctionCall) { r.length(c.This) }
	for _, name := range arrayLoops {
		r.before(array, name, checkThis)
	}
	_ = array.SetSymbol(goja.SymIterator, array.Get("values"))
	r.before(array, "join", func(c *goja.FunctionCall) {
		if separator, ok := c.Argument(0).(goja.String); ok {
			r.limitText(float64(separator.Length()) * float64(r.length(c.This)))
		}
		checkThis(c)
	})
	r.before(array, "flat", func(c *goja.FunctionCall) {
		budget := int64(java.MaxItems)
		r.checkFlat(c.This, max(c.Argument(0).ToInteger(), 1), 0, &budget)
	})
	r.before(global.Get("Array").(*goja.Object), "from", func(c *goja.FunctionCall) { r.length(c.Argument(0)) })
	r.before(r.prototype("Function"), "apply", func(c *goja.FunctionCall) { r.length(c.Argument(1)) })
	r.guardJSON(global.Get("JSON").(*goja.Object))
}

// checkSum names a global function that no source can spell.
const checkSum = "<sum>"

// guardSum passes the result of a + or += through checkSum. goja joins texts
// lazily, so forty rounds of s += s cost nothing until the result is read.
func guardSum(place reflect.Value) {
	var operator token.Token
	switch node := place.Interface().(type) {
	case *ast.BinaryExpression:
		operator = node.Operator
	case *ast.AssignExpression:
		operator = node.Operator
	}
	if operator == token.PLUS && place.CanSet() {
		sum := place.Interface().(ast.Expression)
		place.Set(reflect.ValueOf(&ast.CallExpression{
			Callee:          &ast.Identifier{Name: checkSum, Idx: sum.Idx0()},
			LeftParenthesis: sum.Idx0(), ArgumentList: []ast.Expression{sum}, RightParenthesis: sum.Idx1(),
		}))
	}
}

// before makes a check precede a built-in method, and bounds how deep such methods nest.
func (r *run) before(holder *goja.Object, name string, check func(*goja.FunctionCall)) {
	original := holder.Get(name)
	if original == nil {
		return
	}
	_ = holder.Set(name, func(call goja.FunctionCall) goja.Value {
		r.nesting++
		defer func() { r.nesting-- }()
		if r.nesting > maxCalls {
			panic(r.newError(fmt.Errorf("%s() is nested deeper than the limit of %d calls", name, maxCalls)))
		}
		check(&call)
		return invoke(original, call.This, call.Arguments...)
	})
}

func invoke(function, this goja.Value, args ...goja.Value) goja.Value {
	f, _ := goja.AssertFunction(function)
	result, err := f(this, args...)
	if err != nil {
		panic(err)
	}
	return result
}

func (r *run) limitText(size float64) {
	if size > value.MaxBytes {
		panic(r.newError(fmt.Errorf("a text grows beyond the limit of %d MiB", value.MaxBytes>>20)))
	}
}

var (
	errLongArray = fmt.Errorf("an array is longer than the limit of %d items", java.MaxItems)
	errDeep      = fmt.Errorf("a value contains itself or is nested deeper than the limit of %d levels", value.MaxDepth)
)

// length returns the length of something like an array, which must be within the limit.
func (r *run) length(v goja.Value) (n int64) {
	if o, ok := v.(*goja.Object); ok {
		if length := o.Get("length"); length != nil {
			n = length.ToInteger()
		}
	}
	if n > java.MaxItems {
		panic(r.newError(errLongArray))
	}
	return max(n, 0)
}

func (r *run) checkFlat(v goja.Value, levels int64, depth int, budget *int64) {
	o, ok := v.(*goja.Object)
	if !ok || depth > 0 && o.ClassName() != "Array" {
		return
	}
	size := r.length(o)
	if *budget -= size; *budget < 0 {
		panic(r.newError(errLongArray))
	}
	if depth > value.MaxDepth {
		panic(r.newError(errDeep))
	}
	for i := 0; int64(i) < size && int64(depth) < levels; i++ {
		r.checkFlat(o.Get(strconv.Itoa(i)), levels, depth+1, budget)
	}
}

func (r *run) guardJSON(object *goja.Object) {
	r.before(object, "parse", func(c *goja.FunctionCall) {
		text := c.Argument(0).ToString()
		c.Arguments = []goja.Value{text, c.Argument(1)}
		// encoding/json refuses deep nesting, at which goja's reader would overflow the stack.
		if data := []byte(text.String()); len(data) > maxNesting {
			var syntax *json.SyntaxError
			if err := json.Unmarshal(data, new(json.RawMessage)); errors.As(err, &syntax) {
				e, _ := r.vm.New(r.vm.Get("SyntaxError"), r.vm.ToValue(syntax.Error()))
				panic(e)
			}
		}
	})
	r.before(object, "stringify", func(c *goja.FunctionCall) {
		replacer := c.Argument(1)
		_, isFunction := goja.AssertFunction(replacer)
		if _, isObject := replacer.(*goja.Object); isObject && !isFunction {
			return // a list of names leaves no place for a check
		}
		depths, size := map[goja.Value]int{}, 0
		measure := func(call goja.FunctionCall) goja.Value {
			v := call.Argument(1)
			if isFunction {
				v = invoke(replacer, call.This, call.Arguments...)
			}
			switch v := v.(type) {
			case goja.String:
				size += v.Length()
			case *goja.Object:
				if depths[v] = depths[call.This] + 1; depths[v] > value.MaxDepth {
					panic(r.newError(errDeep))
				}
			}
			size += 2 + len(call.Argument(0).String())
			r.limitText(float64(size))
			return v
		}
		c.Arguments = []goja.Value{c.Argument(0), r.vm.ToValue(measure), c.Argument(2)}
	})
}
