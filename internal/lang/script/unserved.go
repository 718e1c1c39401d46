package script

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dop251/goja/ast"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/juel/java"
)

// Unserved describes the calls in p that Potok's objects cannot answer.
func Unserved(p expr.Program) []string {
	if p, ok := p.(*program); ok {
		return p.outline.unserved
	}
	return nil
}

// builtIn holds the names of JavaScript's globals and of their members, as the engine lists them.
var builtIn = sync.OnceValue(func() map[string]bool {
	code, _ := engine.Compile(`(names => names(globalThis).flatMap(global =>
		[global, ...names(globalThis[global]?.prototype ?? {})]).join())(Object.getOwnPropertyNames)`, maxCompileTime)
	list, _ := (&program{code: code, outline: &outline{}, maxTime: maxCompileTime}).Eval(expr.Static{})
	names := map[string]bool{}
	for name := range strings.SplitSeq(list.String()+",console,Java,Packages,java,org", ",") {
		names[name] = true
	}
	return names
})

var word = regexp.MustCompile(`[\pL_$][\pL\pN_$]*`)

// assign notes that the script gives a value to a name, or to the names in a pattern.
func (o *outline) assign(target ast.Node, v ast.Expression) {
	switch target := target.(type) {
	case *ast.Identifier:
		o.values[target.Name.String()] = append(o.values[target.Name.String()], v)
	case *ast.ObjectPattern, *ast.ArrayPattern:
		if from, to := int(target.Idx0())-1, int(target.Idx1())-1; from >= o.patternEnd && from < to {
			o.patternEnd = min(to, len(o.source))
			for _, name := range word.FindAllString(o.source[from:o.patternEnd], -1) {
				o.values[name] = append(o.values[name], nil)
			}
		}
	}
}

// maxChain bounds how far back the receiver of a call is followed.
const maxChain = 32

// classOf tells the class of an expression's value, if that comes from the host.
func (o *outline) classOf(e ast.Expression, depth int) (class java.Class, fromHost bool) {
	if depth > maxChain {
		return java.Unknown, false
	}
	args := java.AsProperty
	if call, ok := e.(*ast.CallExpression); ok {
		e, args = call.Callee, len(call.ArgumentList)
	}
	switch e := e.(type) {
	case *ast.Identifier:
		name := e.Name.String()
		if values := o.values[name]; len(values) == 1 && args == java.AsProperty {
			return o.classOf(values[0], depth+1)
		}
		if len(o.values[name]) > 0 || o.declared[name] || builtIn()[name] {
			return java.Unknown, false
		}
		return java.ClassOfName(name, args), true
	case *ast.DotExpression:
		name := e.Identifier.Name.String()
		receiver, fromHost := o.classOf(e.Left, depth+1)
		// What map() or reduce() gives may be the script's own object.
		return receiver.Result(name, args), fromHost && (receiver != java.Unknown || !builtIn()[name])
	}
	return java.Unknown, false
}

func (o *outline) findUnserved() {
	for _, call := range o.methodCalls {
		callee := call.Callee.(*ast.DotExpression)
		name := callee.Identifier.Name.String()
		class, fromHost := o.classOf(callee.Left, 0)
		isJavaScript := builtIn()[name] && (class == java.Unknown || class == java.Text) ||
			name == "valueOf" || name == "toJSON" || name == "hasOwnProperty"
		if !fromHost || isJavaScript || slices.ContainsFunc(call.ArgumentList, isSpread) {
			continue
		}
		if fault := class.Lacks(name, len(call.ArgumentList)); fault != "" {
			o.unserved = append(o.unserved, fault)
		}
	}
	slices.Sort(o.unserved)
	o.unserved = slices.Compact(o.unserved)
}

func isSpread(e ast.Expression) bool {
	_, ok := e.(*ast.SpreadElement)
	return ok
}
