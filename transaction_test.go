package potok_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/sqlite"
)

// hostTx is a transaction of a host, by any driver.
type hostTx struct {
	start            func(process string) (int64, error)
	commit, rollback func() error
}

func startsOnlyOnCommit(t *testing.T, engine *potok.Engine, begin func() hostTx) {
	ctx := patient(t)
	must(engine.Deploy(ctx, review))
	tx := begin()
	dropped := must(tx.start("review"))
	check(tx.rollback())
	refused(t, errOf(engine.Instance(ctx, dropped)), potok.ErrNotFound, "")

	tx = begin()
	refused(t, errOf(tx.start("absent")), potok.ErrNotFound, "absent")
	kept := must(tx.start("review"))
	check(tx.commit())
	equal(t, len(must(engine.Tasks(ctx, potok.TaskFilter{}))), 1)
	equal(t, keysOf(engine.Instances(ctx, potok.Filter{})), []int64{kept})

	p := potok.NewProcess("waiter", "")
	p.Receive("Go")
	must(engine.DeployProcess(ctx, p))
	for range 10 {
		for _, call := range []func(key int64) error{
			func(key int64) error { return engine.Cancel(ctx, key, "") },
			func(int64) error { return errOf(engine.Send(ctx, potok.Message{Name: "Go"})) },
		} {
			tx = begin()
			key := must(tx.start("waiter"))
			check(tx.commit())
			check(call(key))
		}
	}
}

// commandsOnlyOnCommit takes an instance through a message, a task and a job, each first rolled back.
func commandsOnlyOnCommit(t *testing.T, engine *potok.Engine, host *sql.DB) {
	ctx := patient(t)
	within := func(commit bool, fn func(potok.Tx) error) error {
		tx := must(host.BeginTx(ctx, nil))
		defer tx.Rollback() //nolint:errcheck // it does nothing after the commit
		if err := fn(engine.In(ctx, tx)); err != nil || !commit {
			return err
		}
		return tx.Commit()
	}
	p := potok.NewProcess("steps", "")
	p.Receive("Go")
	p.UserTask("Approve")
	p.Do("Book", potok.Func(func(ctx context.Context, job potok.Job[none]) (none, error) {
		return none{}, within(job.Attempt > 1, func(tx potok.Tx) error {
			return tx.CompleteJob(ctx, job.Key, potok.Vars{"attempt": job.Attempt})
		})
	}))
	must(engine.DeployProcess(ctx, p))
	key := must(engine.Start(ctx, "steps", nil, potok.StartOptions{BusinessKey: "A"}))
	at := func() []string { return must(engine.Instance(ctx, key)).At }

	send := func(tx potok.Tx) error { return tx.Send(ctx, potok.Message{Name: "Go", Key: "A"}) }
	check(within(false, send))
	equal(t, at(), []string{"Go"})
	check(within(true, send))
	task := must(engine.Tasks(ctx, potok.TaskFilter{Instance: key}))[0].Key

	approve := func(tx potok.Tx) error { return tx.CompleteTask(ctx, task, nil) }
	refused(t, within(true, func(tx potok.Tx) error { return tx.CompleteTask(ctx, task, potok.Next("Nowhere")) }),
		potok.ErrInvalid, "Nowhere")
	check(within(false, approve))
	equal(t, at(), []string{"Approve"})
	check(within(true, approve))
	refused(t, within(true, approve), potok.ErrNotFound, "")
	equal(t, must(engine.Wait(ctx, key)), potok.Vars{"attempt": json.Number("2")})

	for _, m := range []potok.Message{{Name: "Go", Key: "B"}, {Name: "Go"}} {
		check(within(true, func(tx potok.Tx) error {
			if key = must(tx.Start(ctx, "steps", nil, potok.StartOptions{BusinessKey: "B"})); m.Key == "" {
				m.Instance = key
			}
			return tx.Send(ctx, m)
		}))
		eventually(t, "the message arrives", func() bool { return at()[0] == "Approve" })
	}
}

func beginSQL(t *testing.T, engine *potok.Engine, host *sql.DB) func() hostTx {
	t.Cleanup(func() { check(host.Close()) })
	return func() hostTx {
		tx := must(host.BeginTx(t.Context(), nil))
		return hostTx{func(process string) (int64, error) { return engine.StartTx(t.Context(), tx, process, nil) },
			tx.Commit, tx.Rollback}
	}
}

