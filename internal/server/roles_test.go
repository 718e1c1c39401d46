package server_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"github.com/potok/potok/internal/server"
)

// Who may call a route, besides the tenant's administrator, by the first letters of
// modeller, operator, agent, requester and worker. They follow docs/security.md.
const (
	anyRole     = "moarw"
	modelReader = "moaw"
	reader      = "mo"
	serverAdmin = "-" // not even the tenant's administrator
)

// routeRights has a request for each route. {name} stands for a record of the tenant acme.
var routeRights = map[string]struct{ who, path, body string }{
	"getMe":        {anyRole, "/me", ""},
	"logout":       {anyRole, "/logout", ""},
	"streamEvents": {anyRole, "/events", ""},
	"listPeople":   {anyRole, "/people?name={user}", ""},
	"listTenants":  {anyRole, "/tenants", ""},
	"listApiKeys":  {anyRole, "/api-keys", ""},

	"listNotices":       {anyRole, "/notices", ""},
	"countNotices":      {anyRole, "/notices/count", ""},
	"markNoticesSeen":   {anyRole, "/notices/seen", `{"upTo": 1000}`},
	"getNoticeSettings": {anyRole, "/notices/settings", ""},
	"setNoticeSettings": {anyRole, "/notices/settings",
		`{"choices": [{"kind": "closed", "app": true, "mail": false}]}`},
	"listDemoMails":  {anyRole, "/notices/demo-mails", ""},
	"setPreferences": {anyRole, "/me", `{"language": "ru"}`},
	"getLdap":        {serverAdmin, "/ldap", ""},
	"setLdap":        {serverAdmin, "/ldap", `{"url": ""}`},
	"syncLdap":       {serverAdmin, "/ldap/sync", ""},
	"testLdap": {serverAdmin, "/ldap/test",
		`{"url": "ldaps://127.0.0.1", "baseDn": "dc=test", "ca": "unreadable, so nothing is called"}`},

	"listUsers":           {"oa", "/users?tenant=acme", ""},
	"listGroups":          {"", "/groups", ""},
	"getUser":             {serverAdmin, "/users/{user}", ""},
	"createUser":          {serverAdmin, "/users", `{"name": "{new}"}`},
	"updateUser":          {serverAdmin, "/users/{user}", `{"admin": true}`},
	"deleteUser":          {serverAdmin, "/users/{user}", ""},
	"previewErasure":      {serverAdmin, "/users/{user}/erasure", ""},
	"erasePerson":         {serverAdmin, "/users/{user}/erasure", ""},
	"exportPerson":        {serverAdmin, "/users/{user}/export", ""},
	"importUsers":         {serverAdmin, "/import/users", "name\n{new}"},
	"getUserImportLayout": {serverAdmin, "/import/users/layout", "name\n{new}"},
	"createGroup":         {serverAdmin, "/groups", `{"name": "{new}"}`},
	"deleteGroup":         {serverAdmin, "/groups/{group}", ""},
	"addGroupMember":      {serverAdmin, "/groups/{group}/members/{user}", ""},
	"removeGroupMember":   {serverAdmin, "/groups/{group}/members/{user}", ""},
	"createApiKey":        {serverAdmin, "/api-keys", `{"user": "{user}"}`},
	"revokeApiKey":        {serverAdmin, "/api-keys/{apiKey}", ""},
	"createTenant":        {serverAdmin, "/tenants", `{"id": "{new}"}`},
	"listGrants":          {"", "/grants?tenant=acme", ""},
	"setGrant":            {"", "/grants", `{"tenant": "acme", "user": "{user}", "roles": ["agent"]}`},
	"listAuditEntries":    {"", "/audit?tenant=acme", ""},

	"deploy":               {"m", "/deployments", "files"},
	"checkModels":          {modelReader, "/models/check", "files"},
	"listDeployments":      {modelReader, "/deployments", ""},
	"getDeployment":        {modelReader, "/deployments/{deployment}", ""},
	"deleteDeployment":     {"m", "/deployments/{deployment}", ""},
	"getResourceContent":   {modelReader, "/resources/{resource}/content", ""},
	"listDefinitions":      {modelReader, "/definitions", ""},
	"getDefinition":        {modelReader, "/definitions/{definition}", ""},
	"getDefinitionContent": {modelReader, "/definitions/{definition}/content", ""},
	"getStartForm":         {modelReader, "/definitions/{definition}/form", ""},
	"suspendDefinition":    {"m", "/definitions/{unused}/suspend", ""},
	"resumeDefinition":     {"m", "/definitions/{unused}/resume", ""},
	"getElementLoads":      {reader, "/definitions/{definition}/statistics", ""},
	"getElementDurations":  {reader, "/definitions/{definition}/durations", ""},
	"getDefinitionLoads":   {reader, "/statistics/definitions", ""},
	"getThroughput":        {reader, "/statistics/throughput?from=2020-01-01T00:00:00Z&stepSeconds=31622400", ""},

	"startInstance":       {modelReader, "/instances", `{"definition": {definition}}`},
	"listInstances":       {reader, "/instances", ""},
	"getInstance":         {reader, "/instances/{instance}", ""},
	"listTokens":          {reader, "/instances/{instance}/tokens", ""},
	"listHistory":         {reader, "/instances/{instance}/history", ""},
	"listVisits":          {reader, "/instances/{instance}/visits", ""},
	"listScopedVariables": {reader, "/instances/{instance}/scoped-variables", ""},
	"getVariables":        {"mow", "/instances/{instance}/variables", ""},
	"changeVariables":     {"ow", "/instances/{instance}/variables", `{"variables": {"a": 1}}`},
	"commentOnInstance":   {"o", "/instances/{instance}/comments", `{"text": "hello"}`},
	"cancelInstance":      {"o", "/instances/{instance}/cancel", ""},
	"suspendInstance":     {"o", "/instances/{instance}/suspend", ""},
	"resumeInstance":      {"o", "/instances/{instance}/resume", ""},
	"moveTokens":          {"o", "/instances/{instance}/move", `{"moves": [{"action": "remove", "element": "work"}]}`},
	"migrateInstance":     {"o", "/instances/{instance}/migrate", `{"target": {next}}`},
	"deleteInstance":      {"o", "/instances/{ended}", ""},

	"listJobs":        {"mow", "/jobs", ""},
	"getJob":          {"mow", "/jobs/{job}", ""},
	"activateJobs":    {"ow", "/jobs/activate", `{"type": "work", "tenants": ["acme"]}`},
	"completeJob":     {"ow", "/jobs/{job}/complete", ""},
	"completeJobs":    {"ow", "/jobs/complete", `{"jobs": [{"key": {job}}]}`},
	"failJob":         {"ow", "/jobs/{job}/fail", ""},
	"throwJobError":   {"ow", "/jobs/{job}/throw", `{"code": "oops"}`},
	"getJobStandings": {"ow", "/jobs/standings", `{"jobs": []}`},
	"extendLease":     {"ow", "/jobs/{leased}/extend", `{"leaseSeconds": 60}`},
	"updateJob":       {"ow", "/jobs/{job}", `{"retries": 5}`},

	"listTasks":      {"moa", "/tasks", ""},
	"getTask":        {"moa", "/tasks/{task}", ""},
	"getTaskForm":    {"moa", "/tasks/{task}/form", ""},
	"claimTask":      {"oa", "/tasks/{task}/claim", ""},
	"releaseTask":    {"oa", "/tasks/{task}/release", ""},
	"updateTask":     {"oa", "/tasks/{task}", `{"priority": 7}`},
	"completeTask":   {"oa", "/tasks/{task}/complete", ""},
	"throwTaskError": {"oa", "/tasks/{task}/throw", `{"code": "oops"}`},

	"publishMessage":    {"mow", "/messages", `{"name": "paid", "tenant": "acme", "instance": {instance}}`},
	"broadcastSignal":   {"mow", "/signals", `{"name": "unheard", "tenant": "acme"}`},
	"listSubscriptions": {reader, "/subscriptions", ""},
	"listTimers":        {reader, "/timers", ""},
	"fireTimer":         {"o", "/timers/{timer}/fire", ""},
	"updateTimer":       {"o", "/timers/{timer}", `{"due": "2999-01-01T00:00:00Z"}`},

	"evaluateDecision": {"mow", "/evaluations",
		`{"decision": "discount", "tenant": "acme", "variables": {"amount": 1}}`},
	"listEvaluations": {reader, "/evaluations", ""},
	"getEvaluation":   {reader, "/evaluations/{evaluation}", ""},

	"listIncidents":  {reader, "/incidents", ""},
	"getIncident":    {reader, "/incidents/{incident}", ""},
	"retryIncident":  {"o", "/incidents/{incident}/retry", `{"variables": {"a": 1}}`},
	"updateIncident": {"o", "/incidents/{incident}", `{"annotation": "known"}`},

	"listSecrets":            {"m", "/secrets?tenant=acme", ""},
	"putSecret":              {"", "/secrets/KEY", `{"tenant": "acme", "value": "v", "hosts": ["127.0.0.1"]}`},
	"deleteSecret":           {"", "/secrets/{secret}?tenant=acme", ""},
	"getAllowedHosts":        {"m", "/allowed-hosts?tenant=acme", ""},
	"setAllowedHosts":        {"", "/allowed-hosts", `{"tenant": "acme", "hosts": []}`},
	"listJobTypes":           {reader, "/job-types?tenant=acme", ""},
	"listElementTemplates":   {"m", "/element-templates?tenant=acme", ""},
	"importElementTemplates": {"m", "/element-templates", `{"tenant": "acme", "content": "[]"}`},
	"deleteElementTemplate":  {"m", "/element-templates/any?tenant=acme", ""},
	"listWebhooks":           {"", "/webhooks?tenant=acme", ""},
	"createWebhook":          {"", "/webhooks", offWebhook},
	"replaceWebhook":         {"", "/webhooks/{webhook}", offWebhook},
	"deleteWebhook":          {"", "/webhooks/{webhook}?tenant=acme", ""},
	"listWebhookDeliveries":  {"", "/webhook-deliveries?tenant=acme", ""},
	"resendWebhookDelivery":  {"", "/webhook-deliveries/1/resend?tenant=acme", ""},
	"listInboundWebhooks":    {"", "/inbound-webhooks?tenant=acme", ""},
	"createInboundWebhook":   {"", "/inbound-webhooks", inboundWebhook},
	"replaceInboundWebhook":  {"", "/inbound-webhooks/{inbound}", inboundWebhook},
	"deleteInboundWebhook":   {"", "/inbound-webhooks/{inbound}?tenant=acme", ""},

	"createOperation": {"o", "/operations",
		`{"kind": "suspend", "keys": [{instance}], "filter": {"tenant": "acme"}}`},
	"listOperations":        {"o", "/operations", ""},
	"getOperation":          {"o", "/operations/{operation}", ""},
	"listOperationFailures": {"o", "/operations/{operation}/failures", ""},
	"stopOperation":         {"o", "/operations/{operation}/stop", ""},
	"checkMigration":        {"o", "/migrations/check", `{"source": {definition}, "target": {next}}`},
}

