package camunda8

import (
	"cmp"
	"strings"

	"github.com/potok/potok/internal/access"
)

// evaluateExpression reads its body strictly: later releases can name an instance, whose variables must not be
// left out in silence.
func (c *call) evaluateExpression() (any, error) {
	var body struct {
		Expression, TenantID string
		Variables            document
	}
	if err := c.readStrictly(&body); err != nil {
		return nil, err
	}
	tenant, vars, err := readInput(body.TenantID, string(body.Variables))
	if err = cmp.Or(err, required("expression", body.Expression)); err != nil {
		return nil, err
	}
	allowed := c.actor.AllowSomewhere(access.Evaluate)
	if tenant != "" { // the Java client names the default tenant unasked
		allowed = c.actor.Allow(tenant, access.Evaluate)
	}
	if allowed != nil {
		return nil, allowed
	}
	reply := object{"expression": body.Expression, "result": body.Expression, "warnings": []object{}}
	source, isFEEL := strings.CutPrefix(body.Expression, "=")
	if !isFEEL { // as in a model, it stands for itself
		return reply, nil
	}
	result, warnings, err := c.engine.EvaluateFEEL(c.actor, source, vars)
	reply["result"] = document(result.Bytes())
	reply["warnings"] = each(warnings, func(text string) object { return object{"message": text} })
	return reply, err
}
