// Package feel compiles and evaluates FEEL, the expression language of DMN, on
// exact decimals.
//
// [Compile] is all that a process model needs. Package dmn builds boxed
// expressions from the rest: [Parse], [Eval], [Scope] and the values.
package feel

import (
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// Mode chooses whose rules apply where Camunda and the DMN standard differ.
type Mode uint8

// The modes.
const (
	Camunda Mode = iota
	Standard
)

// Compile compiles an expression, given without a leading "=", under Camunda's
// rules. The error is a [*SyntaxError].
func Compile(source string) (expr.Program, error) {
	var unknown []string
	opts := Options{Unknown: func(name string) { unknown = append(unknown, name) }}
	n, p, err := parse(source, opts, (*parser).expression)
	if err != nil {
		return nil, err
	}
	return &program{source: source, root: n, reads: p.reads, unknown: unknown}, nil
}

// UnknownFunctions returns the names that p calls and that nothing defines. Such a call gives null.
func UnknownFunctions(p expr.Program) []string {
	if p, ok := p.(*program); ok {
		return p.unknown
	}
	return nil
}

// Is reports whether p is FEEL.
func Is(p expr.Program) bool {
	_, ok := p.(*program)
	return ok
}

type program struct {
	source  string
	root    node
	reads   []string
	unknown []string
}

func (p *program) Source() string          { return p.source }
func (p *program) Reads() ([]string, bool) { return p.reads, true }

func (p *program) Eval(env expr.Env) (value.Value, error) {
	if p.root.form == formName {
		// A variable passes through undecoded, and so keeps its type.
		v, _ := env.Get(p.root.name)
		v.Transient = false
		return value.Value{JSON: v.Bytes(), Type: v.Type, Info: v.Info}, nil
	}
	return p.run(&Eval{Env: env})
}

func (p *program) run(ev *Eval) (result value.Value, err error) {
	defer ev.Recover(&err)
	return ev.Encode(p.root.eval(ev, nil)), nil
}

// Explain evaluates a program and also says why parts of it gave null, such as
// a missing variable. A program of another language gives no warnings.
func Explain(p expr.Program, env expr.Env) (result value.Value, warnings []string, err error) {
	own, ok := p.(*program)
	if !ok {
		result, err = p.Eval(env)
		return result, nil, err
	}
	ev := &Eval{Env: env, Explain: true}
	result, err = own.run(ev)
	return result, ev.Warnings, err
}