const (
	offWebhook     = `{"tenant": "acme", "name": "w", "url": "http://127.0.0.1/", "events": ["ticket.created"], "disabled": true}`
	inboundWebhook = `{"tenant": "acme", "name": "w", "action": "start", "target": "waits"}`
)

// records makes what a request needs, each record once.
type records struct {
	caller
	serial *int
	made   map[string]string
}

var deskRoute = regexp.MustCompile(`/api/v1/(workspaces|inbox|engines)`)

var placeholder = regexp.MustCompile(`\{[a-zA-Z]+\}`)

func (r records) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		if r.made[name] == "" {
			r.made[name] = r.make(name)
		}
		return r.made[name]
	})
}

func (r records) make(name string) string {
	send := func(status int, path, body string) answer { return r.post(status, r.fill(path), r.fill(body)) }
	first := func(path string) string { return r.get(r.fill(path)).text("items.0.key") }
	*r.serial++
	switch name {
	case "{user}":
		user := send(201, "/users", `{"name": "{new}"}`).text("name")
		r.want(204, "PUT /api/v1/grants", fields{"tenant": "acme", "user": user, "roles": []string{"worker"}})
		return user
	case "{secret}":
		r.want(204, r.fill("PUT /api/v1/secrets/{new}"), routeRights["putSecret"].body)
		return r.fill("{new}")
	case "{webhook}":
		return send(201, "/webhooks", offWebhook).text("id")
	case "{inbound}":
		return send(201, "/inbound-webhooks", inboundWebhook).text("id")
	case "{group}":
		return send(201, "/groups", `{"name": "{new}"}`).text("name")
	case "{apiKey}":
		return send(201, "/api-keys", `{"user": "{user}"}`).text("id")
	case "{deployment}":
		return r.post(201, "/deployments", files{"tenant": "acme", "a.bpmn": model(r.fill("process {new}\n start s"))}).
			text("key")
	case "{unused}":
		return first("/definitions?deployment={deployment}")
	case "{resource}":
		return r.get(r.fill("/definitions/{definition}")).text("resource")
	case "{definition}":
		return first("/definitions?id=waits&version=1")
	case "{next}":
		return first("/definitions?id=waits&version=2")
	case "{instance}":
		return send(201, "/instances", `{"definition": {definition}, "variables": {"owner": "acme"}}`).text("key")
	case "{ended}":
		return send(200, "/instances/{instance}/cancel", "").text("key")
	case "{job}":
		return first("/jobs?type=work&instance={instance}")
	case "{leased}":
		r.fill("{instance}")
		send(200, "/jobs/activate", `{"type": "work", "limit": 1000}`)
		return r.fill("{job}")
	case "{task}", "{timer}":
		return first("/" + strings.Trim(name, "{}") + "s?instance={instance}")
	case "{incident}":
		send(204, "/jobs/{job}/fail", `{"retries": 0}`)
		return first("/incidents?instance={instance}")
	case "{evaluation}":
		return send(200, "/evaluations", routeRights["evaluateDecision"].body).text("key")
	case "{operation}":
		key := send(202, "/operations", `{"kind": "resume", "keys": [{instance}]}`).text("key")
		eventually(r.t, "the operation ends",
			func() bool { return r.get("/operations/"+key).text("state") == "completed" })
		return key
	}
	return fmt.Sprint("n", *r.serial)
}

