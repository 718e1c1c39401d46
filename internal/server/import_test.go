//go:build full

package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/importer"
	"github.com/potok/potok/internal/server"
	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/testenv/peer"
)

// TestImportFromCamunda7 runs Camunda on PostgreSQL or, if POTOK_TEST_MYSQL has the JDBC URL of an empty database, on
// that.
func TestImportFromCamunda7(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("java"); err != nil {
		testenv.Missing(t, "Java, for Camunda 7")
	}
	from := os.Getenv("POTOK_TEST_MYSQL")
	if from == "" {
		u, _ := url.Parse(dbtest.URL(t))
		password, _ := u.User.Password()
		from = fmt.Sprintf("jdbc:postgresql://%s%s?sslmode=disable&user=%s&password=%s&currentSchema=%s", u.Host,
			u.Path,
			u.User.Username(), url.QueryEscape(password), u.Query().Get("search_path"))
	}
	camunda, err := peer.StartCamunda7(t.Context(), peer.Camunda7Options{Database: from})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(camunda.Stop)
	old := caller{t: t, base: camunda.EngineREST(), client: http.DefaultClient}
	shop := fillCamunda(t, old)
	t.Run("into SQLite", func(t *testing.T) { testImport(t, from, shop, server.Storage{Data: t.TempDir()}) })
	t.Run("into PostgreSQL", func(t *testing.T) { testImport(t, from, shop, server.Storage{Database: dbtest.URL(t)}) })
	t.Run("refusals", func(t *testing.T) { testImportRefusals(t, from, shop) })
	t.Run("a workspace", func(t *testing.T) { testWorkspaceMove(t, from, camunda.URL) })
	t.Run("slips", func(t *testing.T) { testImportSlips(t, from, old) })
}

// oldShop is a Camunda, and the ids that an application has stored.
type oldShop struct {
	caller
	order, payment, approval, charge, failed, paused, finished, definition string
}

func everyType() fields {
	typed := func(kind string, value any) fields { return fields{"type": kind, "value": value} }
	described := func(kind string, value any, info fields) fields {
		return fields{"type": kind, "value": value, "valueInfo": info}
	}
	list := func(value, format string) fields {
		return described("Object", value,
			fields{"objectTypeName": "java.util.ArrayList", "serializationDataFormat": format})
	}
	return fields{
		"people": list(`["ann","bob","cy"]`, "application/json"),
		"groups": fields{"value": []string{"in", "Java's format"}},
		"text":   typed("String", "Привет"), "empty": typed("String", ""), "noText": typed("String", nil),
		"nothing": typed("Null", nil),
		"yes":     typed("Boolean", true), "short": typed("Short", 7), "whole": typed("Integer", -3),
		"noWhole": typed("Integer", nil),
		"long":    typed("Long", 1<<40), "double": typed("Double", 0.1),
		"day":   typed("Date", "2031-02-03T04:05:06.789+0000"),
		"bytes": typed("Bytes", "AAEC"), "json": typed("Json", `{"id":"1024","list":[1,2]}`),
		"file": described("File", strings.Repeat("QUJD", 5000),
			fields{"filename": "a.txt", "mimeType": "text/plain", "encoding": "UTF-8"}),
	}
}

