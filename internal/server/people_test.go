package server_test

import (
	"strings"
	"testing"

	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/scenario/sketch"
	"github.com/potok/potok/internal/server"
)

var builtinDesk = deskEngine{kind: "builtin", dialect: "zeebe"}

// onEachStore runs a test with a workspace on a new server, once for each kind of database.
func onEachStore(t *testing.T, test func(*testing.T, *deskRun)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, newDeskRun(t, startNode(t, server.Config{}), builtinDesk)) })
	if dbtest.Full {
		t.Run("postgres", func(t *testing.T) {
			test(t, newDeskRun(t, startNode(t, server.Config{Storage: server.Storage{Database: dbtest.URL(t)}}),
				builtinDesk))
		})
	}
}

func (r *deskRun) exec(statement string) {
	r.t.Helper()
	if _, err := server.DatabaseOf(r.node.Server).Exec(r.t.Context(), statement); err != nil {
		r.t.Fatal(err)
	}
}

// supporter is an agent in the group that the tasks of deskModel name.
func (r *deskRun) supporter(name string) caller {
	c := r.node.member(name, r.key, "agent")
	r.call("POST /api/v1/groups", fields{"name": "support"})
	r.want(204, "PUT /api/v1/groups/support/members/"+name, nil)
	return c
}

func (r *deskRun) deploySign() {
	model := sketch.XML("process sign\n start s\n user signing camunda:assignee=john\n end e\n s -> signing -> e",
		"camunda7")
	r.want(201, "POST "+r.path+"/deployments", files{"sign.bpmn": string(model)})
}

func TestANewUserInheritsNothingOfADeletedOne(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *deskRun) {
		r.deploy("user review|Review", "end over")
		r.deploySign()
		john := r.supporter("john")
		own := r.path + "/tickets/" + john.want(201, "POST "+r.path+"/tickets", fields{"title": "My salary"}).text("id")
		john.want(201, "POST "+own+"/comments", fields{"text": "It is late"})
		worked := r.newTicket(nil)
		r.want(200, "PATCH "+worked, fields{"assignee": "john"})
		john.call("POST "+r.task(worked, "Review")+"/claim", nil)
		r.reaches("GET /api/v1/tasks?assignee=john", nil, "items.#", "1")
		r.task(own, "Review")
		john.want(201, "POST /api/v1/instances", fields{"tenant": r.key, "process": "sign"})
		r.want(201, "POST "+r.path+"/rules",
			fields{"name": "To John", "event": "created", "actions": []fields{{"kind": "assign", "value": "john"}}})

		r.want(204, "DELETE /api/v1/users/john", nil)
		heir := r.node.member("john", r.key, "requester")
		john.want(401, "GET /api/v1/me", nil)
		heir.want(404, "GET "+own, nil)
		for _, list := range []string{"/tickets", "/tickets?search=salary"} {
			heir.want(200, "GET "+r.path+list, nil).has(t, "items.#", "0")
		}
		r.want(204, "PUT /api/v1/grants", fields{"tenant": r.key, "user": "john", "roles": []string{"agent"}})
		for _, list := range []string{"/instances", "/tasks", "/inbox",
			"/workspaces/" + r.key + "/tickets?assignee=john"} {
			heir.want(200, "GET /api/v1"+list, nil).has(t, "items.#", "0")
		}
		instance := r.want(200, "GET "+own, nil).has(t, "requester", "john:deleted").text("processInstanceId")
		r.reaches("GET /api/v1/instances/"+instance+"/variables", nil, "variables.ticketRequester", "john:deleted")
		r.want(200, "GET "+own+"/comments", nil).has(t, "items.0.actor", "john:deleted")
		if timeline := r.want(200, "GET "+worked+"/timeline", nil).body; strings.Contains(timeline, `"john"`) {
			t.Errorf("the timeline credits the new user: %s", timeline)
		}
		r.want(200, "GET "+worked+"/tasks", nil).has(t, "items.0.assignee", "")
		r.want(200, "GET /api/v1/tasks?assignee=john:deleted", nil).has(t, "items.#", "1")
		r.want(200, "GET "+r.newTicket(nil), nil).has(t, "assignee", "")
		r.want(200, "PATCH "+own, fields{"title": "It can still be edited"})
	})
}

func TestANameStaysTakenWhileATaskBearsIt(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *deskRun) {
		r.deploySign()
		key := r.supporter("john").want(201, "POST /api/v1/instances", fields{"tenant": r.key, "process": "sign"}).
			text("key")
		r.call("POST /api/v1/instances/"+key+"/suspend", fields{})
		r.want(204, "DELETE /api/v1/users/john", nil)
		r.want(409, "POST /api/v1/users", fields{"name": "john"})
		r.call("POST /api/v1/instances/"+key+"/resume", fields{})
		r.supporter("john").want(200, "GET /api/v1/tasks", nil).has(t, "items.#", "0")
	})
}

