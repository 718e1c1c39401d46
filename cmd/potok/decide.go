package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

type decideCmd struct {
	inputFlags
	Decision string `placeholder:"ID" help:"The id or name of a decision or decision service. By default it is the one that no other requires."`
	Explain  bool   `help:"Also print, to standard error, the inputs and the rules that matched."`
	compileFlags
	Files []string `arg:"" name:"file" help:"The DMN file, then any that it imports."`
}

// decided is one evaluation.
type decided struct {
	id string
	expr.Outcome
	err error
}

func (c *decideCmd) Run(con *console) error {
	env, err := c.environment()
	if err != nil {
		return err
	}
	models, err := compileDecisions(c.Files, c.decisionOptions())
	if err != nil {
		return err
	}
	decisions, err := c.choose(models)
	if err != nil {
		return err
	}
	outcomes, results := decideTopmost(decisions, env), value.Vars{}
	for _, d := range outcomes {
		if c.Explain {
			explainOutcome(con, d.Outcome)
		}
		results[d.id], err = d.Value, errors.Join(err, d.err)
	}
	switch {
	case err != nil:
		return err
	case len(outcomes) == 1:
		return printLine(con, outcomes[0].Value)
	}
	return printLine(con, results)
}

func (c *decideCmd) choose(models []*dmn.Model) ([]*dmn.Decision, error) {
	if c.Decision == "" {
		if len(models[0].Decisions) == 0 {
			return nil, fmt.Errorf("%s has no decision", c.Files[0])
		}
		return models[0].Decisions, nil
	}
	var ids []string
	for _, model := range models {
		for _, d := range slices.Concat(model.Decisions, model.Services) {
			if d.ID == c.Decision || d.Name == c.Decision {
				return []*dmn.Decision{d}, nil
			}
			ids = append(ids, d.ID)
		}
	}
	return nil, fmt.Errorf("there is no decision %q; the files hold %s", c.Decision, quoteAll(ids...))
}

// decideTopmost evaluates the decisions that none of the others requires.
func decideTopmost(decisions []*dmn.Decision, env expr.Env) (outcomes []decided) {
	required := map[string]bool{}
	for _, d := range decisions {
		if required[d.ID] {
			continue
		}
		outcome, err := d.Decide(env)
		for _, inner := range outcome.Evaluated {
			required[inner.ID] = required[inner.ID] || inner.ID != d.ID
		}
		outcomes = append(outcomes, decided{d.ID, outcome, err})
	}
	return slices.DeleteFunc(outcomes, func(d decided) bool { return required[d.id] })
}

func explainOutcome(con *console, outcome expr.Outcome) {
	cells := func(cells []expr.Cell) (text string) {
		for _, c := range cells {
			text += fmt.Sprintf(" %s=%s", quoteAll(cmp.Or(c.Name, c.Label, c.ID)), c.Value.Bytes())
		}
		return text
	}
	for _, d := range outcome.Evaluated {
		fmt.Fprintf(con.err, "decision %s gives %s\n", quoteAll(d.ID), d.Value.Bytes())
		if len(d.Inputs) > 0 {
			fmt.Fprintf(con.err, "  inputs%s\n", cells(d.Inputs))
		}
		for _, rule := range d.Rules {
			fmt.Fprintf(con.err, "  rule %d matched%s\n", rule.Index, cells(rule.Outputs))
		}
	}
}