func fillCamunda(t *testing.T, c caller) oldShop {
	model, err := os.ReadFile("testdata/import/order.bpmn")
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		c.want(200, "POST /deployment/create", files{"order.bpmn": string(model)})
	}
	c.want(200, "DELETE /process-definition/"+c.want(200, "GET /process-definition?key=order&version=1", nil).
		text("0.id"), nil)
	c.want(200, "POST /deployment/create", files{"order.bpmn": string(model), "tenant-id": "north"})
	s := oldShop{caller: c, definition: c.want(200, "GET /process-definition?key=order&version=2", nil).text("0.id")}
	s.order = c.want(200, "POST /process-definition/"+s.definition+"/start",
		fields{"businessKey": "A-1", "variables": everyType()}).text("id")
	for range 2 {
		c.want(204, "POST /task/"+c.want(200, "GET /task?processInstanceId="+s.order, nil).text("0.id")+"/complete",
			fields{})
	}
	s.approval = c.want(200, "GET /task?processInstanceId="+s.order, nil).has(t, "0.assignee", "bob").text("0.id")
	c.want(200, "POST /task/"+s.approval+"/comment/create", fields{"message": "Looks   fine"})
	c.want(200, "POST /task/"+s.approval+"/attachment/create",
		files{"attachment-name": "Offer", "url": "https://example.com/offer"})
	c.want(204, "PUT /task/"+s.approval+"/localVariables/draft", fields{"value": "yes"})
	s.payment = c.want(200, "GET /process-instance?superProcessInstance="+s.order, nil).text("0.id")
	s.charge = c.want(200, "GET /external-task?processInstanceId="+s.payment, nil).text("0.id")
	c.want(204, "POST /external-task/"+s.charge+"/lock", fields{"workerId": "till", "lockDuration": 3_600_000})
	pay := func() string { return c.want(200, "POST /process-definition/key/payment/start", fields{}).text("id") }
	s.failed, s.paused, s.finished = pay(), pay(), pay()
	broken := c.want(200, "GET /external-task?processInstanceId="+s.failed, nil).text("0.id")
	c.want(204, "POST /external-task/"+broken+"/lock", fields{"workerId": "till", "lockDuration": 1000})
	c.want(204, "POST /external-task/"+broken+"/failure",
		fields{"workerId": "till", "errorMessage": "no funds", "retries": 0})
	c.want(204, "PUT /process-instance/"+s.paused+"/suspended", fields{"suspended": true})
	c.want(204, "DELETE /process-instance/"+s.finished, nil)
	c.want(204, "PUT /process-definition/key/order/tenant-id/north/suspended", fields{"suspended": true})
	c.want(204, "POST /user/create", fields{"profile": fields{"id": "bob", "firstName": "Bob", "lastName": "Ray"}})
	c.want(204, "POST /group/create", fields{"id": "sales", "name": "Sales"})
	c.want(204, "PUT /group/sales/members/bob", nil)
	return s
}

// importing runs the importer on a store.
type importing struct {
	t     *testing.T
	from  string
	store *db.DB
}

func openImporting(t *testing.T, from string, storage server.Storage) importing {
	store, err := storage.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return importing{t, from, store}
}

func (i importing) try(ctx context.Context, opts importer.Options) (*importer.Report, string, error) {
	from, err := importer.Connect(ctx, i.from)
	if err != nil {
		return nil, "", err
	}
	defer from.Close()
	var out strings.Builder
	opts.From, opts.Out, opts.Progress = from, &out, io.Discard
	if opts.TimeZone == "" {
		opts.TimeZone = "UTC"
	}
	report, err := importer.Import(ctx, i.store, opts)
	return report, out.String(), err
}

func (i importing) run(opts importer.Options) *importer.Report {
	i.t.Helper()
	report, out, err := i.try(i.t.Context(), opts)
	if err != nil || out != "" || fmt.Sprint(report.Camunda) != fmt.Sprint(report.Potok) {
		i.t.Fatalf("got %+v, %v\n%s", report, err, out)
	}
	return report
}

func (i importing) fails(opts importer.Options, why string) {
	i.t.Helper()
	if _, _, err := i.try(i.t.Context(), opts); err == nil || !strings.Contains(err.Error(), why) {
		i.t.Errorf("got %v, want an error with %q", err, why)
	}
}

