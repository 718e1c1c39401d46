package importer

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/restore"
	"github.com/potok/potok/internal/graph"
)

// translation turns the rows of one call tree into what the core restores.
type translation struct {
	*run
	ctx    context.Context //nolint:containedctx // it lives as long as one tree is translated
	out    restore.Tree
	keys   *core.Keys
	tokens []*token
	events []event
}

// process is the part of a translation that concerns one instance.
type process struct {
	*translation
	*instance
	record core.Instance
	model  *core.Definition

	executionByID map[string]*execution
	// below has the live children of each execution, and asyncJobs the job at which it rests.
	below     map[string][]*execution
	asyncJobs map[string]*job
	// compensable has the subscriptions to compensation of each execution, oldest first.
	compensable map[string][]subscription
	// An execution may stand for a scope, for the innermost token, and for a concurrent branch.
	scopes, leaves, branches map[string]*token
	// tokenOf has that of each task, external task and job.
	tokenOf map[string]*token

	// visits are activity instances by id, and inside has the events that belong to each by its key.
	visits map[string]*visit
	// openVisits are those of history that have not ended, by execution and activity.
	openVisits map[[2]string]string
	inside     map[int64][]event
	// named has the variables that have been placed.
	named map[scopedName]bool
}

func (r *run) translate(ctx context.Context, root *instance) (restore.Tree, error) {
	t := &translation{run: r, ctx: ctx, keys: r.target.NewKeys(ctx)}
	t.out.Keys, t.out.Leases, t.out.OfTasks = t.keys, map[int64]restore.Lease{}, map[int64]bool{}
	t.keys.Of(root.id)
	if err := t.translateInstance(root, core.Instance{}); err != nil {
		return t.out, err
	}
	for _, token := range t.tokens {
		t.out.Tokens = append(t.out.Tokens, token.RestoredToken)
	}
	t.out.History = t.steps()
	return t.out, nil
}

// name gives an id a key, and has replies go on showing the id.
func (t *translation) name(id string) int64 {
	t.out.OldIDs = append(t.out.OldIDs, restore.OldID{ID: id, Key: t.keys.Of(id), Shown: true})
	return t.keys.Of(id)
}

// kept returns the id that expressions are to see, or "" for the key. A workspace may come into a store whose keys
// are not clear of Camunda's numbers.
func (t *translation) kept(id string) string {
	if t.Workspace != "" && t.numbers > 1 {
		return ""
	}
	return id
}

// alias lets requests name a key by an id.
func (t *translation) alias(id string, key int64) {
	t.out.OldIDs = append(t.out.OldIDs, restore.OldID{ID: id, Key: key})
}

// translateInstance takes a record that says who has called the instance.
func (t *translation) translateInstance(in *instance, record core.Instance) (err error) {
	p := &process{translation: t, instance: in, record: record}
	p.inside, p.named = map[int64][]event{}, map[scopedName]bool{}
	if err := p.describe(); err != nil {
		return err
	}
	t.out.Instances = append(t.out.Instances, p.record)
	p.readVisits()
	parts := []func() error{p.finishedVariables, p.finishedWaits, p.translateRemarks, p.tell}
	if in.own() != nil {
		parts = append([]func() error{p.placeTokens, p.translateWaits, p.translateVariables}, parts...)
	}
	for _, part := range parts {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

var endStates = map[string]core.InstanceState{"COMPLETED": core.Completed, "EXTERNALLY_TERMINATED": core.Cancelled}

// describe fills in the instance's record.
func (p *process) describe() error {
	in, past, own := &p.record, cmp.Or(p.past, &pastInstance{}), p.own()
	in.Key, in.Started = p.name(p.id), cmp.Or(past.Started, timeOf(p.id), p.began)
	in.StartedBy, in.StartElement = past.StartedBy, past.StartActivity
	if own != nil {
		in.State, in.BusinessKey, in.Suspended = core.Active, own.BusinessKey, own.Suspension == suspended
		return p.findModel(own)
	}
	in.State, in.Ended = cmp.Or(endStates[past.State], core.Terminated), max(past.Ended, in.Started)
	in.BusinessKey, in.EndElement, in.Reason = past.BusinessKey, past.EndActivity, past.Reason
	in.Definition, in.Process, in.Tenant = p.definitionKey(past.Definition), past.Process, p.tenantOf(past.Tenant)
	if d, known := p.processes[past.Definition]; known {
		in.Version, in.Tenant = d.Version, p.tenantOf(d.Tenant)
	} else {
		_, _ = fmt.Sscanf(strings.TrimPrefix(past.Definition, past.Process), ":%d:", &in.Version) // a long id has none
	}
	if len(p.out.Instances) > 0 {
		in.Tenant = p.out.Instances[0].Tenant
	}
	return nil
}

// definitionKey returns the key of a definition. History may name one that has been deleted, which gets a spare key.
func (t *translation) definitionKey(id string) int64 {
	if key := t.definitionKeys[id]; key != 0 {
		return key
	}
	return t.keys.Of(id)
}

func (p *process) findModel(own *execution) (err error) {
	key := p.definitionKeys[own.Definition]
	if key == 0 {
		return refuse("its definition %s has not been imported", own.Definition)
	}
	if p.model, err = p.target.Graph(p.ctx, key); err != nil {
		return err
	}
	in := &p.record
	in.Definition, in.Process, in.Version, in.Tenant = key, p.model.ID, p.model.Version, p.model.Tenant
	switch {
	case p.model.Dialect != graph.Camunda7:
		return refuse("its model %s has the marks of Camunda 8, so Potok would run it differently", own.Definition)
	case own.CallingCase != "":
		return refuse("a CMMN case has called it")
	case p.tenantOf(own.Tenant) != in.Tenant:
		return refuse("it runs in the tenant %q, but its definition %s is not that tenant's", own.Tenant,
			own.Definition)
	case len(p.out.Instances) > 0 && p.out.Instances[0].Tenant != in.Tenant:
		return refuse("it has called %s in another tenant", p.id)
	}
	return nil
}