// routes returns each route, such as "GET /api/v1/jobs/{key}", by its operation id.
func (n *node) routes() (all map[string]string, public []string) {
	all = map[string]string{}
	for path, item := range n.Document().Paths {
		for _, o := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if o != nil && o.Security != nil {
				public = append(public, o.Method+" "+path)
			} else if o != nil {
				all[o.OperationID] = o.Method + " " + path
			}
		}
	}
	slices.Sort(public)
	return all, public
}

func TestEveryRouteNeedsCredentials(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{})
	routes, public := n.routes()
	if want := []string{"GET /api/v1/login", "GET /api/v1/login/oidc", "POST /api/v1/answers",
		"POST /api/v1/answers/file", "POST /api/v1/answers/read", "POST /api/v1/login", "POST /api/v1/password",
		"POST /api/v1/password/read", "POST /api/v1/password/reset"}; !slices.Equal(public, want) {
		t.Errorf("the public routes are %q, want %q", public, want)
	}
	routes["metrics"], routes["document"] = "GET /metrics", "GET /api/v1/openapi.json"
	for _, route := range routes {
		n.as("").want(401, placeholder.ReplaceAllString(route, "1"), nil)
	}
}

func TestEveryRouteAsEveryRole(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{})
	for _, version := range []string{"", "  user extra\n  later -> extra\n"} {
		n.post(201, "/deployments",
			files{"tenant": "acme", "waits.bpmn": model(waitsSketch + version), "prices.dmn": discountDMN})
	}
	n.post(201, "/tenants", fields{"id": "other"})
	callers := map[string]caller{
		"outsider": n.member("outsider", "other", "administrator"), "nobody": n.member("nobody", "other"),
	}
	for _, role := range []string{"administrator", "modeller", "operator", "agent", "requester", "worker"} {
		callers[role] = n.member(role, "acme", role)
	}
	serial := 0
	fresh := func() records { return records{n.caller, &serial, map[string]string{}} }
	fresh().fill("{incident} {evaluation} {operation}") // so that no list is empty

	routes, _ := n.routes()
	for id, route := range routes {
		rights, listed := routeRights[id]
		if !listed {
			// Passwords are tested with logins, and the desk's routes with the desk.
			if id != "changePassword" && !deskRoute.MatchString(route) {
				t.Errorf("%s has no entry in routeRights", id)
			}
			continue
		}
		method, _, _ := strings.Cut(route, " ")
		untouched := fresh()
		for name, c := range callers {
			allowed := rights.who == anyRole || name == "administrator" && rights.who != serverAdmin ||
				!slices.Contains([]string{"administrator", "outsider", "nobody"}, name) &&
					strings.Contains(rights.who, name[:1])
			r := untouched
			if allowed && method != "GET" {
				r = fresh()
			}
			var body any = r.fill(rights.body)
			if body == "files" {
				body = files{"tenant": "acme", "a.bpmn": model(orderSketch)}
			}
			got := c.peek(method+" /api/v1"+r.fill(rights.path), body)
			if problem := judge(id, got, allowed, name); problem != "" {
				t.Errorf("%s as %s: %s: %d %.300s", id, name, problem, got.status, got.body)
			}
		}
		if rights.who == serverAdmin {
			r := fresh()
			if got := n.call(method+" /api/v1"+r.fill(rights.path), r.fill(rights.body)); got.status/100 != 2 {
				t.Errorf("%s as the server's administrator: %d %s", id, got.status, got.body)
			}
		}
	}
}

