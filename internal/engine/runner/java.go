package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/expr"
)

// The step of a hosted model calls its Java application. What that code asks of
// the engine meanwhile joins the same work, and is committed with it or not at all.

// ErrOutdated means that somebody changed an instance while Java code ran in a step of it, so that the step was
// dropped.
var ErrOutdated = fault.New(fault.ErrState,
	"the instance was changed by somebody else while the application's code ran, so nothing was committed; try again")

// maxNesting is how deep Java code and the steps that it causes may call each other.
const maxNesting = 50

// Application is a connection on which Java code can be run.
type Application interface {
	// Invoke serves the requests that the code makes within ctx. It gives fault.ErrNoApplication if the connection
	// ends.
	Invoke(ctx context.Context, in expr.Invocation) (expr.Reply, error)
}

// Loan is a connection that one work has to itself.
type Loan interface {
	Application
	// End says whether the code's step was committed, and which instances that changed.
	End(succeeded bool, instances []int64)
}

// Lender finds a connection of an application that may serve a tenant, or gives fault.ErrNoApplication.
type Lender func(ctx context.Context, application, tenant string) (Loan, error)

// SetLender says where steps find an application when their caller is not one.
func (r *Runner) SetLender(l Lender) { r.lender.Store(&l) }

// Caller is an application that makes a request. It runs its own Java code for that request.
type Caller struct {
	Application
	Name string
	// User and Groups are those for whom it acts. They go into history, and have no bearing on rights.
	User   string
	Groups []string
	// Committed hears of each tree that the request changes.
	Committed func(root int64)
}

type (
	callerKey    struct{}
	enclosingKey struct{}
	onJavaKey    struct{}
)

