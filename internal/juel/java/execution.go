package java

import (
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/expr"
	"github.com/potok/potok/internal/value"
)

// Execution is Camunda 7's DelegateExecution, over the Session's environment.
type Execution struct{}

// Task is Camunda 7's DelegateTask, over the Session's environment.
type Task struct{}

// Typed is a variable with its type, as getVariableTyped returns it.
type Typed struct{ value.Value }

func id(key int64) any {
	if key == 0 {
		return nil
	}
	return strconv.FormatInt(key, 10)
}

// scopeMethods is VariableScope, where each method has a twin that ends in "Local".
var scopeMethods = func() methods[struct{}] {
	m := methods[struct{}]{}
	for suffix, local := range map[string]bool{"": false, "Local": true} {
		add := func(name string, f func(c call) any) {
			m[strings.Replace(name, "*", suffix, 1)] = func(c call, _ struct{}) any { return f(c) }
		}
		typed := func(c call) any {
			if v, ok := c.stored(c.text(0), local); ok {
				return Typed{v}
			}
			return nil
		}
		remove := func(c call, names ...any) any {
			for _, name := range names {
				c.execution().Remove(c.Text(name), local)
				c.forget(c.Text(name))
			}
			return nil
		}
		add("getVariable*Typed/1", typed)
		add("getVariable*Typed/2", typed)
		add("hasVariable*/1", func(c call) any { return typed(c) != nil })
		add("hasVariables*/0", func(c call) any { return len(c.execution().Variables(local)) > 0 })
		add("getVariableNames*/0", func(c call) any { return listOf(c.execution().Variables(local).Names()) })
		add("removeVariable*/1", func(c call) any { return remove(c, c.args[0]) })
		add("removeVariables*/1", func(c call) any { return remove(c, Items(c.args[0])...) })
		add("getVariable*/1", func(c call) any {
			x, _ := c.variable(c.text(0), local)
			return x
		})
		add("getVariables*/0", func(c call) any {
			all := &Map{}
			for _, name := range c.execution().Variables(local).Names() {
				x, _ := c.variable(name, local)
				all.Set(name, x)
			}
			return all
		})
		add("setVariable*/2", func(c call) any {
			c.setVariable(c.text(0), c.args[1], local)
			return nil
		})
		add("setVariables*/1", func(c call) any {
			vars := asMap(c.args[0])
			for _, name := range vars.keys {
				c.setVariable(name, vars.Get(name), local)
			}
			return nil
		})
	}
	// VariableContext, which decisions see.
	m["resolve/1"], m["containsVariable/1"] = m["getVariableTyped/1"], m["hasVariable/1"]
	for name, get := range map[string]func(expr.Context) any{
		"getProcessInstanceId":   func(c expr.Context) any { return id(c.Instance) },
		"getProcessDefinitionId": func(c expr.Context) any { return c.DefinitionID },
		"getTenantId":            func(c expr.Context) any { return orNull(c.Tenant) },
		"getEventName":           func(c expr.Context) any { return orNull(c.Event) },
	} {
		m[name+"/0"] = func(c call, _ struct{}) any { return get(c.context()) }
	}
	return m
}()

