package camunda7

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

func (d *door) addDecisions() {
	d.search("/decision-definition", &listing{
		sources: []source{stored(d.Query.Definitions, query.Eq("kind", engine.DecisionKind),
			definitionFilters("decisionDefinitionId", "includeDecisionDefinitionsWithoutTenantId"),
			func(p *params, def engine.Definition) (object, error) { return p.showDecision(def) })},
		tests: requirementsTests(tests{
			"withoutDecisionRequirementsDefinition": showsTrue(func(o object) bool {
				return textOf(o.get("decisionRequirementsDefinitionId")) == ""
			}),
		}),
		sorts: definitionSorts,
	})
	gone := ifMissing(notFound.withCode())
	d.onDefinition(engine.DecisionKind, "GET", func(c *call, def engine.Definition) (any, error) {
		return c.showDecision(def)
	}, gone)
	d.onDefinition(engine.DecisionKind, "GET /xml", sendXML("dmnXml"), gone)
	d.onDefinition(engine.DecisionKind, "GET /diagram", sendDiagram, ifMissing(badReference))
	d.onDefinition(engine.DecisionKind, "PUT /history-time-to-live", setTimeToLive, ifMissing(nullPointer))
	d.onDefinition(engine.DecisionKind, "POST /evaluate", evaluate,
		styles{missing: notFound.withCode(), refused: restFailure})

	d.search("/decision-requirements-definition", &listing{
		sources: []source{derived(d.Query.Definitions, query.Eq("kind", engine.RequirementsKind),
			definitionFilters("decisionRequirementsDefinitionId",
				"includeDecisionRequirementsDefinitionsWithoutTenantId"),
			func(p *params, def engine.Definition) ([]object, error) {
				file, err := p.decisionFile(def.Key)
				if !file.shown() {
					return nil, err
				}
				return []object{showDefinition(def)}, err
			})},
		sorts: definitionSorts,
	})
	invalid := ifMissing(badRequest.withCode())
	d.onDefinition(engine.RequirementsKind, "GET", func(_ *call, def engine.Definition) (any, error) {
		return showDefinition(def), nil
	}, invalid)
	d.onDefinition(engine.RequirementsKind, "GET /xml", sendXML("dmnXml"), invalid)
	d.onDefinition(engine.RequirementsKind, "GET /diagram", sendDiagram, ifMissing(notValid))
	d.addDecisionHistory()
}

func requirementsTests(t tests) tests {
	for _, name := range []string{"decisionRequirementsDefinitionId", "decisionRequirementsDefinitionKey"} {
		t[name] = shows(name)
	}
	return t
}

// decisionFile is a DMN file and its decisions.
type decisionFile struct {
	requirements engine.Definition
	decisions    []engine.Definition
}

// shown reports whether Camunda would have a requirements definition for the file.
func (f decisionFile) shown() bool { return len(f.decisions) > 1 }

func (f decisionFile) fields() object {
	return object{
		{"decisionRequirementsDefinitionId", when(f.shown(), f.requirements.Ref())},
		{"decisionRequirementsDefinitionKey", when(f.shown(), f.requirements.ID)},
	}
}

func (c *call) decisionFile(requirements int64) (decisionFile, error) {
	return remember(c, lookup{"decisions", requirements}, func() (f decisionFile, err error) {
		if f.requirements, err = c.Query.Definitions.Get(c.ctx, c.actor, requirements); err == nil {
			f.decisions, err = c.Query.Definitions.List(c.ctx, c.actor,
				query.And(query.Eq("deployment", f.requirements.Deployment), query.Eq("parent", requirements)))
		}
		return f, unlessMissing(err)
	})
}

func (c *call) showDecision(def engine.Definition) (object, error) {
	file, err := c.decisionFile(def.Parent)
	return append(showVersioned(def), file.fields()...), err
}

func evaluate(c *call, def engine.Definition) (any, error) {
	var body struct{ Variables variables }
	if err := c.read(&body); err != nil {
		return nil, err
	}
	done, err := c.Engine.Evaluate(c.ctx, c.actor, engine.Ref{Key: def.Key}, value.Vars(body.Variables))
	if done.Failure != "" {
		return nil, restFailure.say("Cannot evaluate decision %s: %s", def.Ref(), done.Failure)
	}
	return mapped(done.Outcome.Rows, func(row value.Vars) object { return showVariables(row, true) }), err
}

