package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/potok/potok/internal/server"
)

// If an entry cannot be written, its change must not be either. A crash can then come between neither.
func TestNothingChangesWithoutItsAuditEntry(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *deskRun) {
		r.deploy("user review|Review", "end over")
		ticket := r.newTicket(nil)
		r.task(ticket, "Review")
		instance := "/api/v1/instances/" + r.want(200, "GET "+ticket, nil).text("processInstanceId")
		rule := fields{"name": "R", "event": "overdue", "actions": []fields{{"kind": "assign", "value": "admin"}}}
		id := r.want(201, "POST "+r.path+"/rules", rule).text("id")
		state := func() (all string) {
			for _, path := range []string{r.path, r.path + "/rules", r.path + "/types", ticket, instance,
				instance + "/variables",
				"/api/v1/workspaces", "/api/v1/definitions", "/api/v1/users", "/api/v1/operations", "/api/v1/tenants"} {
				all += r.want(200, "GET "+path, nil).body
			}
			return all
		}
		before, model := state(), files{"new.bpmn": deskModel("zeebe", "another", "end over")}
		r.exec("ALTER TABLE potok_audit RENAME TO potok_audit_away")
		for route, body := range map[string]any{
			"POST /api/v1/deployments":         model,
			"POST " + r.path + "/deployments":  model,
			"POST " + instance + "/suspend":    fields{},
			"POST " + instance + "/cancel":     fields{},
			"PATCH " + instance + "/variables": fields{"variables": fields{"a": 1}},
			"POST /api/v1/definitions/" + r.want(200, "GET "+instance, nil).text("definition") + "/suspend": fields{},
			"POST /api/v1/operations":           fields{"kind": "suspend", "all": true},
			"POST /api/v1/workspaces":           fields{"key": "another"},
			"POST /api/v1/users":                fields{"name": "another"},
			"PATCH " + r.path:                   fields{"name": "Another"},
			"PUT " + r.path + "/types/another":  fields{"name": "Another"},
			"POST " + r.path + "/rules":         rule,
			"DELETE " + r.path + "/rules/" + id: nil,
			"DELETE " + ticket:                  nil,
		} {
			if a := r.call(route, body); a.status != 500 {
				t.Errorf("%s: %d %s", route, a.status, a.body)
			}
		}
		r.exec("ALTER TABLE potok_audit_away RENAME TO potok_audit")
		if after := state(); after != before {
			t.Errorf("it was\n%s\nand is\n%s", before, after)
		}
	})
}

func TestTheAuditLogSaysWhatChanged(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *deskRun) {
		boss := r.node.member("boss", r.key, "administrator")
		r.supporter("olga")
		boss.want(204, "PUT /api/v1/grants",
			fields{"tenant": r.key, "user": "olga", "roles": []string{"operator", "agent"}})
		boss.want(200, "PATCH "+r.path, fields{"name": "R&D Помощь"})
		r.want(200, "PATCH /api/v1/users/olga", fields{"admin": true, "password": "a hidden word"})
		r.want(200,
			"PATCH "+r.path, fields{"engine": fields{
				"kind": "camunda7", "url": "http://127.0.0.1:1", "username": "u", "password": "a hidden word",
			}})
		changes := func(query string, pairs ...string) {
			t.Helper()
			a := r.want(200, "GET /api/v1/audit?"+query, nil).has(t, "items.#", "1")
			for i := 0; i < len(pairs); i += 2 {
				a.has(t, "items.0.changes."+pairs[i], pairs[i+1])
			}
		}
		changes("actor=boss&action=set-roles", "0.field", "roles", "0.from", "agent", "0.to", "agent, operator")
		changes("search=r%26d+%D0%BF%D0%BE%D0%BC", "#", "1", "0.field", "name", "0.from", "Support", "0.to",
			"R&D Помощь")
		changes("action=update-user", "0.field", "admin", "0.from", "false", "0.to", "true", "1.field", "password",
			"1.to", "")
		changes("action=set-engine&search=127.0.0.1")
		if all := r.want(200, "GET /api/v1/audit", nil).body; strings.Contains(all, "hidden") {
			t.Errorf("the log holds a secret: %s", all)
		}
		if own := boss.want(200, "GET /api/v1/audit", nil).body; strings.Contains(own, "127.0.0.1") {
			t.Errorf("a workspace's administrator reads the engine's address: %s", own)
		}
		for query, count := range map[string]string{"since=2999-01-01T00:00:00Z": "0",
			"before=2001-01-01T00:00:00Z":                            "0",
			"since=2001-01-01T00:00:00Z&before=2999-01-01T00:00:00Z": "2", "search=%25": "0"} {
			r.want(200, "GET /api/v1/audit?actor=boss&"+query, nil).has(t, "items.#", count)
		}
		r.want(204, "DELETE /api/v1/users/boss", nil)
		r.node.member("boss", r.key, "agent").want(201, "POST /api/v1/api-keys", nil)
		r.want(200, "GET /api/v1/audit?actor=boss", nil).
			has(t, "items.0.actorDeleted", "", "items.1.actorDeleted", "true")
	})
}

func TestAFullDiskGives503(t *testing.T) {
	t.Parallel()
	r := newDeskRun(t, startNode(t, server.Config{}), builtinDesk)
	r.deploy("user review|Review", "end over")
	ticket, long := r.newTicket(nil), strings.Repeat("x", 60_000)
	task := r.task(ticket, "Review")
	r.exec("PRAGMA max_page_count = 1") // SQLite takes the present size
	for route, body := range map[string]func(int) any{
		"POST " + r.path + "/tickets":  func(int) any { return fields{"title": "T", "description": long} },
		"POST " + ticket + "/comments": func(int) any { return fields{"text": long} },
		"POST " + r.path + "/drafts": func(i int) any {
			return fields{"name": fmt.Sprint(i, ".form"), "content": long}
		},
		"POST " + task + "/complete": func(int) any {
			return fields{"variables": fields{"verdict": long + long + long}}
		},
		"POST /api/v1/login":      func(int) any { return fields{"name": "admin", "password": adminPassword} },
		"POST /api/v1/users":      func(i int) any { return fields{"name": fmt.Sprint("u", i)} },
		"POST /api/v1/workspaces": func(i int) any { return fields{"key": fmt.Sprint("k", i)} },
	} {
		// Small rows fit into pages that are already there, for a while.
		a := r.call(route, body(0))
		for i := 1; a.status < 300 && i < 2000; i++ {
			a = r.call(route, body(i))
		}
		if a.status != 503 || a.header.Get("Retry-After") == "" {
			t.Errorf("%s: %d %s", route, a.status, a.body)
		}
	}
	r.want(200, "GET "+ticket, nil)
	r.exec("PRAGMA max_page_count = 1000000")
	r.newTicket(nil)
}
