package runner

import (
	"context"
	"slices"
	"strconv"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/tracing"
	"github.com/potok/potok/internal/value"
)

// Start is a request to start a process.
type Start struct {
	Ref
	BusinessKey string
	Tags        []string
	core.Data
	// IdempotencyKey makes a repeated start of the process return the first's
	// instance. It lasts a day, and beyond that while the instance is stored.
	IdempotencyKey string
	// Unique refuses, with [fault.ErrExists], a business key that a running root
	// instance of the process has.
	Unique bool
	// At, StopAfter and Skip are as in core.Start.
	At        []core.Move
	StopAfter []string
	core.Skip
	// WithVariables asks for [Started].Variables.
	WithVariables bool
	// Submit takes the variables as the answers to the start form, if there is one.
	// Camunda7 reads them as Camunda's submit-form does.
	Submit, Camunda7 bool
}

// Started is an instance as its first step left it. It may have ended already.
type Started struct {
	core.Instance
	// Repeated says that an earlier request with the idempotency key started it.
	// The instance is then as it stands now.
	Repeated  bool
	Variables value.Vars
	// Tasks are the user tasks that the first step created.
	Tasks []core.Change[core.Task]
}

// Start starts an instance, and runs it until every token waits or ends.
func (r *Runner) Start(ctx context.Context, actor access.Actor, req Start) (out Started, err error) {
	if err := r.admit(); err != nil {
		return out, err
	}
	if err := checkNames("idempotency key", req.IdempotencyKey); err != nil {
		return out, err
	}
	err = r.do(ctx, actor, func(w *work) (err error) {
		out, err = w.start(req, 0)
		return err
	})
	return out, err
}

func (w *work) start(req Start, root int64) (out Started, err error) {
	d, err := w.need(store.Process, req.Ref, access.Start)
	if err != nil {
		return out, err
	}
	if len(req.At) > 0 {
		if err := w.actor.Allow(d.Tenant, access.Operate); err != nil {
			return out, err
		}
	}
	var claims []store.Claim
	if req.IdempotencyKey != "" {
		claim, err := w.store.Claim(w.ctx, "start", d.Tenant, d.ID, req.IdempotencyKey)
		if err != nil {
			return out, err
		}
		if claim.Holder != 0 {
			return w.repeated(d, claim.Holder, req.WithVariables)
		}
		claims = append(claims, claim)
	}
	if req.Unique && req.BusinessKey != "" {
		claim, err := w.claimBusinessKey(d, req.BusinessKey)
		if err != nil {
			return out, err
		}
		claims = append(claims, claim)
	}
	def, err := w.startable(d)
	if err == nil && req.Submit && len(req.At) == 0 {
		err = w.submitStart(def, &req)
	}
	if err != nil {
		return out, err
	}
	s, res, err := w.begin(core.Start{
		Definition: def, BusinessKey: req.BusinessKey, Tags: req.Tags, Data: req.Data, At: req.At,
		StopAfter: req.StopAfter, Skip: req.Skip,
	}, root)
	if err != nil {
		return out, err
	}
	for _, claim := range claims {
		w.change.Claim(claim, res.Root, core.At(w.now.Add(keyLife)))
	}
	out.Instance, out.Tasks = *instanceIn(res, res.Root), res.Tasks
	if req.WithVariables {
		out.Variables, err = variablesAfter(s, res, res.Root)
	}
	return out, err
}

func (w *work) repeated(d *store.Definition, key int64, withVariables bool) (out Started, err error) {
	in, err := w.store.Instance(w.ctx, key)
	if err != nil {
		return out, err
	}
	if in == nil { // its history has been removed
		in = &core.Instance{
			Key: key, Root: key, Definition: d.Key, Process: d.ID, Version: d.Version, Tenant: d.Tenant,
			State: core.Completed,
		}
	}
	out = Started{Instance: *in, Repeated: true}
	if withVariables && mayRead(w.actor, in) == nil {
		out.Variables, err = w.store.Variables(w.ctx, key)
	}
	return out, err
}

// claimBusinessKey returns the claim that keeps two callers from both finding a key free.
func (w *work) claimBusinessKey(d *store.Definition, key string) (store.Claim, error) {
	claim, err := w.store.Claim(w.ctx, "business key", d.Tenant, d.ID, key)
	if err != nil {
		return claim, err
	}
	running, err := w.store.RunningWithBusinessKey(w.ctx, d.Tenant, d.ID, key)
	if running != 0 {
		err = fault.New(fault.ErrExists, "instance %d of process %q is running with the business key %q", running, d.ID,
			key)
	}
	return claim, err
}

// variablesAfter returns the variables of an instance that a step may have ended.
func variablesAfter(s *slot, res *core.Result, instance int64) (value.Vars, error) {
	if res.Head == nil && instance == res.Root {
		return res.Output, nil
	}
	if in := instanceIn(res, instance); in != nil && in.Ended != 0 {
		return nil, nil
	}
	list, err := s.tree.Variables(instance, false, nil)
	return byName(list), err
}

func byName(list []core.Variable) value.Vars {
	vars := make(value.Vars, len(list))
	for _, v := range list {
		vars[v.Name] = v.Value
	}
	return vars
}

// startRecord is the record of a work item that starts an instance.
type startRecord struct {
	Root        int64           `cbor:"1,keyasint,omitempty"`
	Definition  int64           `cbor:"2,keyasint,omitempty"`
	BusinessKey string          `cbor:"3,keyasint,omitempty"`
	Tags        []string        `cbor:"4,keyasint,omitempty"`
	Variables   value.Vars      `cbor:"5,keyasint,omitempty"`
	Documents   []core.Document `cbor:"6,keyasint,omitempty"`
	User        string          `cbor:"7,keyasint,omitempty"`
	Trace       string          `cbor:"8,keyasint,omitempty"`
}

