package server_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/potok/potok/internal/server"
)

func letter(from, subject, text string, more ...string) string {
	return strings.Join(append(more, "From: "+from, "To: help@acme.example", "Subject: "+subject, "", text, ""), "\r\n")
}

func TestAMailServerHandsMailOver(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{MaxBody: 1})
	const path = "/api/v1/workspaces/acme"
	n.post(201, "/workspaces", fields{"key": "acme"}).has(t, "acceptMailFrom", "members")
	relay := n.member("relay", "acme", "worker").with("Content-Type", "message/rfc822")
	hand := func(raw string) answer { return relay.want(200, "POST "+path+"/mail", raw) }
	hand(letter("ann@far.example", "First", "x")).has(t, "outcome", "set-aside", "reason", "stranger")
	n.want(400, "PATCH "+path, fields{"acceptMailFrom": "everybody"})
	n.want(200, "PATCH "+path, fields{"acceptMailFrom": []string{" @Far.example"}}).has(t, "acceptMailFrom.0",
		"far.example")
	long := letter("ann@far.example", "Second", strings.Repeat("a line of a log\r\n", 70_000),
		"Message-ID: <2@far.example>")
	ticket := hand(long).has(t, "outcome", "ticket").text("ticket")
	hand(long).has(t, "outcome", "duplicate", "ticket", ticket)
	hand(letter("ann@far.example", "Re: Second", "More", "In-Reply-To: <2@far.example>")).has(t, "outcome", "comment",
		"ticket", ticket)
	entry := n.want(200, "GET "+path+"/tickets/1/timeline", nil).has(t, "items.0.mail.verified", "false").
		text("items.0.id")
	if original := n.want(200, "GET "+path+"/tickets/1/timeline/"+entry+"/original", nil); original.body != long {
		t.Errorf("the original has %d bytes, want %d", len(original.body), len(long))
	}
	n.want(200, "PATCH "+path, fields{"acceptMailFrom": "anyone"}).has(t, "acceptMailFrom", "anyone")
	relay.want(400, "POST "+path+"/mail", nil)
	n.want(400, "POST "+path+"/mail", fields{"mail": "x"})
	n.want(200, "GET /api/v1/notices", nil).has(t, "items.#", "3") // nobody else is there to be told
}

func TestEveryRouteOfMailAsEveryRole(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{})
	const path = "/api/v1/workspaces/acme"
	n.post(201, "/workspaces", fields{"key": "other"})
	n.post(201, "/workspaces", fields{"key": "acme", "acceptMailFrom": []string{"acme.example"}})
	callers := map[string]caller{"x (an outsider)": n.member("outsider", "other", "administrator")}
	for _, role := range []string{"modeller", "operator", "agent", "requester", "worker"} {
		callers[role] = n.member(role, "acme", role)
	}
	callers["! (the administrator)"] = n.member("lead", "acme", "administrator")
	n.want(200, "POST "+path+"/mail", letter("ann@acme.example", "Mine", "x"))
	entry := path + "/tickets/1/timeline/" + n.want(200, "GET "+path+"/tickets/1/timeline", nil).text("items.0.id")
	notice := n.reaches("GET "+path+"/notices?ticket=1", nil, "items.0.reason", "no-server").text("items.0.id")
	serial := 0
	box := func() fields {
		serial++
		return fields{"host": "127.0.0.1", "port": 1, "username": fmt.Sprint("u", serial), "paused": true,
			"oauth": fields{"tokenUrl": "http://127.0.0.1:1", "authUrl": "http://127.0.0.1:1", "clientId": "c"}}
	}
	mailbox := func(rest string) string {
		id := n.want(201, "POST "+path+"/mailboxes", box()).text("id")
		return path + "/mailboxes/" + id + rest
	}
	aside := func(rest string) string {
		serial++
		n.want(200, "POST "+path+"/mail", letter("eve@far.example", fmt.Sprint(serial), "x"))
		return path + "/mail/set-aside/" + n.want(200, "GET "+path+"/mail/set-aside", nil).text("items.0.id") + rest
	}
	walk := map[string]struct {
		who  string
		path string
		body any
	}{
		"takeMail":             {"ow", path + "/mail", letter("ann@acme.example", "More", "x")},
		"getFormattedMail":     {"moa", entry + "/mail", nil},
		"getOriginalMail":      {"moa", entry + "/original", nil},
		"listSetAsideMail":     {"", path + "/mail/set-aside", nil},
		"getSetAsideMail":      {"", aside("/original"), nil},
		"releaseMail":          {"", aside("/release"), nil},
		"deleteSetAsideMail":   {"", aside(""), nil},
		"listMailboxes":        {"", path + "/mailboxes", nil},
		"connectMailbox":       {"", path + "/mailboxes", box()},
		"testMailbox":          {"", path + "/mailboxes/test", box()},
		"updateMailbox":        {"", mailbox(""), box()},
		"deleteMailbox":        {"", mailbox(""), nil},
		"beginMailboxConsent":  {"", mailbox("/consent"), nil},
		"finishMailboxConsent": {"", mailbox("/consent"), fields{"code": "c", "state": "s"}},
		"listNoticeOutcomes":   {"moa", path + "/notices?ticket=1", nil},
		"retryNotice":          {"oa", path + "/notices/" + notice + "/retry", nil},
		"sendTestMail":         {"", path + "/notices/test", nil},
		"listMailTemplates":    {"", path + "/templates", nil},
		"setMailTemplate":      {"", path + "/templates/closed/ru", fields{"subject": "s", "body": "b"}},
		"resetMailTemplate":    {"", path + "/templates/closed/ru", nil},
	}
	routes, _ := n.routes()
	for id, route := range routes {
		rights, listed := walk[id]
		if !listed {
			if mailRoute.MatchString(route) {
				t.Errorf("%s has no entry", id)
			}
			continue
		}
		method, _, _ := strings.Cut(route, " ")
		// The administrator comes last, so that what they delete is there for the others to try.
		for _, name := range []string{"x (an outsider)", "requester", "worker", "modeller", "agent", "operator",
			"! (the administrator)"} {
			got := callers[name].call(method+" "+rights.path, rights.body)
			refused := got.status == 403 || got.status == 404
			if allowed := strings.Contains("!"+rights.who, name[:1]); allowed == refused || got.status >= 500 ||
				got.status == 400 {
				t.Errorf("%s as %s: %d %.200s", id, name, got.status, got.body)
			}
		}
	}
}

var mailRoute = regexp.MustCompile(`\{key\}/(mail|notices|templates)|/timeline/\{entry\}/(mail|original)`)