func TestTheDeskShowsNothingToOtherTenants(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{})
	for _, key := range []string{"acme", "other"} {
		n.post(201, "/workspaces", fields{"key": key, "name": key})
	}
	ticket := n.post(201, "/workspaces/acme/tickets", fields{"title": "acme"}).text("id")
	outsider := n.member("outsider", "other", "administrator")
	bodies := []any{nil, fields{}, fields{"title": "x"}, fields{"text": "x"}, fields{"name": "x"},
		files{"a.bpmn": model(orderSketch)}}
	routes, _ := n.routes()
	for _, route := range routes {
		if !deskRoute.MatchString(route) {
			continue
		}
		path := placeholder.ReplaceAllString(strings.Replace(route, "{key}", "acme", 1), ticket)
		for _, body := range bodies {
			got := outsider.call(path, body)
			if got.status/100 != 4 &&
				(strings.Contains(path, "acme") || strings.Contains(got.body, "acme") || got.status != 200) {
				t.Errorf("%s: %d %.300s", path, got.status, got.body)
			}
		}
	}
}

// peek is like call, but does not read a stream.
func (c caller) peek(route string, body any) answer {
	if !strings.HasSuffix(route, "/events") {
		return c.call(route, body)
	}
	reply, err := c.open(route, nil)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer reply.Body.Close()
	return answer{status: reply.StatusCode}
}

