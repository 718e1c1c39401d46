package desk

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
)

// configure commits a change of a workspace's settings together with its entry
// in the audit log. Fn gives that entry its target and its changes.
func (d *Desk) configure(ctx context.Context, actor access.Actor, workspace, action string,
	fn func(db.Tx, *auth.Entry) error) error {
	err := d.db.Write(ctx, func(tx db.Tx) error {
		entry := auth.Entry{Action: action, Tenant: &workspace}
		if err := fn(tx, &entry); err != nil {
			return err
		}
		return auth.Record(ctx, tx, actor, entry)
	})
	if err == nil {
		d.options.Changed(Change{Topic: TopicWorkspace, Workspace: workspace})
	}
	return err
}

// auditPublication notes a step of a publication. No transaction spans an
// engine's call, so the entry precedes the call, and another follows if it fails.
func (d *Desk) auditPublication(ctx context.Context, actor access.Actor, workspace, action, files string) error {
	entry := auth.Entry{Action: action, Tenant: &workspace, Target: files}
	return auth.Record(context.WithoutCancel(ctx), d.db, actor, entry)
}

// audited is what a workspace's own administrators may read of it in the audit log.
func (ws *Workspace) audited() any {
	return map[string]any{"name": ws.Name, "processKey": ws.ProcessKey, "strict": ws.Strict, "engine": ws.Engine.Kind,
		"acceptMailFrom": ws.AcceptMailFrom, "mail": ws.Mail,
		"zone": ws.Zone}
}

// auditEngine notes a changed connection in an entry of the whole server, as only its administrators may know it.
func auditEngine(ctx context.Context, tx db.Tx, actor access.Actor, workspace string, old, c EngineConnection) error {
	changes := auth.Differences(old.shownTo(access.System), c.shownTo(access.System))
	if old.Password != c.Password {
		changes = append(changes, auth.AuditChange{Field: "password"})
	}
	if old.ClientSecret != c.ClientSecret {
		changes = append(changes, auth.AuditChange{Field: "clientSecret"})
	}
	if len(changes) == 0 || old.URL+c.URL == "" {
		return nil
	}
	return auth.Record(ctx, tx, actor, auth.Entry{Action: "set-engine", Target: workspace, Changes: changes})
}

// audited leaves out what nobody sets.
func (r *Rule) audited() any {
	return map[string]any{"name": r.Name, "disabled": r.Disabled, "event": r.Event, "schedule": r.Schedule,
		"eachTicket": r.EachTicket, "condition": r.Condition, "actions": r.Actions}
}

// audited is nil for a type that does not exist.
func (t *TicketType) audited() *TicketType {
	if t == nil {
		return nil
	}
	settings := *t
	settings.Key, settings.Revision, settings.Form = "", nil, nil
	return &settings
}
