package script

import "github.com/potok/potok/internal/lang/juel/java"

// javaMethods are added to strings, numbers and booleans, where a script names them.
var javaMethods = []string{
	"equals", "equalsIgnoreCase", "contains", "isEmpty", "isBlank", "compareTo", "compareToIgnoreCase", "matches",
	"replaceFirst", "hashCode", "stringValue", "numberValue", "boolValue", "intValue", "longValue", "doubleValue",
	"booleanValue",
}

// namespace is a package, a class, a bean or a function.
type namespace struct {
	members map[string]any
	call    func(args []any) any // nil if it cannot be called
}

func (n *namespace) member(name string) any {
	if x, ok := n.members[name]; ok {
		return x
	}
	return undefined
}

// global resolves a name that JavaScript does not know.
func (r *run) global(name string) any {
	if x, ok := r.session.Lookup(name); ok {
		return x
	}
	x, ok := r.provided[name]
	if !ok {
		if r.provided == nil {
			r.provided = map[string]any{}
		}
		r.session.Spend(stepsPerObject)
		x = r.provide(name)
		r.provided[name] = x
	}
	return x
}

func (r *run) provide(name string) any {
	switch {
	case name == "Packages":
		return r.javaName("")
	case name == "java" || name == "org":
		return r.javaName(name)
	case java.IsBuiltin(name):
		return &namespace{call: func(args []any) any { return r.session.Builtin(name, args) }}
	}
	if f, ok := r.session.Registered(name); ok {
		return &namespace{call: f}
	}
	bean := map[string]any{}
	for method := range r.outline.calls[name] {
		if f, ok := r.session.Registered(name + "." + method); ok {
			bean[method] = &namespace{call: f}
		}
	}
	if len(bean) == 0 {
		return undefined
	}
	return &namespace{members: bean}
}
