package query_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/core/memory"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

//go:embed testdata/order.bpmn
var orderModel []byte

var (
	system  = access.System
	opening = time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
)

// shop stores the steps of the bare core, whose memory then says what searches must find.
type shop struct {
	*query.Service
	t      testing.TB
	store  *store.Store
	memory *memory.Store
	now    time.Time
	user   string
	orders map[string]*core.Definition // by tenant
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eachShop(t *testing.T, test func(*testing.T, *shop)) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) { test(t, newShop(t, open())) })
}

func newShop(t testing.TB, d *db.DB) *shop {
	s := &shop{
		t: t, store: must(store.Open(t.Context(), d)), memory: memory.New(), now: opening,
		orders: map[string]*core.Definition{},
	}
	t.Cleanup(s.store.Close)
	s.Service = must(query.New(t.Context(), d, func(_ context.Context, key int64) (*core.Definition, error) {
		return s.memory.Definition(key)
	}))
	s.deploy("bank")
	s.deploy("")
	return s
}

func (s *shop) deploy(tenant string) {
	model, problems := graph.Compile("order.bpmn", orderModel, graph.Options{})
	if err := problems.Err(); err != nil {
		s.t.Fatal(err)
	}
	ctx := s.t.Context()
	must(s.store.Edit(ctx, func(e *store.Editor) error {
		key := must(e.Keys(ctx, 2))
		err := errors.Join(e.AddDeployment(ctx,
			store.Deployment{Key: key, Tenant: tenant, Name: "shop", Deployed: core.At(s.now)}),
			e.AddResource(ctx,
				store.Resource{Key: key + 1, Deployment: key, Tenant: tenant, Name: "order.bpmn", Data: orderModel}))
		for _, p := range model.Processes {
			d := s.memory.Deploy(p)
			if d.Tenant = tenant; p.ID == "order" {
				s.orders[tenant] = d
			}
			err = errors.Join(err, e.AddDefinition(ctx, store.Definition{
				Key: d.Key, Kind: store.Process, Tenant: tenant, ID: p.ID, Name: p.Name, Version: d.Version,
				Deployment: key, Resource: key + 1,
			}))
		}
		return err
	}))
}

func vars(text string) (vs value.Vars) {
	if err := json.Unmarshal([]byte(text), &vs); err != nil {
		panic(err)
	}
	return vs
}

// step applies a command a minute after the one before.
func (s *shop) step(key int64, cmd core.Command) *core.Result {
	s.now = s.now.Add(time.Minute)
	res := must(s.memory.Step(key, core.Input{Now: s.now, User: s.user}, cmd))
	var change store.Change
	change.Step(store.Step{Result: res}, nil)
	if err := s.store.Commit(&change); err != nil {
		s.t.Fatal(err)
	}
	return res
}

// order starts an instance, and returns its key and that of its task.
func (s *shop) order(tenant, businessKey, variables string, tags ...string) (instance, task int64) {
	all := vars(`{"customer": "c", "groups": [], "boxes": 1}`)
	for name, v := range vars(variables) {
		all[name] = v
	}
	res := s.step(0, core.Start{
		Definition: s.orders[tenant], BusinessKey: businessKey, Tags: tags, Data: core.Data{Variables: all},
	})
	return res.Root, res.Tasks[0].Record.Key
}

// finish completes a task and all the jobs that follow.
func (s *shop) finish(task int64) {
	for _, job := range s.step(task, core.CompleteTask{Key: task}).Jobs {
		s.step(job.Record.Key, core.CompleteJob{Key: job.Record.Key})
	}
}

// expect checks what a filter finds, as shown by show, and that counting agrees.
func expect[T any](
	t *testing.T, c *query.Collection[T], actor access.Actor, f query.Filter, show func(T) string, want ...string,
) {
	t.Helper()
	found, err := c.List(t.Context(), actor, f)
	if got := shown(found, show); err != nil || !slices.Equal(got, want) {
		t.Errorf("%.500s:\n got %q, %v\nwant %q", must(json.Marshal(f)), got, err, want)
	}
	if n, err := c.Count(t.Context(), actor, f); err != nil || n != int64(len(want)) {
		t.Errorf("%.500s: counted %d, %v; want %d", must(json.Marshal(f)), n, err, len(want))
	}
}

func shown[T any](records []T, show func(T) string) []string {
	var texts []string
	for _, r := range records {
		texts = append(texts, show(r))
	}
	return texts
}

func instanceName(i core.Instance) string { return i.BusinessKey }
func taskName(t core.Task) string         { return t.BusinessKey }
func elementName(e query.Element) string  { return fmt.Sprint(e.Element, " ", e.State) }
