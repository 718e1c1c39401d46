package dmn

import (
	"strings"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/lang/javaser"
	"github.com/potok/potok/internal/value"
)

// hostedEnv lets a decision read the objects of a Java application, and call its beans.
type hostedEnv struct {
	expr.Hosted
	ev *feel.Eval
}

func newEval(env expr.Env) *feel.Eval {
	ev := &feel.Eval{Env: env}
	if hosted, ok := env.(expr.Hosted); ok {
		ev.Env = hostedEnv{hosted, ev}
	}
	return ev
}

func (e hostedEnv) Get(name string) (value.Value, bool) {
	v, found := e.Hosted.Get(name)
	if !needsClass(v) {
		return v, found
	}
	return e.ask("variable", name), true
}

// needsClass reports whether only the application can tell what an object holds, and which of that are dates.
func needsClass(v value.Value) bool {
	if javaser.Holds(v) {
		_, unreadable := javaser.Open(v)
		return unreadable != nil
	}
	class := v.Info["objectTypeName"]
	return v.Type == value.Object && class != "" && !strings.HasPrefix(class, "java.util.")
}

// evaluate has the application evaluate JUEL, to which it adds the names that only the decision has.
func (e hostedEnv) evaluate(p expr.Program, s *feel.Scope) value.Value {
	var namesAndValues []value.Value
	names, _ := p.Reads()
	for _, name := range names {
		original, _ := e.Hosted.Get(name)
		if v, bound := s.Get(name); bound && !needsClass(original) {
			namesAndValues = append(namesAndValues, value.Text(name), javaUntyped.encode(e.ev, v))
		}
	}
	return e.ask("expression", p.Source(), namesAndValues...)
}

func (e hostedEnv) ask(kind, source string, arguments ...value.Value) value.Value {
	call := expr.Call{Application: e.Application(), Kind: kind, Source: source, Want: expr.WantJSON}
	reply, err := e.Invoke(&call, arguments...)
	if err != nil {
		e.ev.Fail(err)
	}
	return reply.Value
}
