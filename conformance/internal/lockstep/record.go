package lockstep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/conformance/internal/survey"
)

// Version changes whenever a kept recording would no longer be what [Record] makes.
const Version = 3

const (
	maxRuns  = 12
	maxSteps = 50
	// runaway is how the reference engine refuses a loop that never waits.
	runaway = "runaway transaction"
)

// Recording is what the reference engine did with a model.
type Recording struct {
	// Refusal is the engine's message if it would not deploy the model.
	Refusal string `json:"refusal,omitempty"`
	Runs    []Run  `json:"runs,omitempty"`
}

// Ended reports whether some run got to its end.
func (r *Recording) Ended() bool {
	return slices.ContainsFunc(r.Runs, func(run Run) bool { return run.Ended })
}

// Run leads from a fresh deployment to an end, or as far as it could get.
type Run struct {
	Steps   []Step   `json:"steps"`
	Reached []string `json:"reached"`
	// Ended is whether an instance started and none was left running.
	Ended bool `json:"ended"`
}

// Record explores a model on the reference engine, and leaves nothing deployed.
func Record(ctx context.Context, engine Engine, model *survey.Model) (*Recording, error) {
	rec, x := &Recording{}, newExplorer(model)
	for idle := 0; len(rec.Runs) == 0 || (len(rec.Runs) < maxRuns && idle < 2 && x.promising()); {
		s, err := open(ctx, engine, model)
		if refusal, ok := errors.AsType[*replyError](err); ok && len(rec.Runs) == 0 {
			return &Recording{Refusal: refusal.Error()}, nil
		} else if err != nil {
			return nil, err
		}
		before := len(x.tried)
		run, err := x.run(ctx, s)
		if err = errors.Join(err, engine.undeploy(ctx, s.deployment)); err != nil {
			return nil, err
		}
		if len(x.tried) > before || len(rec.Runs) == 0 {
			rec.Runs = append(rec.Runs, run)
		} else {
			idle++
		}
	}
	return rec, nil
}

func (x *explorer) run(ctx context.Context, s *session) (run Run, err error) {
	x.beginRun()
	if err := s.observe(ctx); err != nil {
		return run, err
	}
	for len(run.Steps) < maxSteps {
		action, ok := x.choose(s.view, len(run.Steps))
		if !ok {
			break
		}
		step, err := s.step(ctx, action)
		if err != nil {
			return run, err
		}
		if strings.Contains(step.Message, runaway) {
			break // a stock engine never answers, so there is nothing to agree with
		}
		x.learn(step)
		run.Steps = append(run.Steps, step)
	}
	run.Ended = s.started && len(s.running) == 0
	run.Reached, err = s.reached(ctx)
	return run, err
}

// Coverage counts the flow nodes of a model's own file, and those that the runs reached.
func Coverage(model *survey.Model, runs []Run) (reached, all int) {
	for _, p := range model.Processes {
		for _, n := range p.Walk() {
			if !n.Main || !n.Traced() {
				continue
			}
			all++
			if slices.ContainsFunc(runs, func(r Run) bool { return slices.Contains(r.Reached, reachedLine(n)) }) {
				reached++
			}
		}
	}
	return reached, all
}

// Difference is the first point at which an engine left a recording.
type Difference struct {
	// Kind groups like differences: "deployment", "status", "reply", or the kind of a line.
	Kind string
	// Run and Step count from 1. Step is 0 before the first action.
	Run, Step int
	// Imported, if not nil, is the number of steps after which the run was imported.
	Imported *int
	Action   Action
	// Want is what only the recording has, and Got what only the engine showed.
	Want, Got []string
}

// kinds lists the kinds of line, with a likely cause before its consequences.
var kinds = []string{"waiting", "outcome", "incident", "job", "message", "signal", "variable", "local", "task",
	"external", "receive", "reached"}

// Replay repeats a recording on an engine, and leaves nothing deployed. It
// returns nil if all agrees, which for a refused model means refusing it too.
// An error means that the engine could not be asked or cleaned.
func Replay(ctx context.Context, engine Engine, model *survey.Model, rec *Recording) (*Difference, error) {
	runs := rec.Runs
	if rec.Refusal != "" {
		runs = []Run{{}}
	}
	for i, run := range runs {
		s, err := open(ctx, engine, model)
		if refusal, ok := errors.AsType[*replyError](err); ok {
			if rec.Refusal != "" {
				return nil, nil
			}
			return &Difference{Kind: "deployment", Run: i + 1, Got: []string{refusal.Error()}}, nil
		} else if err != nil {
			return nil, err
		}
		d := &Difference{Run: i + 1}
		if rec.Refusal != "" {
			d.Kind, d.Want = "deployment", []string{rec.Refusal}
		} else if err = s.replay(ctx, run, d); err != nil {
			if reply, ok := errors.AsType[*replyError](err); ok {
				d.Kind, d.Got, err = "reply of "+reply.route, []string{reply.Error()}, nil
			}
		}
		if err = errors.Join(err, engine.undeploy(ctx, s.deployment)); err != nil {
			return nil, err
		}
		if d.Kind != "" {
			return d, nil
		}
	}
	return nil, nil
}

// replay keeps its place in d, and gives d a Kind at the first difference.
func (s *session) replay(ctx context.Context, run Run, d *Difference) error {
	if err := s.observe(ctx); err != nil {
		return err
	}
	return s.replayFrom(ctx, run, 0, d)
}

// replayFrom goes on after a number of steps.
func (s *session) replayFrom(ctx context.Context, run Run, done int, d *Difference) error {
	for i, want := range run.Steps[done:] {
		d.Step, d.Action = done+i+1, want.Action
		got, err := s.step(ctx, want.Action)
		if err != nil {
			return err
		}
		if got.Refusal != want.Refusal {
			d.Kind = fmt.Sprintf("status of %s: %s, not %s", want.Action.Verb, got.status(), want.status())
			d.Want, d.Got = []string{want.status() + " " + want.Message}, []string{got.status() + " " + got.Message}
			return nil
		}
		if d.compare(want.Lines, got.Lines); d.Kind != "" {
			return nil
		}
	}
	reached, err := s.reached(ctx)
	if err == nil {
		d.compare(run.Reached, reached)
	}
	return err
}

func (s Step) status() string {
	if s.Refusal == 0 {
		return "success"
	}
	return fmt.Sprint(s.Refusal)
}

func (d *Difference) compare(want, got []string) {
	d.Want, d.Got = Unmatched(want, got)
	for _, kind := range kinds {
		if slices.ContainsFunc(slices.Concat(d.Want, d.Got), func(line string) bool {
			return strings.HasPrefix(line, kind+" ")
		}) {
			d.Kind = kind
			return
		}
	}
}
