package potok

import (
	"context"
	"maps"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/graph"
)

// withUnserved adds the job types at which instances of other versions would be stranded.
func (e *Engine) withUnserved(ctx context.Context, d Deployment) (Deployment, error) {
	ctx = context.WithoutCancel(ctx) // the deployment is committed
	served := e.pool.Handled()
	for process, version := range d.Versions {
		def, err := e.definition(ctx, e.tenant, process, version)
		if err != nil {
			return d, err
		}
		served = append(served, each(def.JobTypes(), func(j graph.JobType) string { return j.Type })...)
	}
	for _, process := range slices.Sorted(maps.Keys(d.Versions)) {
		needed, err := e.typesAhead(ctx, process, d.Versions[process])
		if err != nil {
			return d, e.explain(err)
		}
		// After an old build has restarted, new instances get a version that it does not know.
		latest, err := e.definition(ctx, e.tenant, process, 0)
		if err != nil {
			return d, err
		}
		d.Unserved = slices.Concat(d.Unserved, needed, latest.JobTypesAhead(slices.Collect(maps.Keys(latest.Nodes))))
	}
	d.Unserved = slices.DeleteFunc(d.Unserved, func(jobType string) bool { return slices.Contains(served, jobType) })
	slices.Sort(d.Unserved)
	if d.Unserved = slices.Compact(d.Unserved); len(d.Unserved) == 0 {
		d.Unserved = nil
	} else {
		e.log.WarnContext(ctx, "instances of other versions need job types that nothing here handles; "+
			"serve them with Handle, or call Migrate or Revert", "types", d.Unserved)
	}
	return d, nil
}

// typesAhead returns the job types that the instances of all but one version may still need.
func (e *Engine) typesAhead(ctx context.Context, process string, version int) (types []string, err error) {
	others := query.And(query.Open(), query.Eq("tenant", e.tenant), query.Eq("process", process),
		query.Ne("version", version))
	versions, err := e.core.Query.Instances.Group(ctx, access.System, others, "definition")
	if err != nil {
		return nil, err
	}
	for _, group := range versions {
		def, err := e.core.Graph(ctx, group.Values[0].(int64))
		if err != nil {
			return nil, err
		}
		loads, err := e.core.Query.Loads(ctx, access.System, query.Eq("definition", def.Key))
		if err != nil {
			return nil, err
		}
		types = append(types, def.JobTypesAhead(each(loads, func(l query.Load) string { return l.Element }))...)
	}
	return types, nil
}
