package potok_test

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/potoktest"
	"github.com/potok/potok/sqlite"
)

func line(steps ...string) *potok.Process {
	p := potok.NewProcess("line", "")
	for _, step := range steps {
		p.UserTask(step)
	}
	return p
}

func TestOperatingOneInstance(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	engine.MustDeployProcess(line("a", "b"))
	in := engine.MustStart("line", nil)
	check(engine.Suspend(ctx, in.Key))
	refused(t, engine.Amend(ctx, in.Key, note{}), potok.ErrSuspended, "")
	check(engine.Resume(ctx, in.Key))
	refused(t, engine.Move(ctx, in.Key, potok.Move{From: []string{"a"}, To: []string{"z"}}), potok.ErrInvalid, `"z"`)
	check(engine.Move(ctx, in.Key, potok.Move{From: []string{"a"}, To: []string{"b"}}))
	in.WaitsAt("b")

	engine.MustDeployProcess(line("a", "c", "d"))
	refused(t, engine.Migrate(ctx, in.Key, potok.Migration{}), potok.ErrState, `"b"`)
	equal(t, must(engine.Instance(ctx, in.Key)).Version, 1)
	check(engine.Migrate(ctx, in.Key, potok.Migration{Elements: map[string]string{"b": "c"}}))
	in.Complete("c", nil).WaitsAt("d")

	refused(t, engine.DeleteHistory(ctx, in.Key), potok.ErrState, "")
	check(engine.Cancel(ctx, in.Key, ""))
	check(engine.DeleteHistory(ctx, in.Key))
	refused(t, errOf(engine.Instance(ctx, in.Key)), potok.ErrNotFound, "")
}

func TestOperatingInBulk(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		engine, ctx := open(), patient(t)
		done := func(op potok.Operation, err error) [2]int {
			op = must(engine.WaitOperation(ctx, must(op, err).Key))
			equal(t, op.State, potok.Completed)
			equal(t, len(op.Failures), op.Failed)
			return [2]int{op.Done, op.Failed}
		}
		count := func(f potok.Filter) int { return len(must(engine.Instances(ctx, f))) }
		must(engine.DeployProcess(ctx, line("a", "b")))
		for i := range 6 {
			must(engine.Start(ctx, "line", potok.Vars{"odd": i%2 == 1}))
		}
		all, odd := potok.Filter{Process: "line"}, potok.Filter{Vars: potok.Vars{"odd": true}}
		refused(t, errOf(engine.CancelAll(ctx, potok.Filter{}, "")), potok.ErrInvalid, "names no instances")
		equal(t, done(engine.CancelAll(ctx, potok.Filter{Keys: []int64{}}, "")), [2]int{0, 0})
		equal(t, done(engine.SuspendAll(ctx, odd)), [2]int{3, 0})
		equal(t, must(engine.Instances(ctx, odd))[0].Suspended, true)
		equal(t, done(engine.ResumeAll(ctx, odd)), [2]int{3, 0})
		equal(t, done(engine.MoveAll(ctx, odd, potok.Move{From: []string{"a"}, To: []string{"b"}})), [2]int{3, 0})

		must(engine.DeployProcess(ctx, line("a", "c")))
		refused(t, errOf(engine.MigrateAll(ctx, all, potok.Migration{Elements: map[string]string{"b": "z"}})),
			potok.ErrInvalid, "z")
		equal(t, done(engine.MigrateAll(ctx, all, potok.Migration{})), [2]int{3, 3})
		equal(t, done(engine.MigrateAll(ctx, all, potok.Migration{Elements: map[string]string{"b": "c"}})),
			[2]int{3, 0})
		equal(t, count(potok.Filter{Version: 2, At: "c"}), 3)

		var mended atomic.Bool
		must(engine.Deploy(ctx, oneJob))
		check(potok.Handle(engine, "work", func(context.Context, potok.Job[none]) (_ none, err error) {
			if !mended.Load() {
				err = potok.Permanent(errors.New("broken"))
			}
			return none{}, err
		}))
		key := must(engine.Start(ctx, "p", nil))
		eventually(t, "the incident is raised", func() bool { return count(potok.Filter{HasIncident: true}) == 1 })
		equal(t, len(must(engine.Incidents(ctx, all))), 0)
		mended.Store(true)
		equal(t, done(engine.RetryAll(ctx, potok.Filter{Process: "p"})), [2]int{1, 0})
		must(engine.Wait(ctx, key))

		equal(t, done(engine.CancelAll(ctx, potok.Filter{All: true}, "closing down")), [2]int{6, 0})
		equal(t, done(engine.DeleteHistoryAll(ctx, all)), [2]int{6, 0})
		equal(t, count(potok.Filter{}), 1)
	})
}

func TestRetention(t *testing.T) {
	engine, ctx := potoktest.New(t, potok.Options{Retention: 24 * time.Hour}), t.Context()
	engine.MustDeployProcess(line("a"))
	engine.MustStart("line", nil).Complete("a", nil)
	running := engine.MustStart("line", nil)
	engine.Advance(23 * time.Hour)
	equal(t, len(must(engine.Instances(ctx, potok.Filter{}))), 2)
	engine.Advance(2 * time.Hour)
	equal(t, keysOf(engine.Instances(ctx, potok.Filter{})), []int64{running.Key})
}

func TestBackup(t *testing.T) {
	engine, ctx, path := potoktest.New(t), t.Context(), filepath.Join(t.TempDir(), "copy.db")
	engine.MustDeployProcess(line("a"))
	in := engine.MustStart("line", nil)
	check(engine.Backup(ctx, path))
	restored := must(sqlite.Open(ctx, path))
	defer restored.Close()
	check(restored.Amend(ctx, in.Key, note{}))
	equal(t, must(restored.Instance(ctx, in.Key)).State, potok.Completed)
	in.WaitsAt("a")
}