// pick words some fields of an object, or of each in a list.
func pick(a answer, names string) string {
	var list []map[string]any
	if json.Unmarshal([]byte(a.body), &list) != nil {
		_ = json.Unmarshal([]byte("["+a.body+"]"), &list)
	}
	var lines []string
	for _, o := range list {
		var line []any
		for name := range strings.FieldsSeq(names) {
			line = append(line, name, o[name])
		}
		lines = append(lines, fmt.Sprintln(line...))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func testImport(t *testing.T, from string, shop oldShop, storage server.Storage) {
	shop.t = t
	i := openImporting(t, from, storage)
	dry := i.run(importer.Options{DryRun: true, History: true})
	if has, err := i.store.HasTable(t.Context(), "potok_instances"); has || err != nil ||
		dry.Potok[importer.RunningInstances] != 4 {
		t.Fatalf("the dry run made tables (%t, %v), or counted %v", has, err, dry.Potok)
	}
	n := startNode(t, server.Config{NoAuth: true, Storage: storage})
	now := n.caller
	now.base += "/engine-rest"

	i.run(importer.Options{History: true})
	now.want(200, "GET /process-instance/"+shop.order, nil).has(t, "id", shop.order, "suspended", "true")
	for _, route := range []string{"POST /task/" + shop.approval + "/complete",
		"DELETE /process-instance/" + shop.order,
		"POST /process-definition/key/payment/start"} {
		if a := now.call(route, fields{}); a.status < 400 {
			t.Errorf("%s gave %d while the import was held", route, a.status)
		}
	}
	if removed, err := importer.Remove(t.Context(), i.store); !removed || err != nil {
		t.Fatal(removed, err)
	}
	for _, list := range []string{"deployment", "history/process-instance", "task", "job", "external-task",
		"incident"} {
		now.want(200, "GET /"+list+"/count", nil).has(t, "count", "0")
	}

	// It is cut short later and later, and each run goes on from the last.
	for patience := 20 * time.Millisecond; patience < time.Minute; patience += patience / 2 {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		_, _, err := i.try(ctx, importer.Options{History: true})
		if cancel(); err == nil {
			break
		}
	}
	if report := i.run(importer.Options{History: true, Release: true}); !report.Released ||
		fmt.Sprint(report.Potok) != fmt.Sprint(dry.Potok) {
		t.Fatalf("got %+v, want the dry run's %v", report, dry.Potok)
	}
	sameReplies(t, shop, now)
	n.want(200, "GET /api/v1/groups?member=bob", nil).has(t, "items.0.name", "sales")
	finishOrder(t, shop, now)
	if !i.run(importer.Options{History: true, Release: true}).Earlier {
		t.Error("a second run did not see the first")
	}
	now.want(200, "GET /history/process-instance/count", nil).has(t, "count", "5")
	if _, err := importer.Remove(t.Context(), i.store); err == nil {
		t.Error("a released import was removed")
	}
}

func sameReplies(t *testing.T, shop oldShop, now caller) {
	of := "?processInstanceId=" + shop.order
	for route, names := range map[string]string{
		"/deployment":         "id tenantId deploymentTime",
		"/process-definition": "id key version tenantId suspended deploymentId historyTimeToLive",
		"/process-instance":   "id definitionId businessKey suspended",
		"/task": "id name assignee created due priority processInstanceId " +
			"processDefinitionId",
		"/job":           "dueDate retries processInstanceId processDefinitionId",
		"/job" + of:      "id createTime",
		"/external-task": "id topicName retries errorMessage suspended processInstanceId",
		"/incident": "id incidentType incidentMessage incidentTimestamp activityId " +
			"configuration",
		"/history/process-instance": "id state startTime endTime superProcessInstanceId " +
			"processDefinitionVersion",
		"/history/task" + of + "&finished=true": "id assignee startTime endTime deleteReason",
		"/history/activity-instance" + of +
			"&finished=true": "activityId startTime endTime canceled taskId",
		"/history/variable-instance" + of + "&deserializeValues=false": "name type value createTime",
		"/external-task/" + shop.charge:                                "workerId lockExpirationTime",
		"/task/" + shop.approval + "/comment":                          "id message time taskId",
		"/task/" + shop.approval + "/attachment":                       "id name url createTime",
		"/task/" + shop.approval + "/identity-links":                   "type userId groupId",
		"/task/" + shop.approval +
			"/variables?deserializeValues=false": "draft who loopCounter nrOfCompletedInstances",
		"/process-instance/" + shop.order +
			"/variables?deserializeValues=false": strings.Join(slices.Sorted(maps.Keys(everyType())), " "),
	} {
		want, got := pick(shop.want(200, "GET "+route, nil), names), pick(now.want(200, "GET "+route, nil), names)
		// Camunda's history keeps only the last item of a loop, and Potok's none
		if strings.HasPrefix(route, "/history/variable") {
			// Camunda's list leaves out bytes, and has one item for all instances of a sequential loop.
			unlike := []string{"name bytes", "name who", "name loopCounter"}
			want, got = withoutLines(want, unlike...), withoutLines(got, unlike...)
		}
		if got != want || want == "" {
			t.Errorf("%s gives\n%son Potok, and\n%son Camunda", route, got, want)
		}
	}
	now.want(200, "POST /task", fields{"processInstanceIdIn": []string{shop.order}}).has(t, "0.id", shop.approval)
	execution := shop.want(200, "GET /task/"+shop.approval, nil).text("executionId")
	now.want(200, "GET /execution/"+execution+"/localVariables/who", nil).has(t, "value", "bob")
	if file := now.want(200, "GET /process-instance/"+shop.order+"/variables/file/data",
		nil); file.body != strings.Repeat("ABC", 5000) {
		t.Errorf("the file has %d bytes", len(file.body))
	}
}

func withoutLines(text string, prefixes ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
	}), "")
}

