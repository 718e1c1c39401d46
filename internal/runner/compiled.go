package runner

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/dmn"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/store"
)

// maxCompiledBytes bounds the source of the definitions that a node keeps compiled.
const maxCompiledBytes = 64 << 20

// compiledCache holds a *core.Definition or a *core.Decision by key. What a key
// names never changes.
type compiledCache struct {
	items   sync.Map
	loading singleflight.Group
	mu      sync.Mutex
	size    int
}

type compiledItem struct {
	value any
	size  int
}

func (c *compiledCache) put(key int64, value any, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, item := range c.items.Range {
		if c.size+size <= maxCompiledBytes {
			break
		}
		c.items.Delete(key)
		c.size -= item.(compiledItem).size
	}
	if _, had := c.items.LoadOrStore(key, compiledItem{value, size}); !had {
		c.size += size
	}
}

// compile returns what a definition compiles to.
func compile[T any](ctx context.Context, r *Runner, kind store.Kind, key int64, build func(context.Context, *store.Definition) (*T, int, error)) (*T, error) {
	if item, ok := r.compiled.items.Load(key); ok {
		if v, ok := item.(compiledItem).value.(*T); ok {
			return v, nil
		}
	}
	v, err, _ := r.compiled.loading.Do(string(kind)+strconv.FormatInt(key, 10), func() (any, error) {
		ctx := context.WithoutCancel(ctx) // others may be waiting for it too
		d, err := r.store.Catalog().Find(ctx, kind, Ref{Key: key})
		if err != nil {
			return nil, err
		}
		if d == nil {
			return nil, errNotDeployed(kind, Ref{Key: key})
		}
		v, size, err := build(ctx, d)
		if err == nil {
			r.compiled.put(key, v, size)
		}
		return v, err
	})
	if err != nil {
		return nil, r.store.Classify(err)
	}
	return v.(*T), nil
}

// Graph returns a compiled process. It checks no access, so take the key from
// a record that the actor may see.
func (r *Runner) Graph(ctx context.Context, definition int64) (*core.Definition, error) {
	return compile(ctx, r, store.Process, definition, r.buildProcess)
}

func (r *Runner) buildProcess(ctx context.Context, d *store.Definition) (*core.Definition, int, error) {
	data, err := r.store.Catalog().Data(ctx, d.Resource)
	if err != nil {
		return nil, 0, err
	}
	// The file was accepted once. A check that has been added since must not strand its instances.
	model, problems := graph.Compile(d.File, data, graph.Options{Dialect: d.Dialect, NoScripts: r.opts.NoScripts})
	if model != nil {
		if i := slices.IndexFunc(model.Processes, func(p *graph.Process) bool { return p.ID == d.ID }); i >= 0 {
			return definitionOf(d, model.Processes[i]), len(data), nil
		}
	}
	return nil, 0, core.Refuse(core.ErrInternal, "the stored process %s does not compile: %v", d.Ref(), problems)
}

func definitionOf(d *store.Definition, p *graph.Process) *core.Definition {
	return &core.Definition{Key: d.Key, Deployment: d.Deployment, Version: d.Version, Tenant: d.Tenant, Process: p}
}

func (r *Runner) decision(ctx context.Context, d *store.Definition) (*core.Decision, error) {
	return compile(ctx, r, store.Decision, d.Key, r.buildDecision)
}

// buildDecision compiles the DMN files of a deployment together, as they may import each other.
func (r *Runner) buildDecision(ctx context.Context, d *store.Definition) (_ *core.Decision, size int, err error) {
	resources, err := r.store.Catalog().Resources(ctx, d.Deployment)
	if err != nil {
		return nil, 0, err
	}
	var files []dmn.File
	for _, res := range resources {
		if kindOf(res.Name, d.Dialect) != store.Requirements {
			continue
		}
		data, err := r.store.Catalog().Data(ctx, res.Key)
		if err != nil {
			return nil, 0, err
		}
		files, size = append(files, dmn.File{Name: res.Name, Data: data}), size+len(data)
	}
	models, err := dmn.Compile(files, dmn.Options{Dialect: dmn.Dialect(d.Dialect), NoScripts: r.opts.NoScripts, KeepFaulty: true})
	for _, m := range models {
		if m == nil || m.File != d.File {
			continue
		}
		for _, decision := range slices.Concat(m.Decisions, m.Services) {
			if decision.ID == d.ID {
				return &core.Decision{Key: d.Key, ID: d.ID, Name: d.Name, Version: d.Version, Decision: decision}, size, nil
			}
		}
	}
	return nil, 0, core.Refuse(core.ErrInternal, "the stored decision %s does not compile: %v", d.Ref(), err)
}
