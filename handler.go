package potok

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/value"
	"github.com/potok/potok/internal/worker"
)

// Job is one attempt at a service task, or at anything else that a model hands
// to a worker.
type Job[In any] struct {
	// Key is the same in every attempt, so it can make a side effect happen once.
	Key int64
	// Input is decoded from the variables that the task sees.
	Input In
	// Documents are those of the instance, oldest first; see [Newest].
	Documents []Document
	// Headers are the task's headers or injected fields.
	Headers map[string]string
	// Attempt counts from 1, and grows with each failure. A crash is not counted.
	Attempt int
	// Attempts is the number of the last attempt that the job will get.
	Attempts int
	// Cause says why the process is being undone. It is set only for the handler of a [Step.Undo].
	Cause Cause

	Instance               int64
	Type, Process, Element string
	BusinessKey, Tenant    string
}

// Cause is the error that made a process fail.
type Cause struct {
	// Code is that of a [Throw], the name of a [Process.Fail], or [Exhausted].
	Code    string `json:"code"`
	Message string `json:"message"`
	// Step names where it happened.
	Step string `json:"step"`
}

// Middleware wraps every attempt of every handler, to log, trace or lock. It calls
// next to run the handler, and its own error decides what happens to the job.
type Middleware func(ctx context.Context, job Job[struct{}], next func(context.Context) error) error

// HandlerOptions are the settings of [Handle]. A zero field takes its default.
type HandlerOptions struct {
	// Concurrency is the number of jobs of the type that this program runs at
	// once. The default is 64, and the limit 1,000.
	Concurrency int
	// Timeout ends the context of an attempt. The default is 10 minutes. If the handler
	// has still not returned a Lease later, the attempt has failed, whatever it returns.
	Timeout time.Duration
	// Lease is how long a job stays with a program that has died. It is renewed
	// while the handler runs. The default is 30 seconds. An engine
	// on SQLite takes its own jobs back as soon as it opens.
	Lease time.Duration
	// Backoff gives the pause after a failed attempt, unless the model has a retry
	// cycle. The default doubles from about a second, up to 10 minutes.
	Backoff func(attempt int) time.Duration
}

// Host is what a handler can be attached to: an [*Engine], a [*Worker] or a [*Process].
type Host interface {
	attach(jobType string, h handler) error
}

// Handle makes fn serve the jobs of a type, in every tenant. For a [*Process],
// give the name of a service task in place of the type. A second handler for the
// same type is refused with [ErrInvalid].
//
// In is a struct that picks variables by its JSON names, or [Vars] for all of
// them. Out is a struct or a map whose members become variables, or a [Result].
// Use struct{} for either if there is nothing to pass.
//
// The error decides what happens to the job. Nil completes it, and [Throw] ends
// it with a BPMN error. Any other error, or a panic, is a failed attempt: the job
// comes again after a pause, and raises an incident when the model's attempts
// are used up or the error is [Permanent].
//
// A job also comes again if the program dies while it runs, so fn must be safe to repeat.
func Handle[In, Out any](
	host Host, jobType string, fn func(context.Context, Job[In]) (Out, error), opts ...HandlerOptions,
) error {
	if strings.TrimSpace(jobType) == "" || fn == nil {
		return invalid("a handler needs a job type and a function")
	}
	h := Func(fn, opts...)
	if h.fault != "" {
		return invalid("handler for %q: %s", jobType, h.fault)
	}
	return host.attach(jobType, h.handler)
}

// Handler is a function for a step of a [Process]. [Func] makes one.
type Handler struct {
	handler handler
	fault   string
}

// Func makes a handler of a function such as [Handle] takes, for [Process.Do],
// [Step.Undo] and [Step.Then]. A mistake in it is reported with the process's own.
func Func[In, Out any](fn func(context.Context, Job[In]) (Out, error), opts ...HandlerOptions) Handler {
	o := one(opts)
	switch {
	case fn == nil:
		return Handler{fault: "its function is nil"}
	case o.Concurrency > engine.MaxJobs:
		return Handler{fault: fmt.Sprintf("the limit of Concurrency is %d", engine.MaxJobs)}
	case o.Concurrency < 0 || o.Timeout < 0 || o.Lease != 0 && o.Lease < minLease:
		return Handler{fault: fmt.Sprintf("no option can be negative, and a lease is at least %v", minLease)}
	case lacksUnit(o.Timeout):
		return Handler{fault: unitFault}
	}
	for _, t := range []reflect.Type{reflect.TypeFor[In](), reflect.TypeFor[Out]()} {
		if !holdsVars(t) {
			return Handler{fault: fmt.Sprintf("variables need names, so use a struct or a map, not %v", t)}
		}
		if hidesAllFields(t) {
			return Handler{fault: fmt.Sprintf("%v has no exported field, so it would carry no variables", t)}
		}
	}
	return Handler{handler: newHandler(fn, o)}
}

