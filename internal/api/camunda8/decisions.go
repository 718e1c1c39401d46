package camunda8

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// EvaluateDecision evaluates a decision. One that fails is a reply, and no error.
func (g *Gateway) EvaluateDecision(ctx context.Context, r *wire.Decide) (*wire.Decided, error) {
	decided, err := g.decide(ctx, r)
	return decided, recode(err, fault.ErrNotFound, codes.InvalidArgument)
}

func (g *Gateway) decide(ctx context.Context, r *wire.Decide) (*wire.Decided, error) {
	variables, err := readVariables(r.Variables)
	if err != nil {
		return nil, err
	}
	ref, err := g.reference(ctx, engine.DecisionKind, r.Key, r.Id, 0, r.Tenant)
	if err != nil {
		return nil, err
	}
	e, err := g.engine.Evaluate(ctx, api.Actor(ctx), ref, variables)
	if err != nil {
		return nil, err
	}
	deployed, err := g.query.Definitions.List(ctx, access.System,
		query.And(query.Eq("deployment", e.Of.Deployment), query.Ne("kind", engine.ProcessKind)))
	if err != nil {
		return nil, err
	}
	reply := &wire.Decided{
		Key: e.Of.Key, Id: e.Of.ID, Name: e.Of.Name, Version: int32(e.Of.Version), RequirementsKey: e.Of.Parent,
		Tenant: tenantID(e.Tenant),
		Output: jsonText(e.Outcome.Value), Failure: validText(e.Failure), Instance: e.Key, Evaluation: e.Key,
	}
	if i := slices.IndexFunc(deployed, func(d engine.Definition) bool { return d.Key == e.Of.Parent }); i >= 0 {
		reply.RequirementsId = deployed[i].ID
	}
	decisions := map[string]engine.Definition{}
	for _, d := range deployed {
		if d.Kind == engine.DecisionKind {
			decisions[d.ID] = d
		}
	}
	last := e.Of.ID
	for i, evaluated := range e.Outcome.Evaluated {
		part, d := decisionPart(evaluated), decisions[evaluated.ID]
		part.Key, part.Version, part.Tenant, part.Evaluation = cmp.Or(d.Key, -1), int32(d.Version), reply.Tenant,
			partKey(e.Key, i+1)
		reply.Parts, last = append(reply.Parts, part), evaluated.ID
	}
	if e.Failure != "" {
		reply.FailedId = last
	}
	return reply, nil
}

// partKey names the nth decision that an evaluation went through.
func partKey(evaluation int64, n int) string { return fmt.Sprintf("%d-%d", evaluation, n) }

func jsonText(v value.Value) string { return validText(string(v.Bytes())) }

var decisionTypes = map[string]string{"decisionTable": "DECISION_TABLE", "literalExpression": "LITERAL_EXPRESSION"}

func decisionPart(e expr.Evaluated) *wire.Decided_Part {
	cell := func(c expr.Cell) *wire.Decided_Cell {
		return &wire.Decided_Cell{Id: c.ID, Name: cmp.Or(c.Label, c.Name), Value: jsonText(c.Value)}
	}
	return &wire.Decided_Part{
		Id: e.ID, Name: e.Name, Type: cmp.Or(decisionTypes[e.Kind], "UNKNOWN"), Output: jsonText(e.Value),
		Inputs: each(e.Inputs, cell),
		Rules: each(e.Rules, func(r expr.Rule) *wire.Decided_Rule {
			return &wire.Decided_Rule{Id: r.ID, Index: int32(r.Index), Outputs: each(r.Outputs, cell)}
		}),
	}
}
