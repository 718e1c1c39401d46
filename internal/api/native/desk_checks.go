package native

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/drafts"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// DraftCheck says whether a text would be published, and what is doubtful in it.
type DraftCheck struct {
	ModelCheck
	Decisions []DecisionInputs `json:"decisions" doc:"Those of a DMN file that has no error."`
}

// DecisionInputs lists the variables that a decision reads.
type DecisionInputs struct {
	ID     string          `json:"id"`
	Name   string          `json:"name"`
	Inputs []DecisionInput `json:"inputs"`
}

// DecisionInput is a variable that a decision reads.
type DecisionInput struct {
	Name string `json:"name"`
	Type string `json:"type" doc:"A FEEL type, such as number or Any."`
}

// DecisionTrial asks for a decision of a file that need not be saved.
type DecisionTrial struct {
	Content   string     `json:"content" doc:"A DMN file."`
	Decision  string     `json:"decision" doc:"The decision's id."`
	Variables value.Vars `json:"variables" required:"false"`
}

// TrialResult is what a decision gave, or why it failed.
type TrialResult struct {
	Result value.Value       `json:"result"`
	Error  string            `json:"error,omitempty"`
	Trace  []DecisionOutcome `json:"trace" doc:"Every decision that ran, required ones first."`
}

// LiveDefinitions are what a publication would replace.
type LiveDefinitions struct {
	Items []drafts.LiveDefinition `json:"items"`
}

func (a *API) checkRoutes() {
	reply(a, op{id: "checkDraft", route: "POST /workspaces/{key}/draft-checks",
		summary: "Check a file against a workspace, and store nothing"}, a.checkDraft)
	reply(a, op{id: "tryDecision", route: "POST /workspaces/{key}/decision-trials",
		summary: "Evaluate a decision of a file, and store nothing"}, a.tryDecision)
	reply(a, op{id: "checkWorkspace", route: "GET /workspaces/{key}/check",
		summary: "List references to what is not published, and drafts that are no longer live"},
		func(ctx context.Context, actor access.Actor, in *InWorkspace) (drafts.WorkspaceCheck, error) {
			return a.Drafts.CheckWorkspace(ctx, actor, in.Workspace)
		})
	reply(a, op{id: "listLiveDefinitions", route: "GET /workspaces/{key}/drafts/{id}/live",
		summary: "List the live definitions that publishing a draft would replace"},
		func(ctx context.Context, actor access.Actor, in *InWorkspaceByID) (LiveDefinitions, error) {
			live, err := a.Drafts.Live(ctx, actor, in.Workspace, in.ID)
			return LiveDefinitions{live}, err
		})
}

func (a *API) checkDraft(
	ctx context.Context, actor access.Actor, in *inWorkspace[drafts.NewDraft],
) (DraftCheck, error) {
	setting, err := a.Drafts.ModelSetting(ctx, actor, in.Workspace)
	if err != nil {
		return DraftCheck{}, err
	}
	file := desk.File{Name: in.Body.Name, Data: desk.AsUTF8(in.Body.Content)}
	if err := checkers.Acquire(ctx, 1); err != nil {
		return DraftCheck{}, err
	}
	c := catalog.Check([]catalog.File{{Name: file.Name, Data: file.Data}}, catalog.CheckOptions{
		Dialect: setting.Dialect, Strict: setting.Strict, NoScripts: a.NoScripts, Variables: setting.Variables,
	})
	checkers.Release(1) // a slow engine must not hold up the checks of other workspaces
	references, err := a.Drafts.CheckReferences(ctx, actor, in.Workspace, file)
	input := func(in dmn.Input) DecisionInput { return DecisionInput{in.Name, in.Kind.String()} }
	return DraftCheck{
		ModelCheck{c.Problems.Err() == nil, list(append(c.Problems, references...)), soundnessOf(c.Soundness)},
		each(c.Decisions, func(d *dmn.Decision) DecisionInputs {
			return DecisionInputs{d.ID, d.Name, each(d.Inputs(), input)}
		}),
	}, err
}

func (a *API) tryDecision(
	ctx context.Context, actor access.Actor, in *inWorkspace[DecisionTrial],
) (TrialResult, error) {
	result := TrialResult{Trace: []DecisionOutcome{}}
	setting, err := a.Drafts.ModelSetting(ctx, actor, in.Workspace)
	if err != nil {
		return result, err
	}
	if err := checkers.Acquire(ctx, 1); err != nil {
		return result, err
	}
	defer checkers.Release(1)
	outcome, failure := decideInFile(in.Body, setting, a.NoScripts)
	if failure != nil {
		result.Error = failure.Error()
	}
	result.Result, result.Trace = outcome.Value, traceOf(outcome)
	return result, nil
}

func decideInFile(trial DecisionTrial, setting drafts.ModelSetting, noScripts bool) (expr.Outcome, error) {
	models, err := dmn.Compile([]dmn.File{{Name: "the file", Data: desk.AsUTF8(trial.Content)}},
		dmn.Options{Dialect: dmn.Dialect(setting.Dialect), NoScripts: noScripts})
	if err != nil {
		return expr.Outcome{}, err
	}
	for _, d := range slices.Concat(models[0].Decisions, models[0].Services) {
		if d.ID == trial.Decision {
			return d.Decide(expr.Static{Vars: trial.Variables, Time: time.Now().In(setting.Zone), Rand: rand.Uint64})
		}
	}
	return expr.Outcome{}, fault.Errorf("the file has no decision %.80q", trial.Decision)
}
