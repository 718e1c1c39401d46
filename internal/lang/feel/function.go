package feel

import (
	"slices"
	"strings"
)

// Function is a function as a value.
type Function struct {
	Name   string
	Params []Field
	Result *Type
	// Body gets one argument for each parameter, converted to its type.
	Body func(ev *Eval, args *Context) Value

	overloads []overload // of a built-in, in place of the above
}

func (f *Function) String() string {
	names := make([]string, len(f.Params))
	for i, p := range f.Params {
		names[i] = p.Name
	}
	return "function(" + strings.Join(names, ", ") + ")"
}

// FunctionOf returns the expression whose value is a closure.
func FunctionOf(name string, params []Field, body Expr) Expr {
	return func(ev *Eval, s *Scope) Value {
		ev.Step(2)
		return &Function{Name: name, Params: params, Body: func(ev *Eval, args *Context) Value {
			return body(ev, s.With(args))
		}}
	}
}

// Call calls a function. The names are nil for a call by position.
func (ev *Eval) Call(callee Value, names []string, args []Value) Value {
	f, ok := callee.(*Function)
	if !ok {
		return ev.Warn("cannot call a %s", KindOf(callee))
	}
	ev.Enter()
	defer ev.Leave()
	if f.overloads != nil {
		return ev.callBuiltin(f, names, args)
	}
	if names == nil && len(args) != len(f.Params) {
		return ev.Warn("%s cannot take %d arguments", f, len(args))
	}
	ev.Step(len(f.Params) * (1 + len(names)/8))
	bound := &Context{entries: make([]entry, 0, len(f.Params))}
	for i, param := range f.Params {
		var arg Value
		if names != nil {
			i = slices.Index(names, param.Name)
		}
		if i >= 0 {
			if arg, ok = ev.Coerce(args[i], param.Type); !ok {
				return nil
			}
		}
		bound.Set(param.Name, arg)
	}
	for _, name := range names {
		if bound.find(name) < 0 {
			return ev.Warn("%s has no parameter %q", f, name)
		}
	}
	result, _ := ev.Coerce(f.Body(ev, bound), f.Result)
	return result
}

// call compiles the arguments of a call. The name is for warnings.
func (p *parser) call(callee Expr, name string) node {
	var names []string
	var args []Expr
	var last node
	p.separated(")", func() {
		end := p.scanNewName("")
		named := end > p.at && p.tokens[end].is(":")
		if args != nil && named != (names != nil) {
			p.fail("name all the arguments or none")
		}
		if named {
			names = append(names, p.spelling(p.at, end))
			p.at = end + 1
		}
		last = p.expression()
		args = append(args, last.eval)
	})
	eval := func(ev *Eval, s *Scope) Value {
		f := callee(ev, s)
		if f == nil && name != "" {
			return ev.Warn("no function is named %q", name)
		}
		return ev.Call(f, names, ev.each(args, s))
	}
	// Tables are full of date("...") and its kin, which are read here once.
	if text, ok := last.value.(string); ok && len(args) == 1 && names == nil {
		if t := builtinTypes[name]; t != nil && t.Kind >= KindDate && t.Kind <= KindDateTime {
			if v, ok := ParseTemporal(text, t.Kind, p.opts.Mode); ok {
				builtin := builtins[name]
				return node{eval: func(ev *Eval, s *Scope) Value {
					if callee(ev, s) == builtin {
						return v
					}
					return eval(ev, s)
				}}
			}
		}
	}
	return node{eval: eval}
}

// function compiles a definition, after "function(".
func (p *parser) function() node {
	defer p.unbind(len(p.bindings))
	var params []Field
	p.separated(")", func() {
		param := Field{Name: p.newName("")}
		if p.accept(":") {
			param.Type = p.typ()
		}
		params = append(params, param)
		p.bind(param.Name)
	})
	if p.ahead(1).is("{") && p.accept("external") {
		definition := p.expression().eval
		return node{eval: FunctionOf("", params, Java(params, func(ev *Eval, s *Scope) Value {
			return ev.property(definition(ev, s), "java")
		}))}
	}
	return node{eval: FunctionOf("", params, p.expression().eval)}
}
