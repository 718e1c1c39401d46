package camunda8

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"unicode/utf8"

	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/value"
)

// Camunda's limits, which its clients check in replies too.
const (
	maxTags       = 10
	maxBusinessID = 256
)

var tagPattern = regexp.MustCompile(`^[A-Za-z][\w:.-]{0,99}$`)

// CreateProcessInstance starts an instance.
func (g *Gateway) CreateProcessInstance(ctx context.Context, r *wire.Start) (*wire.Started, error) {
	in, err := g.startInstance(ctx, &wire.StartAndWait{Start: r}, false)
	if err != nil {
		return nil, err
	}
	return &wire.Started{
		Definition: in.Definition, Process: in.Process, Version: in.Version, Instance: in.Instance,
		Tenant: in.Tenant, Tags: in.Tags, BusinessId: in.BusinessId,
	}, nil
}

// CreateProcessInstanceWithResult starts an instance, and waits for its end.
func (g *Gateway) CreateProcessInstanceWithResult(ctx context.Context, r *wire.StartAndWait) (*wire.Finished, error) {
	return g.startInstance(ctx, r, true)
}

func (g *Gateway) startInstance(ctx context.Context, r *wire.StartAndWait, await bool) (*wire.Finished, error) {
	start, err := g.readStart(ctx, cmp.Or(r.Start, &wire.Start{}))
	if err != nil {
		return nil, err
	}
	waiting := ctx
	if start.WithVariables = await; await {
		// If there is no room to wait, nothing must have been started.
		var stop func()
		if waiting, stop, err = api.Wait(ctx); err != nil {
			return nil, err
		}
		defer stop()
	}
	in, err := g.engine.Start(ctx, api.Actor(ctx), start)
	if err != nil {
		return nil, err
	}
	variables := value.Vars{}
	if await {
		if variables, err = g.result(waiting, in, r); err != nil {
			return nil, err
		}
	}
	return &wire.Finished{
		Definition: in.Definition, Process: in.Process, Version: int32(in.Version), Instance: in.Key,
		Tenant: tenantID(in.Tenant), Tags: in.Tags, BusinessId: optional(in.BusinessKey),
		Variables: variablesText(variables),
	}, nil
}

func (g *Gateway) readStart(ctx context.Context, r *wire.Start) (s engine.Start, err error) {
	s = engine.Start{BusinessKey: r.GetBusinessId(), Unique: !g.sharedBusinessIDs}
	if utf8.RuneCountInString(s.BusinessKey) > maxBusinessID {
		return s, invalid("a business id has at most %d characters", maxBusinessID)
	}
	for _, tag := range r.Tags {
		if !tagPattern.MatchString(tag) {
			return s, invalid("the tag %.120q is not a letter followed by up to 99 letters, digits and _-:.", tag)
		}
		if !slices.Contains(s.Tags, tag) {
			s.Tags = append(s.Tags, tag)
		}
		if len(s.Tags) > maxTags {
			return s, invalid("an instance has at most %d tags", maxTags)
		}
	}
	for _, element := range r.Before {
		s.At = append(s.At, core.Move{Kind: core.StartBefore, Element: element.Id})
	}
	for _, instruction := range r.AtRuntime {
		s.StopAfter = append(s.StopAfter, instruction.TerminateAfter.GetId())
	}
	if s.Variables, err = readVariables(r.Variables); err != nil {
		return s, err
	}
	s.Ref, err = g.reference(ctx, engine.ProcessKind, r.Definition, r.Process, r.Version, r.Tenant)
	return s, err
}