func judge(id string, got answer, allowed bool, name string) (problem string) {
	if id == "completeJobs" && got.status == 200 {
		_, _ = fmt.Sscan(got.text("items.0.status"), &got.status)
	}
	foreign := name == "outsider" || name == "nobody"
	switch {
	case name == "outsider" && id == "checkModels": // it reads no tenant
		return ""
		// they work jobs elsewhere
	case name == "outsider" && id == "getJobStandings" && strings.TrimSpace(got.body) == "{}":
		return ""
	case name == "outsider" && id == "createOperation" && got.text("failed") == "1": // as for a key that does not exist
		return ""
	case allowed && foreign && strings.Contains(got.body, "acme"):
		return "it shows another tenant"
	case id == "resendWebhookDelivery" && got.status != map[bool]int{true: 404, false: 403}[allowed]: // there is none
		return "it should be looked up only for an administrator"
	case id == "resendWebhookDelivery":
		return ""
	case allowed && got.status/100 != 2 && (id != "stopOperation" || got.status != 409):
		return "it should be allowed"
	case allowed, got.status == 403, got.status == 404:
		return ""
	case got.status != 200 || got.text("items.#") == "":
		return "it should be refused"
	// A list may answer, with nothing but the caller's own.
	case foreign && strings.Contains(got.body, "acme"), strings.Contains(got.body, `"startedBy":"admin"`):
		return "it shows too much"
	case !foreign && id != "listInstances" && id != "getDefinitionLoads" && id != "getThroughput" &&
		got.text("items.#") != "0":
		return "it should be empty"
	}
	return ""
}
