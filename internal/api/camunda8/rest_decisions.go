package camunda8

import (
	"maps"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/lang/expr"
)

func (g *Gateway) decisionRoutes() map[string]route {
	evaluations := source[engine.Evaluation]{records: g.query.Evaluations, columns: columns{
		"decisionEvaluationKey": numberColumn("key"), "evaluationDate": timeColumn("time"),
		"evaluationFailure":     textColumn("failure"),
		"decisionDefinitionKey": numberColumn("decision"), "rootDecisionDefinitionKey": numberColumn("decision"),
		"decisionDefinitionId": textColumn("decisionId"), "decisionDefinitionName": only(has("decision", text("name"))),
		"decisionDefinitionVersion": only(has("decision", number("version"))),
		"decisionRequirementsKey":   only(has("decision", number("parent"))),
		"processDefinitionKey":      numberColumn("definition"), "processInstanceKey": numberColumn("instance"),
		"elementInstanceKey": numberColumn("token"), "tenantId": tenantColumn,
		"state": only(
			choice(map[string]query.Filter{"EVALUATED": query.Missing("failure"), "FAILED": query.Exists("failure")})),
	}, show: func(c *call, e engine.Evaluation) object {
		o, _ := c.showEvaluation(e)
		return o
	}}
	return map[string]route{
		"POST /decision-definitions/evaluation": with((*call).evaluate),
		"POST /expression/evaluation":           (*call).evaluateExpression,
		"POST /decision-instances/search":       evaluations.search,
		"GET /decision-instances/{part}": func(c *call) (_ any, err error) {
			asked := c.request.PathValue("part")
			evaluation, _, _ := strings.Cut(asked, "-")
			if c.key, err = readKey(evaluation); err != nil {
				return nil, err
			}
			e, err := evaluations.one(c)
			if err != nil {
				return nil, err
			}
			o, part := c.showEvaluation(e)
			if o["decisionEvaluationInstanceKey"] != asked {
				return nil, refuse(codes.NotFound, "evaluation %d is kept as the one decision instance %s", e.Key,
					o["decisionEvaluationInstanceKey"])
			}
			maps.Copy(o, grounds(part))
			return o, nil
		},
	}
}

// showEvaluation shows the decision that was asked for, without those that it requires.
func (c *call) showEvaluation(e engine.Evaluation) (object, *wire.Decided_Part) {
	d, own, state := c.definition(e.Decision), expr.Evaluated{}, "EVALUATED"
	for _, evaluated := range e.Outcome.Evaluated {
		if evaluated.ID == e.DecisionID {
			own = evaluated
		}
	}
	if e.Failure != "" {
		state = "FAILED"
	}
	part := decisionPart(own)
	return object{
		"decisionEvaluationKey":         key(e.Key),
		"decisionEvaluationInstanceKey": partKey(e.Key, max(len(e.Outcome.Evaluated), 1)),
		"decisionDefinitionKey":         key(e.Decision), "rootDecisionDefinitionKey": key(e.Decision),
		"decisionDefinitionId":   e.DecisionID,
		"decisionDefinitionName": d.Name, "decisionDefinitionVersion": d.Version, "decisionDefinitionType": part.Type,
		"processDefinitionKey": key(e.Definition), "processInstanceKey": key(e.Instance),
		"rootProcessInstanceKey": key(e.Root),
		"elementInstanceKey":     key(e.Token), "evaluationDate": date(e.Time),
		"evaluationFailure": optional(e.Failure),
		"result":            jsonText(e.Outcome.Value), "state": state, "tenantId": tenantID(e.Tenant),
	}, part
}

// grounds shows the inputs of a decision table, and the rules that matched.
func grounds(p *wire.Decided_Part) object {
	return object{
		"evaluatedInputs": each(p.Inputs, func(c *wire.Decided_Cell) object {
			return object{"inputId": c.Id, "inputName": c.Name, "inputValue": c.Value}
		}),
		"matchedRules": each(p.Rules, func(r *wire.Decided_Rule) object {
			return object{"ruleId": r.Id, "ruleIndex": r.Index,
				"evaluatedOutputs": each(r.Outputs, func(c *wire.Decided_Cell) object {
					return object{
						"outputId": c.Id, "outputName": c.Name, "outputValue": c.Value, "ruleId": r.Id,
						"ruleIndex": r.Index,
					}
				})}
		}),
	}
}

func (c *call) evaluate(body struct {
	DecisionDefinitionKey          key
	DecisionDefinitionID, TenantID string
	Variables                      document
}) (any, error) {
	d, err := c.decide(c.ctx, &wire.Decide{
		Key: int64(body.DecisionDefinitionKey), Id: body.DecisionDefinitionID, Tenant: body.TenantID,
		Variables: string(body.Variables),
	})
	if err != nil {
		return nil, err
	}
	return object{
		"decisionDefinitionKey": key(d.Key), "decisionDefinitionId": d.Id, "decisionDefinitionName": d.Name,
		"decisionDefinitionVersion": d.Version,
		"decisionRequirementsKey":   key(d.RequirementsKey), "decisionRequirementsId": d.RequirementsId,
		"decisionEvaluationKey": key(d.Evaluation), "decisionInstanceKey": key(d.Instance), "output": d.Output,
		"tenantId":                   d.Tenant,
		"failedDecisionDefinitionId": optional(d.FailedId), "failureMessage": optional(d.Failure),
		"evaluatedDecisions": each(d.Parts, func(p *wire.Decided_Part) object {
			o := object{
				"decisionDefinitionKey": key(p.Key), "decisionDefinitionId": p.Id, "decisionDefinitionName": p.Name,
				"decisionDefinitionVersion": p.Version,
				"decisionDefinitionType":    p.Type, "decisionEvaluationInstanceKey": p.Evaluation, "output": p.Output,
				"tenantId": p.Tenant,
			}
			maps.Copy(o, grounds(p))
			return o
		}),
	}, nil
}
