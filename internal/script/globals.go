package script

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/potok/potok/internal/juel/java"
)

// javaMethods are added to strings, numbers and booleans, where a script names them.
var javaMethods = []string{
	"equals", "equalsIgnoreCase", "contains", "isEmpty", "isBlank", "compareTo", "compareToIgnoreCase", "matches",
	"replaceFirst", "hashCode", "stringValue", "numberValue", "boolValue", "intValue", "longValue", "doubleValue", "booleanValue",
}

func (r *run) defineGlobals() {
	global := r.vm.GlobalObject()
	names := r.vm.NewDynamicObject(globals{r, map[string]goja.Value{}})
	_ = names.SetPrototype(global.Prototype())
	_ = global.SetPrototype(names)
	// "var total = total + 1" must see the variable, not an undefined global.
	for _, name := range r.outline.globalVars {
		if v := names.Get(name); v != nil {
			_ = global.Set(name, v)
		}
	}
	for _, name := range javaMethods {
		if !r.outline.members[name] {
			continue
		}
		method := r.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			return r.give(func() any { return r.session.Call(r.toJava(call.This, 0), name, r.allToJava(call.Arguments)) })
		})
		for class, example := range map[string]any{"String": "", "Number": 0.0, "Boolean": false} {
			if java.HasMethod(example, name) {
				_ = r.prototype(class).DefineDataProperty(name, method, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE)
			}
		}
	}
}

func (r *run) prototype(class string) *goja.Object {
	return r.vm.Get(class).(*goja.Object).Get("prototype").(*goja.Object)
}

// globals resolves the names that JavaScript does not know, when they are first used.
type globals struct {
	*run
	provided map[string]goja.Value
}

func (g globals) Get(name string) (v goja.Value) {
	g.host(func() {
		if x, ok := g.session.Lookup(name); ok {
			v = g.toScript(x)
		} else if v, ok = g.provided[name]; !ok {
			v = g.provide(name)
			g.provided[name] = v
		}
	})
	return v
}

func (g globals) Has(name string) bool        { return g.Get(name) != nil }
func (g globals) Set(string, goja.Value) bool { return false }
func (g globals) Delete(string) bool          { return false }
func (g globals) Keys() []string              { return nil }

func (r *run) provide(name string) goja.Value {
	silent := func(goja.FunctionCall) goja.Value { return goja.Undefined() }
	switch name {
	case "print", "println":
		return r.vm.ToValue(silent)
	case "console":
		return r.objectOf(map[string]any{"log": silent, "info": silent, "warn": silent, "error": silent, "debug": silent})
	case "Packages":
		return r.javaName("")
	case "java", "org":
		return r.javaName(name)
	case "Java":
		return r.objectOf(map[string]any{
			"type": r.function(func(args []any) any { return r.class(r.session.Text(argument(args, 0))) }),
			"to":   r.function(func(args []any) any { return argument(args, 0) }),
			"from": r.function(func(args []any) any {
				items := slices.Clone(java.Items(argument(args, 0)))
				for i, x := range items {
					items[i] = r.toScript(x)
				}
				return r.vm.NewArray(items...)
			}),
		})
	}
	if java.IsBuiltin(name) {
		return r.function(func(args []any) any { return r.session.Builtin(name, args) })
	}
	if f, ok := r.session.Registered(name); ok {
		return r.function(f)
	}
	bean := map[string]any{}
	for method := range r.outline.calls[name] {
		if f, ok := r.session.Registered(name + "." + method); ok {
			bean[method] = r.function(f)
		}
	}
	if len(bean) == 0 {
		return nil
	}
	return r.objectOf(bean)
}

func (r *run) objectOf(members map[string]any) *goja.Object {
	o := r.vm.NewObject()
	for name, x := range members {
		_ = o.Set(name, x)
	}
	return o
}

func argument(args []any, i int) any {
	if i >= len(args) {
		return nil
	}
	return args[i]
}
