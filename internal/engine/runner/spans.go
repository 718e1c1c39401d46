package runner

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/tracing"
)

// spans are those of a work's steps. Each lasts until the work's commit has ended.
type spans struct {
	// caller is the context of the call that is being run. Calls that share a commit do not share a trace.
	caller context.Context
	open   []trace.Span
}

// tracedStep is stepWithJava within a span. The jobs, timers and signals of the step remember that span.
func (w *work) tracedStep(s *slot, in core.Input, cmd core.Command) (*core.Result, error) {
	if w.opts.Tracer == nil || w.dryRun {
		return w.stepWithJava(s, in, cmd)
	}
	ctx, span := w.startSpan(s, cmd)
	in.Trace = tracing.Parent(ctx)
	res, err := w.stepWithJava(s, in, cmd)
	if err != nil {
		tracing.End(span, err)
		return nil, err
	}
	if span.IsRecording() {
		describeStep(span, res)
	}
	w.spans.open = append(w.spans.open, span)
	return res, nil
}

// startSpan puts the outcome of a job into the job's trace, even if its worker knows nothing of tracing. The
// caller's own trace is then linked.
func (w *work) startSpan(s *slot, cmd core.Command) (context.Context, trace.Span) {
	parent, from := cmp.Or(w.spans.caller, w.ctx), originOf(s.tree, cmd)
	stored := tracing.Resume(context.Background(), from.trace)
	linked := trace.LinkFromContext(stored)
	switch caller := trace.LinkFromContext(parent); {
	case caller.SpanContext.TraceID() == linked.SpanContext.TraceID():
		linked = trace.Link{}
	case from.continues && linked.SpanContext.IsValid():
		parent, linked = stored, caller
	}
	name := "step " + reflect.TypeOf(cmd).Name()
	attributes := []attribute.KeyValue{tracing.Tenant.String(s.head.Tenant)}
	if start, ok := cmd.(core.Start); ok {
		name += " " + start.Definition.ID
		attributes = append(attributes, tracing.Process.String(start.Definition.ID))
	} else if from.Element != "" {
		name += " " + from.Element
		attributes = append(attributes, tracing.Process.String(from.Process), tracing.Element.String(from.Element))
	}
	return w.opts.Tracer.Start(parent, name, trace.WithAttributes(attributes...), trace.WithLinks(linked))
}

// origin is the job, timer or task that a command is about, and the step that made it.
type origin struct {
	core.Place
	trace string
	// continues is false where the process has waited on purpose, perhaps for weeks, so that a new trace begins.
	continues bool
}

// originOf returns the zero origin for a key that the tree lacks. The step itself refuses that.
func originOf(tree *core.Tree, cmd core.Command) origin {
	var key int64
	switch c := cmd.(type) {
	case core.CompleteJob:
		key = c.Key
	case core.FailJob:
		key = c.Key
	case core.Throw:
		key = c.Key
	case core.CompleteTask:
		task, _ := tree.Task(c.Key)
		return origin{Place: task.Place}
	case core.Fire:
		timer, _ := tree.Timer(c.Key)
		return origin{timer.Place, timer.Trace, timer.Kind != core.EventTimer && timer.Kind != core.TaskTimeout}
	default:
		return origin{}
	}
	job, _ := tree.Job(key)
	return origin{job.Place, job.Trace, true}
}

// maxSpanEvents is the number of events that OpenTelemetry keeps by default.
const maxSpanEvents = 128

func describeStep(span trace.Span, res *core.Result) {
	span.SetAttributes(tracing.Instance.Int64(res.Root))
	if res.Failure != nil {
		tracing.Fail(span, core.TimerFailure.String())
	}
	events := 0
	for i := range res.Events {
		e := &res.Events[i]
		switch e.Kind {
		case core.IncidentRaised, core.JobFailure:
			tracing.Fail(span, e.Kind.String())
		case core.ElementEntered, core.JobCreated, core.TaskCreated, core.InstanceCompleted, core.InstanceCancelled,
			core.InstanceTerminated:
		default:
			continue
		}
		if events++; events <= maxSpanEvents {
			span.AddEvent(e.Kind.String(),
				trace.WithAttributes(tracing.Element.String(e.Element), attribute.Int64("potok.key", e.Key)))
		}
	}
}

// end takes the outcome of the commit. After a conflict the steps are taken again, which is no failure.
func (s *spans) end(err error) {
	for _, span := range s.open {
		if errors.Is(err, store.ErrConflict) {
			span.SetAttributes(attribute.Bool("potok.discarded", true))
			span.End()
		} else {
			tracing.End(span, err)
		}
	}
}