const minLease = 100 * time.Millisecond

func holdsVars(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Map || t.Kind() == reflect.Interface ||
		t == reflect.TypeFor[json.RawMessage]()
}

// hidesAllFields reports whether t is a struct with fields, none of which JSON can reach.
func hidesAllFields(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	pointer := reflect.PointerTo(t)
	if t.Kind() != reflect.Struct || t.NumField() == 0 ||
		pointer.Implements(reflect.TypeFor[json.Marshaler]()) ||
		pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return false
	}
	return !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

// handler is a typed function with its types taken off.
type handler struct {
	HandlerOptions
	run func(context.Context, rawJob) (any, error)
	// reads names, in any case, the variables that run can use. Nil is all.
	reads []string
}

// rawJob is a job whose variables are not decoded yet.
type rawJob = Job[value.Vars]

func rawJobOf(j *worker.Job) rawJob {
	return rawJob{
		Key: j.Key, Input: j.Variables, Documents: each(j.Documents, documentOf), Headers: maps.Clone(j.Headers),
		Attempt: worker.Attempt(j), Attempts: j.Failures + j.Retries, Instance: j.Instance, Type: j.Type,
		Process: j.Process, Element: j.Element, BusinessKey: j.BusinessKey, Tenant: j.Tenant,
	}
}

// withInput returns the job as a handler with that type of input gets it.
func withInput[In any](j rawJob) Job[In] {
	return Job[In]{
		Key: j.Key, Documents: j.Documents, Headers: j.Headers, Attempt: j.Attempt, Attempts: j.Attempts,
		Cause:    j.Cause,
		Instance: j.Instance, Type: j.Type, Process: j.Process, Element: j.Element, BusinessKey: j.BusinessKey,
		Tenant: j.Tenant,
	}
}

func newHandler[In, Out any](fn func(context.Context, Job[In]) (Out, error), o HandlerOptions) handler {
	_, blind := any(*new(In)).(struct{})
	return handler{HandlerOptions: o, reads: namesRead(reflect.TypeFor[In]()),
		run: func(ctx context.Context, j rawJob) (any, error) {
			job := withInput[In](j)
			if !blind {
				if err := decode(j.Input.Object().Bytes(), &job.Input); err != nil {
					return nil, Permanent(fmt.Errorf("the variables do not fit the handler's input: %w", err))
				}
			}
			return fn(ctx, job)
		}}
}

// withCause returns h as the handler of an undo, which is told why the process failed.
func (h handler) withCause() handler {
	run := h.run
	h.run = func(ctx context.Context, j rawJob) (any, error) {
		_ = json.Unmarshal(j.Input[causeVariable].Bytes(), &j.Cause) // the engine wrote it
		return run(ctx, j)
	}
	if h.reads != nil {
		h.reads = append(slices.Clip(h.reads), causeVariable)
	}
	return h
}

// wrapped returns h inside the middleware, the first outermost.
func (h handler) wrapped(middleware []Middleware) handler {
	for _, around := range slices.Backward(middleware) {
		run := h.run
		h.run = func(ctx context.Context, j rawJob) (result any, err error) {
			err = around(ctx, withInput[struct{}](j), func(ctx context.Context) (err error) {
				result, err = run(ctx, j)
				return err
			})
			return result, err
		}
	}
	return h
}

// namesRead returns at least the names that decoding into t can use, or nil for
// all. Without it, each job of a multi-instance would carry the whole collection.
func namesRead(t reflect.Type) []string {
	names := []string{}
	for todo, i := []reflect.Type{t}, 0; i < len(todo); i++ {
		if t = todo[i]; t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
			return nil
		}
		for field := range t.Fields() {
			if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag != "" {
				names = append(names, tag)
			}
			if names = append(names, field.Name); field.Anonymous && !slices.Contains(todo, field.Type) {
				todo = append(todo, field.Type)
			}
		}
	}
	return names
}

func (p *Process) attach(step string, h handler) error {
	if _, taken := p.handlers[step]; taken {
		return invalid("the step %q has a handler already", step)
	}
	p.handlers[step] = h
	return nil
}
