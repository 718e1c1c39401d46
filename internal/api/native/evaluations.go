package native

import (
	"context"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// Evaluation is the result of a decision, with its grounds.
type Evaluation struct {
	Key        int64             `json:"key"`
	Decision   string            `json:"decision" doc:"The decision's id in its model."`
	Definition int64             `json:"definition" doc:"The decision's version."`
	Tenant     string            `json:"tenant"`
	Time       time.Time         `json:"time"`
	User       string            `json:"user,omitempty"`
	Instance   int64             `json:"instance,omitempty" doc:"The instance that asked for it."`
	Token      int64             `json:"token,omitempty"`
	Element    string            `json:"element,omitempty"`
	Result     value.Value       `json:"result"`
	Error      string            `json:"error,omitempty"`
	Trace      []DecisionOutcome `json:"trace" doc:"Every decision that ran, required ones first."`
}

// DecisionOutcome is what one decision of an evaluation gave.
type DecisionOutcome struct {
	ID     string         `json:"id"`
	Name   string         `json:"name"`
	Kind   string         `json:"kind" doc:"The DMN element of its logic, such as decisionTable."`
	Result value.Value    `json:"result"`
	Inputs []DecisionCell `json:"inputs"`
	Rules  []MatchedRule  `json:"rules"`
}

// MatchedRule is a row of a decision table that matched.
type MatchedRule struct {
	ID      string         `json:"id"`
	Index   int            `json:"index" doc:"From 1."`
	Outputs []DecisionCell `json:"outputs"`
}

// DecisionCell is the value of an input or output column.
type DecisionCell struct {
	ID    string      `json:"id"`
	Label string      `json:"label,omitempty"`
	Name  string      `json:"name,omitempty"`
	Value value.Value `json:"value"`
}

func traceOf(o expr.Outcome) []DecisionOutcome {
	cell := func(c expr.Cell) DecisionCell { return DecisionCell(c) }
	rule := func(r expr.Rule) MatchedRule { return MatchedRule{r.ID, r.Index, each(r.Outputs, cell)} }
	return each(o.Evaluated, func(e expr.Evaluated) DecisionOutcome {
		return DecisionOutcome{e.ID, e.Name, e.Kind, e.Value, each(e.Inputs, cell), each(e.Rules, rule)}
	})
}

func evaluationOf(e engine.Evaluation) Evaluation {
	return Evaluation{e.Key, e.DecisionID, e.Decision, e.Tenant, e.Time.Time(), e.User, e.Instance, e.Token, e.Element,
		e.Outcome.Value, e.Failure, traceOf(e.Outcome)}
}

func (a *API) evaluationReads() {
	reply(a,
		op{id: "listEvaluations", route: "GET /evaluations", summary: "List evaluations of decisions, newest first"},
		func(ctx context.Context, actor access.Actor, in *struct {
			Listing
			TenantFilter
			Decision   string `query:"decision" doc:"The decision's id in its model."`
			Definition int64  `query:"definition" doc:"The decision's version."`
			Instance   int64  `query:"instance"`
		}) (Page[Evaluation], error) {
			c := in.conditions().eq("decisionId", in.Decision).eq("decision", in.Definition).eq("instance", in.Instance)
			return search(ctx, actor, a.Query.Evaluations, in.Listing, c, "-time", evaluationOf)
		})
	getRoute(a,
		op{id: "getEvaluation", route: "GET /evaluations/{key}", summary: "Get an evaluation with its matched rules"},
		func() *query.Collection[engine.Evaluation] { return a.Query.Evaluations }, evaluationOf)
}
