package main

import (
	"context"
	"database/sql"
	"time"

	"github.com/potok/potok"
)

// Order is what a customer sends, and the variables of its process.
type Order struct {
	ID    string   `json:"id"`
	Cents int      `json:"cents"`
	Items []string `json:"items"`
}

// Line is what a step sees of an order. Only Ship and its undo have an item.
type Line struct {
	ID   string `json:"id"`
	Item string `json:"item"`
}

type none = struct{}

// orders reserves, charges and ships. If anything fails on the way, all is undone.
func orders(s shop, patience time.Duration) *potok.Process {
	p := potok.NewProcess("order", "Order")
	p.Do("Reserve", s.record("reserved")).Undo(s.erase("reserved")).When("cents > 100000", "Approve").To("Charge")
	p.UserTask("Approve", "manager").To("Charge", "Rejected")
	p.Do("Charge", s.record("charged")).Attempts(5).Undo(s.erase("charged"))
	p.Receive("Paid").Timeout(patience, "Unpaid")
	p.Do("Ship", s.record("shipped")).Each("items", "item", 4).Undo(s.erase("shipped"))
	p.End("Done")
	p.Fail("Rejected")
	p.Fail("Unpaid")
	return p
}

// nightly notes each day's takings at two in the morning.
func nightly(s shop) *potok.Process {
	p := potok.NewProcess("nightly", "Nightly takings")
	p.Schedule("0 0 2 * * *")
	p.Do("Count", potok.Func(func(ctx context.Context, _ potok.Job[none]) (potok.Vars, error) {
		var cents int
		err := s.QueryRowContext(ctx, `SELECT coalesce(sum(cents), 0) FROM orders JOIN effects ON id = order_id
			WHERE effect = 'charged' AND at > datetime('now', '-1 day')`).Scan(&cents)
		return potok.Vars{"takings": cents}, err
	}))
	return p
}

// shop stands in for the warehouse, the bank and the carrier. As with real ones,
// each call must be safe to repeat, and each undo safe if there is nothing to undo.
type shop struct {
	*sql.DB
	options potok.HandlerOptions
}

const schema = `
CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, cents INTEGER, instance INTEGER);
CREATE TABLE IF NOT EXISTS effects (job INTEGER PRIMARY KEY, order_id TEXT, effect TEXT, item TEXT, at TEXT)`

func (s shop) record(effect string) potok.Handler {
	return potok.Func(func(ctx context.Context, job potok.Job[Line]) (none, error) {
		_, err := s.ExecContext(ctx, "INSERT OR IGNORE INTO effects VALUES (?, ?, ?, ?, datetime('now'))",
			job.Key, job.Input.ID, effect, job.Input.Item)
		return none{}, err
	}, s.options)
}

func (s shop) erase(effect string) potok.Handler {
	return potok.Func(func(ctx context.Context, job potok.Job[Line]) (none, error) {
		_, err := s.ExecContext(ctx, "DELETE FROM effects WHERE order_id = ? AND effect = ? AND item = ?",
			job.Input.ID, effect, job.Input.Item)
		return none{}, err
	}, s.options)
}
