package auth

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
)

// Entry is a line of the audit log.
type Entry struct {
	ID     int64     `json:"id"`
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor" doc:"Empty for the server itself."`
	Action string    `json:"action"`
	Tenant *string   `json:"tenant,omitempty" doc:"Absent if the action concerns the whole server."`
	Target string    `json:"target"`
	Detail string    `json:"detail"`
}

func record(ctx context.Context, q db.Querier, actor access.Actor, e Entry) error {
	_, err := q.Exec(ctx, "INSERT INTO potok_audit (at, actor, action, tenant, target, detail) VALUES ($1, $2, $3, $4, $5, $6)",
		now().UnixMilli(), actor.Name, e.Action, e.Tenant, fmt.Sprintf("%.500s", e.Target), fmt.Sprintf("%.2000s", e.Detail))
	return err
}

// Record notes an administrative action that was done elsewhere. It fills in
// the entry's ID, Time and Actor, and shortens long texts.
func (s *Service) Record(ctx context.Context, actor access.Actor, e Entry) error {
	return record(context.WithoutCancel(ctx), s.db, actor, e)
}

// AuditFilter narrows the audit log.
type AuditFilter struct {
	Tenant        *string
	Actor, Action string
}

// Audit lists entries, newest first, of the tenants that the actor administers.
func (s *Service) Audit(ctx context.Context, actor access.Actor, f AuditFilter, p Page[int64]) ([]Entry, error) {
	tenants, all, err := administered(actor, f.Tenant)
	if err != nil {
		return nil, err
	}
	return db.All(ctx, s.db.Search(), func(row db.Row) (e Entry, err error) {
		var at int64
		err = row.Scan(&e.ID, &at, &e.Actor, &e.Action, &e.Tenant, &e.Target, &e.Detail)
		e.Time = time.UnixMilli(at).UTC()
		return e, err
	}, `SELECT id, at, actor, action, tenant, target, detail FROM potok_audit WHERE id < $1 AND ($2 OR `+s.db.In("tenant", "$3")+`)
		AND ($4 = '' OR actor = $4) AND ($5 = '' OR action = $5) ORDER BY id DESC LIMIT $6`,
		cmp.Or(p.After, math.MaxInt64), all, tenants, f.Actor, f.Action, p.Limit)
}