func startWorkItemID(root int64) string { return "start " + strconv.FormatInt(root, 10) }

// StartIn starts an instance if and only if tx commits, and returns the key
// that it will have. tx is a host's transaction on the engine's database.
//
// The first step has a dry run now, so that a start which cannot work is refused
// while the host can still roll back. It is taken just after the commit;
// [Runner.Instance] and [Runner.Await] take it at once.
func (r *Runner) StartIn(ctx context.Context, actor access.Actor, tx db.Tx, req Start) (int64, error) {
	if req.IdempotencyKey != "" || req.Unique || len(req.At)+len(req.StopAfter) > 0 {
		return 0, invalid("a start within a transaction takes no idempotency key and no other condition: the " +
			"transaction decides whether it happens")
	}
	var first Started
	err := r.do(ctx, actor, func(w *work) (err error) {
		w.dryRun = true
		first, err = w.start(req, core.BlockSize)
		return err
	})
	if err != nil {
		return 0, err
	}
	root, err := r.store.NewBlockIn(ctx, tx)
	if err != nil {
		return 0, err
	}
	now := core.At(r.Now())
	_, err = store.QueueWorkItem(ctx, tx, &store.WorkItem{
		ID: startWorkItemID(root), Kind: store.StartInstance, Tenant: first.Tenant, Created: now, Due: now,
		Record: store.Encode(startRecord{root, first.Definition, req.BusinessKey, req.Tags, req.Variables,
			req.Documents, actor.Name, tracing.Parent(ctx)}),
	})
	r.workItems.expect()
	return root, err
}

// startWorkItem starts the instance that a host's transaction asked for.
func (r *Runner) startWorkItem(ctx context.Context, c *store.WorkItem) ([]*store.WorkItem, error) {
	var rec startRecord
	if err := store.Decode(c.Record, &rec); err != nil {
		return nil, err
	}
	ctx = tracing.Resume(ctx, rec.Trace)
	return r.transact(ctx, access.Actor{Name: rec.User, Admin: true}, func(w *work) error {
		if err := w.stillOpen(c); err != nil {
			return err
		}
		w.change.FinishWorkItem(c)
		_, err := w.start(Start{
			Ref: Ref{Key: rec.Definition}, BusinessKey: rec.BusinessKey, Tags: rec.Tags,
			Data: core.Data{Variables: rec.Variables, Documents: rec.Documents},
		}, rec.Root)
		return err
	})
}

// Condition is a request to start the processes whose conditional start event holds.
type Condition struct {
	// Tenants are searched, or if there are none, all in which the actor may start.
	Tenants []string
	// Definition, unless 0, is the only one to try. It need not be the latest.
	Definition  int64
	BusinessKey string
	Variables   value.Vars
}

// StartIf starts an instance for each conditional start event that the variables satisfy.
func (r *Runner) StartIf(ctx context.Context, actor access.Actor, c Condition) (out []core.Instance, err error) {
	tenants, err := tenantsFor(actor, access.Start, c.Tenants)
	if err == nil {
		err = r.admit()
	}
	if err != nil {
		return nil, err
	}
	err = r.do(ctx, actor, func(w *work) error {
		out = nil
		triggers, err := w.conditionalStarts(c.Definition)
		if err != nil {
			return err
		}
		for _, t := range triggers {
			if !among(tenants, t.Tenant) {
				continue
			}
			def, err := w.triggered(t)
			if err != nil {
				return err
			}
			if def == nil || !w.holds(def.Nodes[t.Element].Event(graph.Conditional), t.Tenant, c.Variables) {
				continue
			}
			_, res, err := w.begin(core.Start{
				Definition: def, Event: t.Element, BusinessKey: c.BusinessKey, Data: core.Data{Variables: c.Variables},
			}, 0)
			if err != nil {
				return err
			}
			out = append(out, *instanceIn(res, res.Root))
		}
		return nil
	})
	return out, err
}

func (w *work) conditionalStarts(definition int64) (triggers []store.Trigger, err error) {
	if definition == 0 {
		return w.view().Triggers(w.ctx, graph.Conditional, "")
	}
	d, err := w.need(store.Process, Ref{Key: definition}, access.Start)
	if err != nil {
		return nil, err
	}
	def, err := w.startable(d)
	if err != nil {
		return nil, err
	}
	for _, n := range def.Root.Children {
		if n.Kind == graph.StartEvent && n.Event(graph.Conditional) != nil {
			triggers = append(triggers, store.Trigger{Definition: d.Key, Tenant: d.Tenant, Element: n.ID})
		}
	}
	if len(triggers) == 0 {
		return nil, invalid("process %q has no conditional start event", d.ID)
	}
	return triggers, nil
}

// holds counts a condition that cannot be evaluated, for want of a variable, as false.
func (w *work) holds(ev *graph.Event, tenant string, vars value.Vars) bool {
	if len(ev.Watch) > 0 && !slices.ContainsFunc(ev.Watch, func(name string) bool { _, ok := vars[name]; return ok }) {
		return false
	}
	v, err := ev.Condition.Eval(expr.WithJava{Static: w.static(vars), Tenant: tenant, Java: w.invoke})
	yes, _ := v.AsBool()
	return err == nil && yes
}