// finishOrder takes the ways on which starting the instance anew would lose something.
func finishOrder(t *testing.T, shop oldShop, now caller) {
	of := "?processInstanceId=" + shop.order
	for range 3 {
		now.want(204, "POST /job/"+now.want(200, "GET /job"+of, nil).text("0.id")+"/execute", nil)
	}
	now.want(200, "GET /job/count"+of, nil).has(t, "count", "0")
	now.want(200, "POST /external-task/fetchAndLock",
		fields{"workerId": "other", "maxTasks": 9, "topics": []fields{{"topicName": "charge", "lockDuration": 1000}}}).
		has(t, "#", "0")
	now.want(204, "POST /external-task/"+shop.charge+"/complete", fields{"workerId": "till"})
	now.want(204, "POST /message", fields{"messageName": "paid", "processInstanceId": shop.payment})
	now.want(204, "POST /task/"+shop.approval+"/complete", fields{"variables": fields{"draft": fields{"value": "no"}}})
	now.want(200, "GET /process-instance/"+shop.order+"/variables/draft", nil).has(t, "value", "no")
	for _, next := range [][]string{{"0.assignee", "cy"}, {"0.name", "Unbook"}} {
		task := now.want(200, "GET /task"+of, nil).has(t, "#", "1", "0.processInstanceId", shop.order).has(t, next...)
		now.want(204, "POST /task/"+task.text("0.id")+"/complete", fields{})
	}
	now.want(200, "GET /history/process-instance/"+shop.order, nil).has(t, "state", "COMPLETED")
}

func testImportRefusals(t *testing.T, from string, shop oldShop) {
	shop.t = t
	i := openImporting(t, from, server.Storage{Data: t.TempDir()})
	i.fails(importer.Options{TimeZone: "Asia/Tokyo"}, "wrote its times at UTC+00:00")

	reminder := shop.want(200, "GET /job?processInstanceId="+shop.order, nil).text("0.id")
	shop.want(204, "POST /task/"+shop.approval+"/identity-links", fields{"userId": "eve", "type": "watcher"})
	report, out, err := i.try(t.Context(), importer.Options{Release: true})
	if err != nil || report.Released || report.Refused != 1 || report.Potok[importer.RunningInstances] != 2 ||
		!strings.Contains(out, shop.order) || !strings.Contains(out, `"watcher"`) {
		t.Errorf("got %+v, %v\n%s", report, err, out)
	}
	shop.want(204, "PUT /job/"+reminder+"/retries", fields{"retries": 5})
	i.fails(importer.Options{}, "has changed since this import began")

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for n := 0; ctx.Err() == nil; n++ {
			shop.call("PUT /process-instance/"+shop.order+"/variables/n", fields{"value": n})
		}
	}()
	openImporting(t, from, server.Storage{Data: t.TempDir()}).fails(importer.Options{Quiet: 2 * time.Second},
		"still changing")
	stop()
	<-stopped

	storage := server.Storage{Data: t.TempDir()}
	startNode(t, server.Config{NoAuth: true, Storage: storage}).want(200, "POST /engine-rest/deployment/create",
		files{"order.bpmn": deskModel("camunda", "order", "user review")})
	openImporting(t, from, storage).fails(importer.Options{DryRun: true}, `already has the process "order"`)
	importing{t, dbtest.URL(t), nil}.fails(importer.Options{DryRun: true}, "not that of Camunda")
}

func testWorkspaceMove(t *testing.T, from, camunda string) {
	storage := server.Storage{Data: t.TempDir()}
	r := newDeskRun(t, startNode(t, server.Config{NoAuth: true, Storage: storage}),
		deskEngine{"camunda7", "camunda", camunda})
	r.deploy("user review|Review|In review", "user sign|Sign|Signing", "end done||Done")
	open, closed := r.newTicket(nil), r.newTicket(nil)
	review := r.task(open, "Review")
	for _, name := range []string{"Review", "Sign"} {
		r.want(204, "POST "+r.task(closed, name)+"/complete", nil)
	}
	r.reaches("GET "+closed, nil, "state", "resolved")

	if report := openImporting(t, from, storage).
		run(importer.Options{Workspace: r.key, Release: true}); !report.Released {
		t.Fatalf("got %+v", report)
	}
	r.want(200, "GET "+r.path, nil).has(t, "engine.kind", "builtin")
	r.want(200, "GET "+closed+"/diagram", nil).has(t, "visited", "[start review sign done]")
	r.want(204, "POST "+review+"/complete", nil)
	r.want(204, "POST "+r.task(open, "Sign")+"/complete", nil)
	r.reaches("GET "+open, nil, "status", "Done", "state", "resolved")
	if got, want := r.story(open), r.story(closed); got != want {
		t.Errorf("the timeline is %q, and that of a ticket which never moved %q", got, want)
	}
	r.direct.want(200, "GET /engine-rest/task?processInstanceBusinessKey="+path.Base(open), nil).
		has(t, "0.name", "Review")
	r.task(r.newTicket(nil), "Review")
}
