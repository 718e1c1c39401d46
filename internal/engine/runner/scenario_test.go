package runner_test

import (
	"errors"
	"path"
	"testing"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/scenario"
	"github.com/potok/potok/internal/scenario/scenariotest"
)

// The cases of a database share it, each in a tenant of its own.
func TestScenarios(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		n := newNode(t, open)
		scenariotest.Run(t, func(t *testing.T) scenario.Engine { return &stage{node: n, tenant: t.Name()} })
	})
}

// stage is a scenario.Engine on a runner.
type stage struct {
	node   *node
	tenant string
}

func (s *stage) Deploy(name string, data []byte) (ids []string, err error) {
	if path.Ext(name) == "" {
		name += ".bpmn"
	}
	out, err := s.node.Deploy(s.node.ctx, admin,
		catalog.Deployment{Tenant: s.tenant, Files: []catalog.File{{Name: name, Data: data}}})
	if err != nil {
		return nil, err
	}
	for _, d := range out.Definitions {
		if d.Kind == store.Process {
			ids = append(ids, d.ID)
		}
	}
	return ids, nil
}

func (s *stage) Latest(process string) (*core.Definition, error) {
	d, err := s.node.Definition(s.node.ctx, admin, store.Process, runner.Ref{Tenant: s.tenant, ID: process})
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	return s.Definition(d.Key)
}

func (s *stage) Definition(key int64) (*core.Definition, error) { return s.node.Graph(s.node.ctx, key) }

func (s *stage) Step(key int64, in core.Input, cmd core.Command) (results []*core.Result, err error) {
	n := s.node
	n.clock.Store(in.Now.UnixMilli())
	n.Forget() // so that every step reads what the last one stored
	defer n.Watch(func(res *core.Result) { results = append(results, res) })()
	actor := access.Actor{Name: in.User, Admin: true}
	if start, ok := cmd.(core.Start); ok {
		err = n.Begin(n.ctx, actor, start)
	} else {
		_, err = n.Step(n.ctx, actor, key, cmd)
	}
	return results, err
}

// Left counts the rows that only running instances have.
func (s *stage) Left() (left int) {
	for _, table := range []string{"jobs", "timers", "subscriptions", "pages"} {
		left += int(s.node.keys("SELECT count(*) FROM potok_"+table+
			" WHERE root IN (SELECT key FROM potok_instances WHERE tenant = $1)", s.tenant)[0])
	}
	return left + int(s.node.keys(
		"SELECT count(*) FROM potok_instances WHERE tenant = $1 AND (ended = 0 OR head IS NOT NULL)", s.tenant)[0])
}
