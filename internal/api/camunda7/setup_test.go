package camunda7_test

import (
	"encoding/base64"
	"testing"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/server"
)

// startWithPeople returns an administrator, and a way to add a user with a role in a tenant.
func startWithPeople(t *testing.T) (*server.Server, *player, func(user, tenant, role string) *player) {
	const password = "a password for tests"
	s, admin := startServer(t, server.Config{AdminPassword: password})
	native := newPlayer(t, s.URL+"/api/v1")
	admin.authorization, native.authorization = basicAuth("admin", password), basicAuth("admin", password)
	return s, admin, func(user, tenant, role string) *player {
		admin.want(`POST /user/create {"profile":{"id":"`+user+`"},"credentials":{"password":"`+password+`"}}`, 204)
		native.want(`PUT /grants {"tenant":"`+tenant+`","user":"`+user+`","roles":["`+role+`"]}`, 204)
		return &player{t: t, base: admin.base, authorization: basicAuth(user, password), kept: admin.kept}
	}
}

func basicAuth(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func TestFiltersAndIdentitiesFollowRoles(t *testing.T) {
	_, admin, member := startWithPeople(t)
	admin.want("POST /deployment/create a=@plain.bpmn tenant-id=north", 200)
	ann, bob, stranger := member("ann", "", "agent"), member("bob", "", "agent"), member("cy", "north", "operator")
	admin.want(`POST /task/create {"id":"a","name":"For Ann","assignee":"ann"}`, 204)
	admin.want(`POST /task/create {"id":"b","name":"For Bob","assignee":"bob"}`, 204)
	ann.want(`POST /filter/create {"resourceType":"Task","name":"Mine",`+
		`"query":{"assigneeExpression":"${currentUser()}"}} => mine=id`, 200, `"owner":"ann"`)
	admin.want(`POST /filter/create {"resourceType":"Task","name":"All"} => all=id`, 200)
	admin.want(`POST /filter/create {"resourceType":"Task","name":"Groups",`+
		`"query":{"candidateGroupsExpression":"${currentUserGroups()}"}} => groups=id`, 200)

	bob.want("GET /filter/$mine/singleResult", 200, "For Bob")
	bob.want("GET /filter/$all/count", 200, `"count":1`)
	bob.want("GET /filter/$groups/count", 200, `"count":0`)
	bob.want("GET /task/a", 404)
	bob.want("DELETE /filter/$mine", 403)
	bob.want(`PUT /filter/$all {"resourceType":"Task","name":"Taken"}`, 403)
	bob.want(`POST /user/create {"profile":{"id":"eve"}}`, 403)
	bob.want(`POST /identity/verify {"username":"ann","password":"a guess"}`, 403)
	bob.want(`POST /task/create {"tenantId":"north"}`, 403)
	stranger.want("GET /filter", 403)
	stranger.want("GET /user/ann/profile", 404)

	admin.want("POST /authorization/create {}", 501)
	admin.want("DELETE /user/ann", 204)
	member("ann", "", "agent").want("DELETE /filter/$mine", 403)
}

func TestAnApplicationsShortPasswordOpensNoDoor(t *testing.T) {
	s, admin, member := startWithPeople(t)
	admin.want(`POST /user/create {"profile":{"id":"demo"},"credentials":{"password":"demo"}}`, 400, "8 to 256")
	demo := member("demo", "", "operator")
	if err := s.Auth.SetApplicationPassword(t.Context(), access.System, "demo", "demo"); err != nil {
		t.Fatal(err)
	}
	admin.want(`POST /identity/verify {"username":"demo","password":"demo"}`, 200, `"authenticated":true`)
	demo.want("GET /task", 401)
	demo.authorization = basicAuth("demo", "demo")
	demo.want("GET /task", 401)
}

func TestUserOperationsAreTheCommandsOfUsers(t *testing.T) {
	_, admin, member := startWithPeople(t)
	ann := member("ann", "", "agent")
	admin.want("POST /deployment/create a=@plain.bpmn", 200)
	admin.want(`POST /process-definition/key/plain/start {"variables":{"n":{"value":1}}} => pi=id`, 200)
	admin.want("GET /task => task=0.id", 200)
	ann.want(`POST /task/$task/claim {"userId":"ann"}`, 204)
	ann.want(`POST /task/$task/complete {"variables":{"n":{"value":2}}}`, 204)
	admin.want(`PUT /process-instance/$pi/variables/n {"value":3}`, 204)
	admin.want("DELETE /process-instance/$pi", 204)

	const log = "GET /history/user-operation"
	admin.want(log+"/count?processInstanceId=$pi", 200, `"count":5`)
	admin.want(log+"/count?taskId=$task&userId=ann", 200, `"count":2`)
	admin.want(log+"?operationType=Claim", 200, `"newValue":"ann"`, `"property":"assignee"`, `"taskId":"$task"`)
	for _, name := range []string{"Create", "SetVariable", "Delete"} {
		admin.want(log+"/count?userId=admin&operationType="+name, 200, `"count":1`)
	}
	ann.want(log, 403)
}