func (d *door) addDecisionHistory() {
	// One evaluation holds the decisions that it required, which are in the same file.
	inFileOf := func(f filter) filter {
		return func(a arg) query.Filter {
			defs, err := a.Query.Definitions.List(a.ctx, a.actor,
				query.And(query.Eq("kind", engine.DecisionKind), f(a)))
			a.fail(err)
			return query.Or(query.Has("decision",
				query.In("parent", mapped(defs, func(def engine.Definition) int64 { return def.Parent })...)),
				query.Not(query.Has("decision")))
		}
	}
	evaluationIn := func(a arg) query.Filter { return query.In("key", mapped(a.list(), leadingKey)...) }
	own := tenants("").and(nevers("caseDefinitionId caseDefinitionKey caseInstanceId")).and(filters{
		"decisionInstanceId": evaluationIn, "decisionInstanceIdIn": evaluationIn,
		"rootDecisionInstanceId": keyIs("key"),
		"decisionDefinitionId":   inFileOf(definitionIn("key")),
		"decisionDefinitionIdIn": inFileOf(definitionIn("key")),
		"decisionDefinitionKey":  inFileOf(is("id")), "decisionDefinitionKeyIn": inFileOf(in("id")),
		"processDefinitionId": definitionIs("definition"), "processDefinitionKey": has("definition", is("id")),
		"processInstanceId": keyIs("instance"),
		"activityIdIn":      in("element"), "activityInstanceIdIn": keyIn("token"), "userId": is("user"),
		"evaluatedBefore": timed("time", query.OpLe), "evaluatedAfter": timed("time", query.OpGe),
	})
	l := d.search("/history/decision-instance", &listing{
		noun: "Historic decision instance", idFilter: "decisionInstanceId",
		sources: []source{derived(d.Query.Evaluations, query.Missing("failure"), own, showEvaluation)},
		tests: requirementsTests(tests{
			"decisionInstanceId": shows("id"), "decisionInstanceIdIn": showsAny("id"),
			"decisionDefinitionId":    shows("decisionDefinitionId"),
			"decisionDefinitionIdIn":  showsAny("decisionDefinitionId"),
			"decisionDefinitionKey":   shows("decisionDefinitionKey"),
			"decisionDefinitionKeyIn": showsAny("decisionDefinitionKey"),
			"decisionDefinitionName":  shows("decisionDefinitionName"),
			"rootDecisionInstancesOnly": showsTrue(func(o object) bool {
				return o.get("rootDecisionInstanceId") == nil
			}),
		}),
		unsupported: "decisionDefinitionNameLike",
		sorts:       map[string]string{"evaluationTime": "time", "tenantId": "tenant"},
	})
	d.handle("GET /history/decision-instance/{id}", l.get)
}

// leadingKey returns the key that begins an id of the form "key:more".
func leadingKey(id string) int64 {
	key, _, _ := strings.Cut(id, ":")
	return parseKey(key)
}

func showEvaluation(p *params, e engine.Evaluation) (list []object, err error) {
	root, err := remember(p.call, lookup{"definition", e.Decision}, func() (engine.Definition, error) {
		def, err := p.Query.Definitions.Get(p.ctx, p.actor, e.Decision)
		return def, unlessMissing(err)
	})
	if err != nil {
		return nil, err
	}
	file, err := p.decisionFile(root.Parent)
	if err != nil {
		return nil, err
	}
	process, err := p.processOrNone(e.Definition)
	for i, one := range slices.Backward(e.Outcome.Evaluated) {
		self, required := id(e.Key).String(), i < len(e.Outcome.Evaluated)-1
		if required {
			self += fmt.Sprint(":", i)
		}
		var definition, sum any
		if at := slices.IndexFunc(file.decisions, func(def engine.Definition) bool {
			return def.ID == one.ID
		}); at >= 0 {
			definition = file.decisions[at].Ref()
		}
		if one.Aggregated && one.Value.IsNumber() {
			sum = showValue(value.Value{JSON: one.Value.JSON, Type: value.Double}, true).get("value").(json.RawMessage)
		}
		o := append(object{
			{"id", self}, {"decisionDefinitionId", definition}, {"decisionDefinitionKey", one.ID},
			{"decisionDefinitionName", optional(one.Name)},
			{"evaluationTime", e.Time}, {"processDefinitionId", when(process.ID != "", process.Ref())},
			{"processDefinitionKey", optional(process.ID)},
			{"processInstanceId", id(e.Instance)}, {"rootProcessInstanceId", id(e.Root)},
			{"activityId", optional(e.Element)},
			{"activityInstanceId", id(e.Token)}, {"userId", optional(e.User)}, {"tenantId", optional(e.Tenant)},
			{"collectResultValue", sum}, {"rootDecisionInstanceId", when(required, id(e.Key))},
		}, file.fields()...).nulls("removalTime", "caseDefinitionId", "caseDefinitionKey", "caseInstanceId")
		list = append(list, append(o, p.showCells(e, one, self)...))
	}
	return list, err
}

// showCells returns the inputs and outputs of a decision, as far as they were asked for.
func (c *call) showCells(e engine.Evaluation, one expr.Evaluated, owner string) (o object) {
	n := 0
	show := func(cell expr.Cell) object {
		n++
		return append(showValue(cell.Value, true), object{
			{"id", fmt.Sprint(owner, ":", 1000+n)}, {"decisionInstanceId", owner}, {"clauseId", optional(cell.ID)},
			{"clauseName", optional(cell.Label)}, {"createTime", e.Time}, {"rootProcessInstanceId", id(e.Root)},
		}...).nulls("errorMessage", "removalTime")
	}
	if inputs := mapped(one.Inputs, show); c.option("includeInputs", false) {
		o = append(o, field{"inputs", inputs})
	}
	if c.option("includeOutputs", false) {
		var outputs []object
		for i, rule := range one.Rules {
			for _, cell := range rule.Outputs {
				outputs = append(outputs, append(show(cell), object{{"ruleId", optional(rule.ID)}, {"ruleOrder", i + 1},
					{"variableName", optional(cell.Name)}}...))
			}
		}
		o = append(o, field{"outputs", outputs})
	}
	return o
}