// WithCaller returns the context for a request of an application.
func WithCaller(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

func callerOf(ctx context.Context) *Caller {
	c, _ := ctx.Value(callerKey{}).(*Caller)
	return c
}

// enclosing is the work whose Java code makes a request. The mutex is for requests that fan out.
type enclosing struct {
	sync.Mutex
	work *work
}

func enclosingOf(ctx context.Context) *enclosing {
	e, _ := ctx.Value(enclosingKey{}).(*enclosing)
	return e
}

// InStep reports whether ctx is that of a request which Java code makes from within a step.
func InStep(ctx context.Context) bool { return enclosingOf(ctx) != nil }

// javaWork is what a work knows of the Java code in it.
type javaWork struct {
	// ran forbids computing the work anew unasked, since the code may have had effects.
	ran, failed bool
	// repeatable is the work of a timer, which is computed anew all the same, as Camunda 7 does.
	repeatable bool
	// stalled are the timers that found no application.
	stalled []int64
	// deferred leaves the tokens of hosted models to a continuation, which has attempts and is run by one node.
	deferred bool
	depth    int
	loans    map[string]Loan
	// stepping are the trees whose steps are under way, the innermost last.
	stepping []*slot
	// spoiled is the failure of a step whose code had changed other trees, which cannot be undone alone.
	spoiled error
	// failure is such a failure of a timer in the attempt before, which this one is to record.
	failure *timerFailure
}

type timerFailure struct{ core.FailTimer }

func (f *timerFailure) Error() string { return f.Cause.Error() }

// invoke implements [expr.Java].
func (w *work) invoke(in expr.Invocation) (reply expr.Reply, err error) {
	switch {
	case w.dryRun:
		return reply, invalid("a step that calls the application %q cannot be a part of your transaction",
			in.Application)
	case w.java.depth >= maxNesting:
		return reply, invalid("Java code and the steps that it causes are nested deeper than the limit of %d",
			maxNesting)
	}
	defer w.meter.resumeFrom(w.meter.Elapsed())
	for _, s := range w.held {
		s.inJava.CompareAndSwap(0, time.Now().UnixNano())
	}
	app, err := w.application(in)
	if err == nil && !w.java.ran {
		err = w.beginJava()
	}
	if err != nil {
		return reply, err
	}
	w.java.depth++
	defer func() { w.java.depth-- }()
	reply, err = app.Invoke(context.WithValue(w.ctx, enclosingKey{}, &enclosing{work: w}), in)
	reply.Time = w.Now()
	return reply, err
}

// beginJava makes sure that no code runs for a step which a cache that is out of date has doomed.
func (w *work) beginJava() error {
	check := w.verifyTrees
	if w.dispatch.relay.peers.Load() {
		check = w.verify
	}
	if err := check(); err != nil {
		return err
	}
	w.java.ran = true
	if notify, ok := w.ctx.Value(onJavaKey{}).(func()); ok {
		notify()
	}
	return nil
}

func (w *work) application(in expr.Invocation) (Application, error) {
	if c := callerOf(w.ctx); c != nil && c.Name == in.Application && w.actor.Can(in.Tenant, access.Deploy) {
		return c, nil
	}
	name := in.Tenant + "\x00" + in.Application
	if w.java.loans[name] == nil {
		loan, err := w.borrow(w.ctx, in)
		if err != nil {
			return nil, err
		}
		if w.java.loans == nil {
			w.java.loans = map[string]Loan{}
		}
		w.java.loans[name] = loan
	}
	return w.java.loans[name], nil
}

func (r *Runner) borrow(ctx context.Context, in expr.Invocation) (Loan, error) {
	if lend := r.lender.Load(); lend != nil {
		return (*lend)(ctx, in.Application, in.Tenant)
	}
	return nil, NoApplication(in.Application)
}

// NoApplication is the error for a step that finds no connection of its application.
func NoApplication(name string) error {
	return fault.New(fault.ErrNoApplication,
		"the step needs the application %q, which is not connected or has no thread free", name)
}

// invokeAlone runs Java code that belongs to no step, such as the expression of a timer start event.
func (r *Runner) invokeAlone(ctx context.Context) expr.Java {
	return func(in expr.Invocation) (expr.Reply, error) {
		if c := callerOf(ctx); c != nil && c.Name == in.Application {
			return c.Invoke(ctx, in)
		}
		loan, err := r.borrow(ctx, in)
		if err != nil {
			return expr.Reply{}, err
		}
		reply, err := loan.Invoke(ctx, in)
		loan.End(err == nil, nil)
		return reply, err
	}
}

// endJava tells the applications how the work has ended.
func (w *work) endJava(err error) {
	caller := callerOf(w.ctx)
	if caller == nil && w.java.loans == nil {
		return
	}
	var roots []int64
	for _, t := range w.steps {
		if err == nil && !slices.Contains(roots, t.Root) && len(roots) < batchSize {
			roots = append(roots, t.Root)
		}
	}
	for _, loan := range w.java.loans {
		loan.End(err == nil && !w.java.failed, roots)
	}
	for _, root := range roots {
		if caller != nil {
			caller.Committed(root)
		}
	}
}

// join runs a request of the work's own Java code.
func (e *enclosing) join(ctx context.Context, actor access.Actor, fn func(*work) error) error {
	e.Lock()
	defer e.Unlock()
	w := e.work
	outerCtx, outerActor, steps := w.ctx, w.actor, len(w.steps)
	defer func() { w.ctx, w.actor = outerCtx, outerActor }()
	w.ctx, w.actor = ctx, actor
	if w.usedView != nil {
		w.usedView = w.catalog.View() // the code may have deployed something
	}
	err := fn(w)
	if errors.Is(err, store.ErrConflict) {
		err = ErrOutdated
	}
	if err != nil && len(w.steps) > steps {
		w.java.spoiled = err
	}
	return w.store.Classify(err)
}

// own returns the tree that holds key, if the work has it and Java code has run. The store may not know it yet.
// The slot is nil if the tree has ended.
func (w *work) own(key int64) (_ *slot, owned bool) {
	if !w.java.ran {
		return nil, false
	}
	block := core.Block(key)
	for _, s := range w.java.stepping {
		if s.tree.Stepping(key) {
			return s, true
		}
	}
	for _, t := range w.steps {
		if t.Root == block || slices.Contains(t.Blocks, block) {
			return t.slot.running(), true
		}
	}
	if i := slices.IndexFunc(w.held, func(s *slot) bool { return s.root == block }); i >= 0 {
		return w.held[i].running(), true
	}
	return nil, false
}

// stepWithJava takes a step in which Java code may run.
func (w *work) stepWithJava(s *slot, in core.Input, cmd core.Command) (*core.Result, error) {
	if c := callerOf(w.ctx); c != nil {
		in.User, in.Groups = c.User, c.Groups
	}
	in.Java, in.Deferred = w.invoke, w.java.deferred
	fire, fires := cmd.(core.Fire)
	if known := w.java.failure; fires && known != nil && known.Key == fire.Key {
		cmd = known.FailTimer
	}
	steps := len(w.steps)
	w.java.stepping = append(w.java.stepping, s)
	res, err := s.tree.Step(in, cmd)
	w.java.stepping = w.java.stepping[:len(w.java.stepping)-1]
	if err == nil && res.Failure == nil {
		return res, nil
	}
	w.java.failed = w.java.failed || w.java.depth == 0
	if len(w.steps) == steps {
		return res, err
	}
	if err == nil {
		err = &timerFailure{core.FailTimer{Key: fire.Key, Cause: res.Failure}}
	}
	w.java.spoiled = err
	return nil, err
}

// commitChange commits the work's change. Java code must not run again only because something was deployed meanwhile.
func (w *work) commitChange() error {
	for {
		err := w.store.Commit(&w.change)
		if !errors.Is(err, store.ErrConflict) || !w.java.ran || w.usedView == nil {
			return err
		}
		now, refreshErr := w.catalog.Refresh(w.ctx)
		if refreshErr != nil || now.Epoch == w.change.Catalog || !w.stillDeployed() {
			return err
		}
		w.change.Catalog = now.Epoch
	}
}

func (w *work) stillDeployed() bool {
	for _, t := range w.steps {
		for _, in := range t.Instances {
			if d, _ := w.store.Catalog().Find(w.ctx, store.Process, Ref{Key: in.Record.Definition}); d == nil {
				return false
			}
		}
	}
	return true
}

// hostsJava reports whether a tree's root is of a hosted model.
func (w *work) hostsJava(s *slot) bool {
	if s == nil {
		return false
	}
	def, err := w.Graph(w.ctx, s.head.Definition)
	return err == nil && def.Application != ""
}
