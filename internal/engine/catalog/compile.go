package catalog

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/dmn"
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

// A builder compiles the file of a definition. It returns a function that gives
// what each definition of the same file compiles to, or nil, and the size of the source.
type builder[T any] func(context.Context, *store.Definition) (func(*store.Definition) *T, int, error)

// compile returns what a definition compiles to. The others of its file are kept too.
func compile[T any](ctx context.Context, c *Catalog, kind store.Kind, key int64, build builder[T]) (*T, error) {
	if item, ok := c.compiled.items.Load(key); ok {
		if v, ok := item.(compiledItem).value.(*T); ok {
			return v, nil
		}
	}
	v, err, _ := c.compiled.loading.Do(string(kind)+strconv.FormatInt(key, 10), func() (any, error) {
		ctx := context.WithoutCancel(ctx) // others may be waiting for it too
		d, err := c.store.Catalog().Find(ctx, kind, store.Ref{Key: key})
		if d == nil {
			return nil, cmp.Or(err, NotDeployed(kind, store.Ref{Key: key}))
		}
		all, err := c.store.Catalog().Definitions(ctx, d.Deployment)
		if err != nil {
			return nil, err
		}
		of, size, err := build(ctx, d)
		if of == nil {
			return nil, err
		}
		all = slices.DeleteFunc(all, func(other store.Definition) bool {
			return other.Kind != kind || other.Resource != d.Resource
		})
		for _, other := range all {
			if v := of(&other); v != nil {
				c.compiled.put(other.Key, v, size/len(all))
			}
		}
		if v := of(d); v != nil {
			return v, nil
		}
		return nil, fault.New(fault.ErrInternal, "the stored %s %s does not compile: %v", kind, d.Ref(), err)
	})
	if err != nil {
		return nil, c.store.Classify(err)
	}
	return v.(*T), nil
}

// Graph returns a compiled process.
func (c *Catalog) Graph(ctx context.Context, definition int64) (*core.Definition, error) {
	return compile(ctx, c, store.Process, definition, c.buildProcesses)
}

// buildProcesses passes over problems: the file was accepted once, and a check
// that has been added since must not strand its instances.
func (c *Catalog) buildProcesses(
	ctx context.Context, d *store.Definition,
) (func(*store.Definition) *core.Definition, int, error) {
	data, err := c.store.Catalog().Data(ctx, d.Resource)
	if err != nil {
		return nil, 0, err
	}
	deployment, err := c.store.Catalog().Deployment(ctx, d.Deployment)
	if deployment == nil {
		return nil, 0, cmp.Or(err, NotDeployed(d.Kind, store.Ref{Key: d.Key}))
	}
	oldIDs, err := c.store.Catalog().OldDefinitionIDs(ctx, d.Deployment)
	if err != nil {
		return nil, 0, err
	}
	model, problems := graph.Compile(d.File, data,
		graph.Options{Dialect: d.Dialect, NoScripts: c.opts.NoScripts, Hosting: deployment.Hosting})
	byID := map[string]*graph.Process{}
	if model != nil {
		for _, p := range model.Processes {
			byID[p.ID] = p
		}
	}
	return func(d *store.Definition) *core.Definition {
		if byID[d.ID] == nil {
			return nil
		}
		def := definitionOf(d, byID[d.ID])
		def.OldID = oldIDs[d.Key]
		return def
	}, len(data), problems.Err()
}

func definitionOf(d *store.Definition, p *graph.Process) *core.Definition {
	return &core.Definition{Key: d.Key, Deployment: d.Deployment, Version: d.Version, Tenant: d.Tenant, Process: p}
}

// Decision returns a compiled decision.
func (c *Catalog) Decision(ctx context.Context, d *store.Definition) (*core.Decision, error) {
	return compile(ctx, c, store.Decision, d.Key, c.buildDecisions)
}

// buildDecisions compiles the DMN files of a deployment together, as they may import each other.
func (c *Catalog) buildDecisions(
	ctx context.Context, d *store.Definition,
) (_ func(*store.Definition) *core.Decision, size int, err error) {
	resources, err := c.store.Catalog().Resources(ctx, d.Deployment)
	if err != nil {
		return nil, 0, err
	}
	deployment, err := c.store.Catalog().Deployment(ctx, d.Deployment)
	if deployment == nil {
		return nil, 0, cmp.Or(err, NotDeployed(d.Kind, store.Ref{Key: d.Key}))
	}
	var files []dmn.File
	var door graph.Dialect
	for _, res := range resources {
		door = res.Dialect
		if kindOf(res.Name, door) != store.Requirements {
			continue
		}
		data, err := c.store.Catalog().Data(ctx, res.Key)
		if err != nil {
			return nil, 0, err
		}
		files, size = append(files, dmn.File{Name: res.Name, Data: data}), size+len(data)
	}
	models, err := dmn.Compile(files,
		dmn.Options{Dialect: dmn.Dialect(door), NoScripts: c.opts.NoScripts, KeepFaulty: true})
	byID := map[string]*dmn.Decision{}
	for _, m := range models {
		if m != nil && m.File == d.File {
			for _, decision := range slices.Concat(m.Decisions, m.Services) {
				byID[decision.ID] = decision
			}
		}
	}
	return func(d *store.Definition) *core.Decision {
		if decision := byID[d.ID]; decision != nil {
			return &core.Decision{
				Key: d.Key, ID: d.ID, Name: d.Name, Version: d.Version, Decision: decision,
				Application: deployment.Application,
			}
		}
		return nil
	}, size, err
}
