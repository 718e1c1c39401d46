package core

import "github.com/potok/potok/internal/lang/expr"

// The executions that an expression can reach from its own.

// isInstance reports whether Camunda 7 would run e's token in the process instance's own execution.
func (e *env) isInstance() bool { return e.step.localScope(e.t).isProcess() }

func (e *env) Instance() expr.Execution {
	instance := &env{step: e.step, t: e.step.process(e.t)}
	if e.isInstance() {
		instance.event, instance.cancelled = e.event, e.cancelled
	}
	return instanceEnv{instance, e}
}

// instanceEnv is a process instance, seen from one of its tokens.
type instanceEnv struct {
	*env
	from *env
}

func (e instanceEnv) Instance() expr.Execution { return e }

func (e instanceEnv) Context() expr.Context {
	c := e.env.Context()
	c.Element, c.ElementName = "", ""
	if e.from.isInstance() {
		own := e.from.Context()
		c.Element, c.ElementName, c.Flow = own.Element, own.ElementName, own.Flow
	}
	return c
}

func (e *env) Caller() expr.Execution {
	caller := e.step.process(e.t).Parent
	if caller == 0 || !e.isInstance() {
		return nil
	}
	return e.step.env(e.step.token(caller))
}

func (e *env) Enclosing(element string) expr.Execution {
	for t := e.t; t != nil; t = e.step.outerScope(t) {
		id := e.step.node(t).ID
		if t.isProcess() {
			id = e.step.definition(t).Ref()
		}
		if id == element {
			return e.step.env(t)
		}
	}
	return nil
}

func (e *env) Holder(name string, local bool) int64 {
	if _, ok := e.extra[name]; ok && !local {
		return 0
	}
	holder, found := e.step.owner(e.t, name)
	if home := e.home(); local && holder != e.t && holder != home || !found {
		return 0
	}
	return holder.Key
}