func TestANewWorkspaceInheritsNothingOfADeletedOne(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *deskRun) {
		other := newDeskRun(t, r.node, builtinDesk)
		other.deploy("end over")
		other.reaches("GET "+other.newTicket(nil), nil, "state", "resolved")
		r.deploy("end over")
		r.deploySign()
		old := r.supporter("olga")
		r.reaches("GET "+r.newTicket(nil), nil, "state", "resolved")
		start := fields{"tenant": r.key, "process": "sign"}
		key := r.with("Idempotency-Key", "one").want(201, "POST /api/v1/instances", start).text("key")
		r.want(409, "DELETE "+r.path, nil)
		r.want(200, "GET /api/v1/instances?tenant="+r.key, nil).has(t, "items.#", "2")
		r.call("POST /api/v1/instances/"+key+"/cancel", fields{})
		eventually(t, "the workspace is deleted", func() bool { return r.call("DELETE "+r.path, nil).status == 204 })

		r.want(201, "POST /api/v1/workspaces", fields{"key": r.key})
		old.want(404, "GET "+r.path, nil)
		for _, list := range []string{"grants", "instances", "definitions", "deployments"} {
			r.want(200, "GET /api/v1/"+list+"?tenant="+r.key, nil).has(t, "items.#", "0")
		}
		r.want(200, "GET /api/v1/instances?tenant="+other.key, nil).has(t, "items.#", "1")
		boss := r.node.member("boss", r.key, "administrator")
		boss.want(200, "GET /api/v1/audit", nil).has(t, "items.#", "3", "items.2.action", "create-tenant")
		r.want(200, "GET /api/v1/audit?action=delete-workspace", nil).has(t, "items.#", "1")
		r.deploySign()
		if again := r.with("Idempotency-Key", "one").want(201, "POST /api/v1/instances", start).
			text("key"); again == key {
			t.Error("an idempotency key outlived its tenant")
		}
		r.want(409, "POST /api/v1/workspaces", fields{"key": strings.ToUpper(r.key)})
	})
}

func TestNobodyIsGivenWhatTheyCannotOpen(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *deskRun) {
		r.deploy("user review|Review", "end over")
		r.supporter("olga")
		r.supporter("left")
		r.node.member("client", r.key, "requester")
		r.node.member("neighbour", r.key, "requester")
		r.node.member("stranger", "", "agent")
		abandoned := r.path + "/tickets/" +
			r.want(201, "POST "+r.path+"/tickets", fields{"title": "T", "assignee": "left"}).text("id")
		r.want(200, "PATCH /api/v1/users/left", fields{"disabled": true})
		r.want(200, "PATCH "+abandoned, fields{"title": "Still editable", "assignee": "left"})
		ticket := r.path + "/tickets/" +
			r.want(201, "POST "+r.path+"/tickets", fields{"title": "T", "requester": " Client"}).
				has(t, "requester", "client").text("id")
		task := r.task(ticket, "Review")
		key := r.want(200, "GET /api/v1/tasks?instance="+r.want(200, "GET "+ticket, nil).
			text("processInstanceId"), nil).text("items.0.key")
		assigning := func(value string) fields {
			return fields{"name": "R", "event": "commented", "actions": []fields{{"kind": "assign", "value": value}}}
		}
		for _, name := range []string{"ghost", "left", "stranger", "neighbour"} {
			if name != "neighbour" {
				r.want(400, "POST "+r.path+"/tickets", fields{"title": "T", "requester": name})
			}
			r.want(400, "POST "+r.path+"/tickets", fields{"title": "T", "assignee": name})
			r.want(400, "PATCH "+ticket, fields{"assignee": name})
			r.want(400, "POST "+r.path+"/rules", assigning(name))
			if name == "neighbour" {
				continue // any member can open a task that they are given
			}
			for route, body := range map[string]fields{
				"POST " + task + "/assign":                    {"assignee": name},
				"PATCH /api/v1/tasks/" + key:                  {"assignee": name},
				"POST /engine-rest/task/" + key + "/assignee": {"userId": name},
				"POST /v2/user-tasks/" + key + "/assignment":  {"assignee": name},
			} {
				if a := r.call(route, body); a.status != 400 || !strings.Contains(a.body, "not an active user") {
					t.Errorf("%s to %s: %d %s", route, name, a.status, a.body)
				}
			}
		}
		r.want(201, "POST "+r.path+"/rules", assigning("=comment.text"))
		r.want(201, "POST "+ticket+"/comments", fields{"text": "ghost"})
		r.want(200, "GET "+ticket, nil).has(t, "assignee", "")
		if story := r.story(ticket); !strings.Contains(story, "rule-failed") {
			t.Errorf("the rule did not fail: %s", story)
		}
		r.call("POST "+task+"/assign", fields{"assignee": "client"})
		r.want(200, "GET "+ticket+"/tasks", nil).has(t, "items.0.assignee", "client")
		r.want(200, "GET /api/v1/users?assignable=true&tenant="+r.key, nil).
			has(t, "items.#", "1", "items.0.name", "olga")
		r.want(200, "PATCH "+ticket, fields{"assignee": "OLGA"}).has(t, "assignee", "olga")
	})
}