func (g *Gateway) result(ctx context.Context, in engine.Started, r *wire.StartAndWait) (value.Vars, error) {
	end := engine.Ended{Instance: in.Instance, Variables: in.Variables}
	if in.Ended == 0 {
		ctx, cancel := context.WithTimeout(ctx, min(cmp.Or(max(millis(r.Wait), 0), requestTimeout), api.MaxWait))
		defer cancel()
		var err error
		if end, err = g.engine.Await(ctx, api.Actor(ctx), in.Key); err != nil {
			// Clients repeat a call that is UNAVAILABLE, which would start a second instance.
			return nil, refuse(codes.DeadlineExceeded,
				"process instance %d was started, but has not ended in time; it goes on", in.Key)
		}
	}
	if end.State != core.Completed {
		return nil, refuse(codes.FailedPrecondition, "process instance %d was terminated, and has no result", in.Key)
	}
	variables := end.Variables
	if len(r.Fetch) > 0 {
		variables = value.Vars{}
		for _, name := range r.Fetch {
			if v, ok := end.Variables[name]; ok {
				variables[name] = v
			}
		}
	}
	return variables, nil
}

// EvaluateConditional starts the processes whose conditional start event holds.
func (g *Gateway) EvaluateConditional(ctx context.Context, r *wire.StartByCondition) (*wire.StartedByCondition, error) {
	tenant, variables, err := readInput(r.Tenant, r.Variables)
	if err == nil && r.Definition > 0 {
		_, err = g.reference(ctx, engine.ProcessKind, r.Definition, "", 0, r.Tenant)
	}
	if err != nil {
		return nil, err
	}
	started, err := g.engine.StartIf(ctx, api.Actor(ctx),
		engine.Condition{Tenants: []string{tenant}, Definition: max(r.Definition, 0), Variables: variables})
	// An evaluation leaves no record, so the first instance lends it a key.
	reply := &wire.StartedByCondition{Key: -1, Tenant: tenantID(tenant)}
	if len(started) > 0 {
		reply.Key = started[0].Key
	}
	reply.Instances = each(started, func(in core.Instance) *wire.StartedByCondition_Instance {
		return &wire.StartedByCondition_Instance{Key: in.Key, Definition: in.Definition}
	})
	return reply, err
}

// CancelProcessInstance cancels a root instance, with those that it has called.
func (g *Gateway) CancelProcessInstance(ctx context.Context, r *wire.Key) (*wire.Empty, error) {
	err := g.engine.Read(ctx, api.Actor(ctx), r.Key, func(tree *core.Tree) error {
		if in, err := tree.Instance(r.Key); err == nil && in.Parent != 0 {
			return refuse(codes.FailedPrecondition, "process instance %d was called by another; cancel its root, %d",
				in.Key, in.Root)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return empty(g.engine.Cancel(ctx, api.Actor(ctx), core.Cancel{Instance: r.Key}))
}

// SetVariables writes variables from the scope of an instance or an element instance.
func (g *Gateway) SetVariables(ctx context.Context, r *wire.Assign) (*wire.Key, error) {
	variables, err := readVariables(r.Variables)
	if err != nil {
		return nil, err
	}
	data := core.Data{Variables: variables}
	if r.Local {
		data = core.Data{Local: variables}
	}
	return &wire.Key{Key: r.Scope}, g.engine.SetVariables(ctx, api.Actor(ctx),
		core.SetVariables{Scope: r.Scope, Data: data})
}

// ResolveIncident repeats what failed. A job must have been given retries first.
func (g *Gateway) ResolveIncident(ctx context.Context, r *wire.Key) (*wire.Empty, error) {
	return empty(g.engine.ResolveIncident(ctx, api.Actor(ctx), core.Resolve{Incident: r.Key}, nil))
}

func (g *Gateway) activateElements(
	ctx context.Context, key int64, elements []*wire.Complete_Activation, cancelRemaining bool,
) error {
	activations, err := readActivations(elements)
	if err != nil {
		return err
	}
	return g.engine.Activate(ctx, api.Actor(ctx),
		core.Activate{Key: key, Elements: activations, CancelRemaining: cancelRemaining})
}

func readActivations(elements []*wire.Complete_Activation) (list []core.Activation, _ error) {
	for _, e := range elements {
		variables, err := readVariables(e.Variables)
		if err != nil {
			return nil, err
		}
		list = append(list, core.Activation{Element: e.Element, Variables: variables})
	}
	return list, nil
}
