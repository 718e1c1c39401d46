package engine

import (
	"math/rand/v2"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/value"
)

// EvaluateFEEL evaluates an expression on the given variables alone, at the engine's time. The warnings say why
// parts of it gave null.
func (e *Engine) EvaluateFEEL(
	by access.Actor, source string, vars value.Vars,
) (result value.Value, warnings []string, err error) {
	if err := by.AllowSomewhere(access.Evaluate); err != nil {
		return result, nil, err
	}
	for name, v := range vars {
		if err := value.Check(name, v); err != nil {
			return result, nil, fault.New(fault.ErrInvalid, "%v", err)
		}
	}
	program, err := feel.Compile(source)
	if err == nil {
		result, warnings, err = feel.Explain(program, expr.Static{Vars: vars, Time: e.Now(), Rand: rand.Uint64})
	}
	if err != nil {
		return result, nil, fault.New(fault.ErrInvalid, "%v", err)
	}
	return result, warnings, nil
}