func TestStartInASQLiteTransaction(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	engine := must(sqlite.Open(t.Context(), path))
	defer engine.Close()
	host := must(sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(10000)"))
	startsOnlyOnCommit(t, engine, beginSQL(t, engine, host))
	commandsOnlyOnCommit(t, engine, host)
	completionStandsAgainstPlainCalls(t, engine, host)
}

// completionStandsAgainstPlainCalls has a colleague act on a task that an open transaction has completed.
func completionStandsAgainstPlainCalls(t *testing.T, engine *potok.Engine, host *sql.DB) {
	ctx := patient(t)
	p := potok.NewProcess("race", "")
	p.UserTask("Decide").To("Accepted", "Rejected")
	p.UserTask("Accepted").To("Done")
	p.UserTask("Rejected")
	p.End("Done")
	must(engine.DeployProcess(ctx, p))
	for i := range 12 {
		cancels, commits := i%2 == 0, i%3 != 0
		key := must(engine.Start(ctx, "race", nil))
		task := must(engine.Tasks(ctx, potok.TaskFilter{Instance: key}))[0].Key
		tx := must(host.BeginTx(ctx, nil))
		check(engine.In(ctx, tx).CompleteTask(ctx, task,
			potok.Result{Next: "Rejected", Vars: potok.Vars{"by": "host"}}))
		colleague := make(chan error)
		go func() {
			if cancels {
				colleague <- engine.Cancel(ctx, key, "")
			} else {
				colleague <- engine.CompleteTask(ctx, task, potok.Next("Accepted"))
			}
		}()
		time.Sleep(time.Duration(i) * 3 * time.Millisecond) // any order must give the same outcome
		want, at := potok.Vars{}, []string{"Accepted"}
		if commits {
			want, at = potok.Vars{"by": "host"}, []string{"Rejected"}
			check(tx.Commit())
		} else {
			check(tx.Rollback())
		}
		if err := <-colleague; commits && !cancels {
			refused(t, err, potok.ErrNotFound, "user task")
		} else {
			check(err)
		}
		if in := must(engine.Instance(ctx, key)); cancels {
			equal(t, in.State, potok.Cancelled)
		} else {
			equal(t, in.At, at)
		}
		equal(t, must(engine.Vars(ctx, key))["by"], want["by"])
	}
}

func TestSlipsWithASQLiteTransactionAreNamed(t *testing.T) {
	ctx, dir := patient(t), t.TempDir()
	path, otherPath := filepath.Join(dir, "app.db"), filepath.Join(dir, "other.db")
	engine := must(potok.Driver{}.Open(ctx,
		must(sqlitedb.Open(ctx, path, sqlitedb.Options{BusyWait: 100 * time.Millisecond}))))
	defer engine.Close()
	must(engine.Deploy(ctx, review))
	check(must(sqlite.Open(ctx, otherPath)).Close())

	other := must(sql.Open("sqlite", otherPath))
	defer other.Close()
	tx := must(other.BeginTx(ctx, nil))
	refused(t, errOf(engine.StartTx(ctx, tx, "review", nil)), potok.ErrInvalid, "another database")
	check(tx.Rollback())

	host := must(sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(10000)"))
	defer host.Close()
	tx = must(host.BeginTx(ctx, nil))
	refused(t, errOf(engine.Start(ctx, "review", nil)), potok.ErrUnavailable, "engine.In(ctx, tx)")
	key := must(engine.StartTx(ctx, tx, "review", nil))
	check(tx.Commit())
	equal(t, keysOf(engine.Instances(ctx, potok.Filter{})), []int64{key})
}

func TestATransactionAnswersATasksForm(t *testing.T) {
	ctx, path := patient(t), filepath.Join(t.TempDir(), "app.db")
	engine := must(sqlite.Open(ctx, path))
	defer engine.Close()
	host := must(sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(10000)"))
	defer host.Close()
	must(engine.Deploy(ctx, model("camunda7", `process asks
  start s
  user sign
    <camunda:formData><camunda:formField id="days" type="long"><camunda:validation><camunda:constraint name="required"/></camunda:validation></camunda:formField></camunda:formData>
  s -> sign`)))
	key := must(engine.Start(ctx, "asks", nil))
	task := must(engine.Tasks(ctx, potok.TaskFilter{}))[0].Key
	tx := must(host.BeginTx(ctx, nil))
	refused(t, engine.In(ctx, tx).CompleteTask(ctx, task, nil), potok.ErrInvalid, "required")
	check(engine.In(ctx, tx).CompleteTask(ctx, task, potok.Vars{"days": 3}))
	check(tx.Commit())
	equal(t, must(engine.Wait(ctx, key)), potok.Vars{"days": json.Number("3")})
}
