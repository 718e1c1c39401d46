package potok_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/potok/potok"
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
	eventually(t, "it starts by itself", func() bool { return len(must(engine.Tasks(ctx, potok.TaskFilter{}))) > 0 })
	equal(t, keysOf(engine.Instances(ctx, potok.Filter{})), []int64{kept})
}

func beginSQL(t *testing.T, engine *potok.Engine, host *sql.DB) func() hostTx {
	t.Cleanup(func() { check(host.Close()) })
	return func() hostTx {
		tx := must(host.BeginTx(t.Context(), nil))
		return hostTx{func(process string) (int64, error) { return engine.StartTx(t.Context(), tx, process, nil) }, tx.Commit, tx.Rollback}
	}
}

func TestStartInASQLiteTransaction(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	engine := must(sqlite.Open(t.Context(), path))
	defer engine.Close()
	startsOnlyOnCommit(t, engine, beginSQL(t, engine, must(sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(10000)"))))
}
