package lockstep

import (
	"context"
	"errors"
	"maps"

	"github.com/potok/potok/conformance/internal/survey"
)

// Importer moves all that the reference engine holds to the other. It returns why that was refused, or "".
type Importer func(context.Context) (refusal string, err error)

// Imports counts what [ReplayImported] has done.
type Imports struct {
	Made int
	// CutShort counts the runs that the reference engine did not repeat exactly. Their later waits are not imported.
	CutShort int
}

// ReplayImported repeats a recording on the reference engine, and imports each run at every wait. The other
// engine must then show what the reference did, under the same ids, and follow the recording to its end.
// It returns the first difference, or nil.
func ReplayImported(
	ctx context.Context, reference, other Engine, model *survey.Model, rec *Recording, move Importer,
) (d *Difference, imports Imports, err error) {
	for i, run := range rec.Runs {
		s, err := open(ctx, reference, model)
		if err != nil {
			return nil, imports, err
		}
		astray, err := s.atEachWait(ctx, run, i == 0, func(done int) (goOn bool, err error) {
			imports.Made++
			d = &Difference{Run: i + 1, Imported: &done}
			err = s.takeOver(ctx, other, run, move, d)
			return d.Kind == "", err
		})
		if astray {
			imports.CutShort++
		}
		if err = errors.Join(err, reference.undeploy(ctx, s.deployment)); err != nil || d != nil && d.Kind != "" {
			return d, imports, err
		}
	}
	return nil, imports, nil
}

// atEachWait repeats a run, and calls visit whenever something waits, with the number of steps done.
// Where Camunda's own order is left to chance it may go astray, and then the recording no longer says what follows.
func (s *session) atEachWait(
	ctx context.Context, run Run, fromStart bool, visit func(int) (bool, error),
) (astray bool, err error) {
	if err := s.observe(ctx); err != nil {
		return false, err
	}
	for done := 0; ; done++ {
		if len(s.running) > 0 || done == 0 && fromStart || done > 0 && len(s.items) > 0 {
			if goOn, err := visit(done); !goOn || err != nil {
				return false, err
			}
		}
		if done == len(run.Steps) {
			return false, nil
		}
		step, err := s.step(ctx, run.Steps[done].Action)
		if err != nil {
			return false, err
		}
		var d Difference
		d.compare(run.Steps[done].Lines, step.Lines)
		if d.Kind != "" {
			return true, nil
		}
	}
}

// takeOver imports the session into another engine, and goes on there. It gives d a Kind at the first difference.
func (s *session) takeOver(ctx context.Context, other Engine, run Run, move Importer, d *Difference) error {
	refusal, err := move(ctx)
	if refusal != "" || err != nil {
		d.Kind, d.Got = "refusal of the import", []string{refusal}
		return err
	}
	moved := &session{
		engine: other, model: s.model, deployment: s.deployment, ended: map[string][]string{},
		fetched: maps.Clone(s.fetched), jobNodes: maps.Clone(s.jobNodes), jobDue: maps.Clone(s.jobDue),
	}
	if err = moved.get(ctx, nil, "/deployment/{}", s.deployment.ID); err == nil {
		err = moved.observe(ctx)
	}
	if err == nil {
		d.compare(s.lines, moved.lines)
	}
	if err == nil && d.Kind == "" {
		err = moved.replayFrom(ctx, run, *d.Imported, d)
	}
	if reply, ok := errors.AsType[*replyError](err); ok {
		d.Kind, d.Got, err = "reply of "+reply.route, []string{reply.Error()}, nil
	}
	return errors.Join(err, other.undeploy(ctx, s.deployment))
}