var executionMethods = methods[Execution]{
	"getId/0":                  func(c call, _ Execution) any { return id(c.context().Key) },
	"getParentId/0":            func(c call, _ Execution) any { return id(c.context().Parent) },
	"getBusinessKey/0":         func(c call, _ Execution) any { return orNull(c.context().BusinessKey) },
	"getProcessBusinessKey/0":  func(c call, _ Execution) any { return orNull(c.context().BusinessKey) },
	"getCurrentActivityId/0":   func(c call, _ Execution) any { return orNull(c.context().Element) },
	"getActivityId/0":          func(c call, _ Execution) any { return orNull(c.context().Element) },
	"getCurrentActivityName/0": func(c call, _ Execution) any { return orNull(c.context().ElementName) },
	"getCurrentTransitionId/0": func(c call, _ Execution) any { return orNull(c.context().Flow) },
	"getCaseInstanceId/0":      func(call, Execution) any { return nil },
	"isCanceled/0":             func(c call, _ Execution) any { return c.context().Cancelled },
	"getActivityInstanceId/0": func(c call, _ Execution) any {
		return c.context().Element + ":" + strconv.FormatInt(c.context().Key, 10)
	},
	"getProcessInstance/0": func(c call, _ Execution) any {
		ctx, instance := c.context(), &Map{}
		instance.Set("id", id(ctx.Instance))
		instance.Set("processInstanceId", id(ctx.Instance))
		instance.Set("processDefinitionId", ctx.DefinitionID)
		instance.Set("businessKey", orNull(ctx.BusinessKey))
		instance.Set("processBusinessKey", orNull(ctx.BusinessKey))
		instance.Set("tenantId", orNull(ctx.Tenant))
		return instance
	},
	"setProcessBusinessKey/1": func(c call, _ Execution) any {
		c.execution().SetBusinessKey(c.text(0))
		return nil
	},
}

var taskMethods = func() methods[Task] {
	m := methods[Task]{
		"getExecution/0":   func(call, Task) any { return Execution{} },
		"getExecutionId/0": func(c call, _ Task) any { return id(c.context().Key) },
	}
	title := func(name string) string { return strings.ToUpper(name[:1]) + name[1:] }
	get := func(c call, name string) any { return c.Decode(c.execution().Task().Attribute(name)) }
	set := func(c call, name string, x any) any {
		must(c.execution().Task().SetAttribute(name, c.Encode(x)))
		return nil
	}
	writable := []string{"name", "description", "assignee", "owner", "priority", "dueDate", "followUpDate"}
	for _, name := range writable {
		m["set"+title(name)+"/1"] = func(c call, _ Task) any { return set(c, name, c.args[0]) }
	}
	for _, name := range append(writable, "id", "createTime", "taskDefinitionKey", "candidateUsers", "candidateGroups") {
		m["get"+title(name)+"/0"] = func(c call, _ Task) any { return get(c, name) }
	}
	for _, kind := range []string{"User", "Group"} {
		name := "candidate" + kind + "s"
		change := func(c call, add bool, names ...any) any {
			var all []any
			if old := get(c, name); old != nil {
				all = Items(old)
			}
			for _, x := range names {
				c.Spend(len(all))
				x := any(c.Text(x))
				if !add {
					all = slices.DeleteFunc(all, func(y any) bool { return c.Equals(x, y) })
				} else if !slices.Contains(all, x) {
					all = append(all, x)
				}
			}
			return set(c, name, &List{Items: all})
		}
		m["addCandidate"+kind+"/1"] = func(c call, _ Task) any { return change(c, true, c.args[0]) }
		m["addCandidate"+kind+"s/1"] = func(c call, _ Task) any { return change(c, true, Items(c.args[0])...) }
		m["deleteCandidate"+kind+"/1"] = func(c call, _ Task) any { return change(c, false, c.args[0]) }
	}
	return m
}()

var typedMethods = methods[Typed]{
	"getValue/0":                   func(c call, t Typed) any { return c.Decode(t.Value) },
	"getValueSerialized/0":         func(_ call, t Typed) any { return t.String() },
	"isTransient/0":                func(_ call, t Typed) any { return t.Transient },
	"getFilename/0":                func(_ call, t Typed) any { return orNull(t.Info["filename"]) },
	"getMimeType/0":                func(_ call, t Typed) any { return orNull(t.Info["mimeType"]) },
	"getEncoding/0":                func(_ call, t Typed) any { return orNull(t.Info["encoding"]) },
	"getObjectTypeName/0":          func(_ call, t Typed) any { return orNull(t.Info["objectTypeName"]) },
	"getSerializationDataFormat/0": func(_ call, t Typed) any { return orNull(t.Info["serializationDataFormat"]) },
}
