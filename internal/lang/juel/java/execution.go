package java

import (
	"strconv"
	"strings"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// Execution is Camunda 7's DelegateExecution. The zero Execution is the Session's environment.
type Execution struct{ other expr.Execution }

// Typed is a variable with its type, as getVariableTyped returns it.
type Typed struct{ value.Value }

func id(key int64) any {
	if key == 0 {
		return nil
	}
	return strconv.FormatInt(key, 10)
}

// idIn is [id], except that an imported instance keeps the id that applications have stored.
func idIn(c expr.Context, key int64) any {
	switch {
	case key == c.Instance && c.OldInstance != "":
		return c.OldInstance
	case key == c.Root && c.OldRoot != "":
		return c.OldRoot
	}
	return id(key)
}

// of returns the environment behind e.
func (s *Session) of(e Execution) expr.Execution {
	if e.other != nil {
		return e.other
	}
	return s.execution()
}

func (s *Session) contextOf(e Execution) expr.Context {
	if e.other != nil {
		return e.other.Context()
	}
	return s.context()
}

// related returns another execution, or null. It is the same object each time.
func (s *Session) related(other expr.Execution) any {
	if other == nil {
		return nil
	}
	key := other.Context().Key
	if s.others[key] == nil {
		if s.others == nil {
			s.others = map[int64]expr.Execution{}
		}
		s.others[key] = other
	}
	return Execution{s.others[key]}
}

func (c call) variables(in scope) *Map {
	all := &Map{}
	for _, name := range c.names(in) {
		x, _ := c.variable(in, name)
		all.Set(name, x)
	}
	return all
}

func (c call) names(in scope) []string {
	names := c.of(in.Execution).Variables(in.local).Names()
	c.Spend(len(names))
	return names
}

func (c call) typed(in scope) any {
	if v, ok := c.stored(in, c.text(0)); ok {
		return Typed{v}
	}
	return nil
}

func (c call) removeVariables(in scope, names ...any) any {
	for _, name := range names {
		c.forget(in, c.Text(name))
		c.of(in.Execution).Remove(c.Text(name), in.local)
	}
	return nil
}

// scopeMethods is VariableScope, where each method has a twin with "Local" in its name.
var scopeMethods = func() methods[Execution] {
	m := methods[Execution]{}
	for pattern, f := range map[string]func(c call, in scope) any{
		"getVariable*Typed/1":  call.typed,
		"getVariable*Typed/2":  call.typed,
		"getVariables*/0":      func(c call, in scope) any { return c.variables(in) },
		"getVariables*Typed/0": func(c call, in scope) any { return c.variables(in) },
		"getVariables*Typed/1": func(c call, in scope) any { return c.variables(in) },
		"hasVariable*/1":       func(c call, in scope) any { return c.typed(in) != nil },
		"hasVariables*/0":      func(c call, in scope) any { return len(c.names(in)) > 0 },
		"getVariableNames*/0":  func(c call, in scope) any { return listOf(c.names(in)) },
		"removeVariable*/1":    func(c call, in scope) any { return c.removeVariables(in, c.args[0]) },
		"removeVariables*/1":   func(c call, in scope) any { return c.removeVariables(in, Items(c.args[0])...) },
		"removeVariables*/0": func(c call, in scope) any {
			in.local = true // Camunda 7 leaves the outer scopes alone in both
			return c.removeVariables(in, listOf(c.names(in)).Items...)
		},
		"getVariable*/1": func(c call, in scope) any {
			x, _ := c.variable(in, c.text(0))
			return x
		},
		"setVariable*/2": func(c call, in scope) any {
			c.setVariable(in, c.text(0), c.args[1])
			return nil
		},
		"setVariables*/1": func(c call, in scope) any {
			vars := asMap(c.args[0])
			for _, name := range vars.keys {
				c.setVariable(in, name, vars.Get(name))
			}
			return nil
		},
	} {
		m[strings.Replace(pattern, "*", "", 1)] = func(c call, e Execution) any { return f(c, scope{e, false}) }
		m[strings.Replace(pattern, "*", "Local", 1)] = func(c call, e Execution) any { return f(c, scope{e, true}) }
	}
	// VariableContext, which decisions see.
	m["resolve/1"], m["containsVariable/1"] = m["getVariableTyped/1"], m["hasVariable/1"]
	return withGetters(m, map[string]func(expr.Context) any{
		"getProcessInstanceId":   func(c expr.Context) any { return idIn(c, c.Instance) },
		"getProcessDefinitionId": func(c expr.Context) any { return c.DefinitionID },
		"getProcessDefinition":   definitionOf,
		"getTenantId":            func(c expr.Context) any { return orNull(c.Tenant) },
		"getEventName":           func(c expr.Context) any { return orNull(c.Event) },
	})
}()

func withGetters(m methods[Execution], getters map[string]func(expr.Context) any) methods[Execution] {
	for name, get := range getters {
		m[name+"/0"] = func(c call, e Execution) any { return get(c.contextOf(e)) }
	}
	return m
}

func definitionOf(c expr.Context) any {
	return mapOf("id", c.DefinitionID, "key", c.Process, "name", orNull(c.ProcessName), "version", int32(c.Version),
		"versionTag", orNull(c.VersionTag), "deploymentId", id(c.Deployment), "tenantId", orNull(c.Tenant))
}

// activityInstance is the id of an element instance. That of a process is its key alone.
func activityInstance(c expr.Context, element string, key int64) any {
	if key == c.Instance || key == 0 {
		return idIn(c, c.Instance)
	}
	return element + ":" + strconv.FormatInt(key, 10)
}

var executionMethods = withGetters(methods[Execution]{
	"getProcessInstance/0": func(c call, e Execution) any { return c.related(c.of(e).Instance()) },
	"getSuperExecution/0":  func(c call, e Execution) any { return c.related(c.of(e).Caller()) },
	"setProcessBusinessKey/1": func(c call, e Execution) any {
		c.of(e).SetBusinessKey(c.text(0))
		return nil
	},
	"setVariable/3": func(c call, e Execution) any {
		target, ok := c.related(c.of(e).Enclosing(c.text(2))).(Execution)
		if !ok {
			Failf("setVariable(): %.100q is neither the current activity nor a subprocess around it", c.text(2))
		}
		c.setVariable(scope{target, true}, c.text(0), c.args[1])
		return nil
	},
}, map[string]func(expr.Context) any{
	"getId":                    func(c expr.Context) any { return idIn(c, c.Key) },
	"getParentId":              func(c expr.Context) any { return idIn(c, c.Parent) },
	"getRootProcessInstanceId": func(c expr.Context) any { return idIn(c, c.Root) },
	"getBusinessKey":           func(c expr.Context) any { return orNull(c.BusinessKey) },
	"getProcessBusinessKey":    func(c expr.Context) any { return orNull(c.BusinessKey) },
	"getCurrentActivityId":     func(c expr.Context) any { return orNull(c.Element) },
	"getActivityId":            func(c expr.Context) any { return orNull(c.Element) },
	"getCurrentActivityName":   func(c expr.Context) any { return orNull(c.ElementName) },
	"getCurrentTransitionId":   func(c expr.Context) any { return orNull(c.Flow) },
	"getCaseInstanceId":        func(expr.Context) any { return nil },
	"getVariableScopeKey":      func(expr.Context) any { return "execution" },
	"isCanceled":               func(c expr.Context) any { return c.Cancelled },
	"getActivityInstanceId":    func(c expr.Context) any { return activityInstance(c, c.Element, c.Key) },
	"getParentActivityInstanceId": func(c expr.Context) any {
		return activityInstance(c, c.ParentElement, c.Parent)
	},
})

// valueType returns Camunda 7's ValueType, whose name is all that models use.
func (c call) valueType(t Typed) any {
	kind := t.Type
	if kind == "" {
		switch x := c.Decode(t.Value); x.(type) {
		case nil:
			kind = "null"
		case string:
			kind = "string"
		case bool:
			kind = "boolean"
		case *List, *Map:
			kind = value.Object
		default:
			kind = typeOf(x)
		}
	}
	return mapOf("name", strings.ToLower(string(kind)))
}

var typedMethods = methods[Typed]{
	"getValue/0":                   func(c call, t Typed) any { return c.Decode(t.Value) },
	"getType/0":                    call.valueType,
	"getValueSerialized/0":         func(_ call, t Typed) any { return t.String() },
	"isTransient/0":                func(_ call, t Typed) any { return t.Transient },
	"getFilename/0":                func(_ call, t Typed) any { return orNull(t.Info["filename"]) },
	"getMimeType/0":                func(_ call, t Typed) any { return orNull(t.Info["mimeType"]) },
	"getEncoding/0":                func(_ call, t Typed) any { return orNull(t.Info["encoding"]) },
	"getObjectTypeName/0":          func(_ call, t Typed) any { return orNull(t.Info["objectTypeName"]) },
	"getSerializationDataFormat/0": func(_ call, t Typed) any { return orNull(t.Info["serializationDataFormat"]) },
}