func TestPeopleAreKnownOnlyToThoseWhoWorkWithThem(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *deskRun) {
		agent, client := r.supporter("olga"), r.node.member("client", r.key, "requester")
		r.node.member("neighbour", r.key, "requester")
		r.node.member("stranger", "", "agent")
		r.want(200, "PATCH /api/v1/users/olga", fields{"displayName": "Ольга"})
		const route = "GET /api/v1/people?name=olga&name=neighbour&name=stranger&name=ghost"
		client.want(200, route, nil).has(t, "items.#", "1", "items.0.displayName", "Ольга")
		agent.want(200, route, nil).has(t, "items.#", "2", "items.0.name", "neighbour")
	})
}

func TestAStaleEditOfSettingsIsRefused(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *deskRun) {
		r.supporter("olga")
		const user = "PATCH /api/v1/users/olga"
		r.want(200, user, fields{"email": "a@example.com", "was": fields{"email": ""}})
		r.want(200, user, fields{"email": "a@example.com", "was": fields{"email": ""}}) // a repeat
		r.want(409, user, fields{"email": "b@example.com", "admin": true, "was": fields{"email": "", "admin": false}})
		r.want(200, user, fields{"displayName": "Olga", "was": fields{"displayName": ""}}).
			has(t, "email", "a@example.com", "admin", "false")

		r.want(200, "PATCH "+r.path, fields{"name": "First", "was": fields{"name": "Support"}})
		r.want(409, "PATCH "+r.path, fields{"name": "Second", "was": fields{"name": "Support"}})
		r.want(200, "PATCH "+r.path, fields{"strict": true, "was": fields{"strict": false}}).has(t, "name", "First")

		grant := func(was ...string) fields {
			return fields{
				"tenant": r.key, "user": "Olga", "roles": []string{"requester"}, "was": append([]string{}, was...),
			}
		}
		r.want(409, "PUT /api/v1/grants", grant())
		r.want(409, "PUT /api/v1/grants", grant("operator"))
		r.want(204, "PUT /api/v1/grants", grant("agent"))
		r.want(200, "GET /api/v1/grants?tenant="+r.key, nil).has(t, "items.#", "1", "items.0.roles.0", "requester")
	})
}

func TestTheDemoPasswordWorksOnlyInALocalDemo(t *testing.T) {
	t.Parallel()
	storage, published := server.Storage{Data: t.TempDir()}, basic("administrator", "potok-demo")
	credentials := fields{"name": "administrator", "password": "potok-demo"}
	n := startNode(t, server.Config{Storage: storage, Demo: true})
	cookie, _, _ := strings.Cut(n.as("").want(200, "POST /api/v1/login", credentials).header.Get("Set-Cookie"), ";")
	const grant = "grant_type=client_credentials&client_id=administrator&client_secret=potok-demo"
	token := n.as("").want(200, "POST /oauth/token", grant).text("access_token")
	for _, c := range []server.Config{{}, {Demo: true, PublicURL: "https://potok.example.com"}} {
		_ = n.Close()
		c.Storage = storage
		n = startNode(t, c)
		n.as(published).want(401, "GET /api/v1/me", nil)
		n.as(basic("administrator", "ｐotok-demo")).want(401, "GET /api/v1/me", nil)
		n.as("").want(401, "POST /api/v1/login", credentials)
		n.as("").want(401, "POST /oauth/token", grant)
		n.as("Bearer "+token).want(401, "GET /api/v1/me", nil)
		n.as("").with("Cookie", cookie).want(401, "GET /api/v1/me", nil)
		n.want(400, "PATCH /api/v1/users/agent", fields{"password": "potok-demo"})
		if strings.Contains(n.out.String(), "potok-demo") {
			t.Errorf("the server offers the password: %s", n.out)
		}
	}
	_ = n.Close()
	startNode(t, server.Config{Storage: storage, Demo: true}).as(published).want(200, "GET /api/v1/me", nil)
}
