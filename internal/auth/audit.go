package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth/authdb"
	"github.com/potok/potok/internal/db"
)

// Entry is a line of the audit log.
type Entry struct {
	ID           int64         `json:"id"`
	Time         time.Time     `json:"time"`
	Actor        string        `json:"actor" doc:"Empty for the server itself."`
	ActorDeleted bool          `json:"actorDeleted,omitempty" doc:"Another user may have the actor's name by now."`
	Action       string        `json:"action"`
	Tenant       *string       `json:"tenant,omitempty" doc:"Absent if the action concerns the whole server."`
	Target       string        `json:"target"`
	Detail       string        `json:"detail"`
	Changes      []AuditChange `json:"changes,omitempty"`
}

// Record adds an entry to the audit log, within the transaction of the change
// that it tells of. It fills in ID, Time and Actor, and shortens long texts.
func Record(ctx context.Context, tx db.Querier, actor access.Actor, e Entry) error {
	return authdb.Record(ctx, tx, actor,
		authdb.Entry{Action: e.Action, Tenant: e.Tenant, Target: e.Target, Detail: e.Detail,
			Changes: plainJSON(append([]AuditChange{}, e.Changes...))})
}

// AuditFilter narrows the audit log.
type AuditFilter struct {
	Tenant        *string
	Actor, Action string
	// Text is a part of the target, the detail or the changes, in any case.
	Text string
	// Since and Before bound the time, unless they are zero.
	Since, Before time.Time
}

// lastEntryOf is the id of the last entry that concerns a deleted holder of a name, or 0.
func lastEntryOf(g register, column string) string {
	return "coalesce((SELECT last_entry FROM potok_deleted_names WHERE kind = '" + g.kind + "' AND name = " + column +
		"), 0)"
}

// Audit lists entries, newest first, of the tenants that the actor administers.
func (s *Service) Audit(ctx context.Context, actor access.Actor, f AuditFilter, p Page[int64]) ([]Entry, error) {
	tenants, all, err := administered(actor, f.Tenant)
	if err != nil {
		return nil, err
	}
	if f.Actor, err = userNames.spelling(ctx, s.db, f.Actor); err != nil {
		return nil, err
	}
	before := int64(math.MaxInt64)
	if !f.Before.IsZero() {
		before = f.Before.UnixMilli()
	}
	text := ""
	if f.Text != "" {
		text = s.db.Pattern("%" + db.Escape(strings.ToLower(f.Text)) + "%")
	}
	return db.All(ctx, s.db.Search(), scanEntry, `SELECT id, at, actor, id <= `+lastEntryOf(userNames, "a.actor")+`,
			action, tenant, target, detail, changes
		FROM potok_audit a WHERE id < $1 AND ($2 OR `+s.db.In("tenant", "$3")+`)
		AND ($4 OR id > `+lastEntryOf(tenantNames, "a.tenant")+`)
		AND ($5 = '' OR actor = $5) AND ($6 = '' OR action = $6) AND at >= $7 AND at < $8
		AND ($9 = '' OR `+s.db.Like(s.db.Lower("target || ' ' || detail || ' ' || changes"), "$9")+`)
		ORDER BY id DESC LIMIT $10`,
		cmp.Or(p.After, math.MaxInt64), all, tenants, actor.Admin, f.Actor, f.Action, f.Since.UnixMilli(), before, text,
		p.Limit)
}

func scanEntry(row db.Row) (e Entry, err error) {
	var at int64
	var changes string
	err = row.Scan(&e.ID, &at, &e.Actor, &e.ActorDeleted, &e.Action, &e.Tenant, &e.Target, &e.Detail, &changes)
	if err != nil {
		return e, err
	}
	e.Time = time.UnixMilli(at).UTC()
	err = json.Unmarshal([]byte(changes), &e.Changes)
	return e, err
}
