package query_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/potok/potok/internal/core"
	q "github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

func TestTreeShowsWhatSearchesFind(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		waiting, _ := s.order("", "waiting", `{}`)
		calling, task := s.order("", "calling", `{"boxes": 3}`)
		s.step(task, core.CompleteTask{Key: task})
		ended, task := s.order("", "ended", `{}`)
		s.finish(task)
		roots := []int64{waiting, calling, ended, longOrder(s)}
		for _, root := range roots {
			tree, own := must(s.Tree(ctx, "", root, 5)), q.Eq("root", root)
			elements := must(s.Elements.List(ctx, system, own, q.Asc("position")))
			tasks := must(s.Tasks.List(ctx, system, q.And(own, q.Open())))
			for what, pair := range map[string][2]any{
				"root":      {tree.Root, must(s.Instances.Get(ctx, system, root))},
				"elements":  {tree.Elements, elements[max(0, len(elements)-5):]},
				"tasks":     {append([]core.Task{}, tree.Tasks...), tasks},
				"variables": {len(tree.Variables), len(must(s.Variables.List(ctx, system, q.Eq("instance", root))))},
			} {
				if !reflect.DeepEqual(pair[0], pair[1]) {
					t.Errorf("%s, %s: got %+v, want %+v", tree.Root.BusinessKey, what, pair[0], pair[1])
				}
			}
		}
		if _, err := s.Tree(ctx, "bank", waiting, 5); !errors.Is(err, fault.ErrNotFound) {
			t.Errorf("in another tenant: got %v", err)
		}
		if got := must(s.Revisions(ctx, roots)); !reflect.DeepEqual(got, map[int64]int64{waiting: 1, calling: 2}) {
			t.Errorf("the revisions are %v", got)
		}
	})
}
