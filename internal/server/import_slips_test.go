//go:build full

package server_test

import (
	"os"
	"strings"
	"testing"

	"github.com/potok/potok/internal/importer"
	"github.com/potok/potok/internal/server"
)

// testImportSlips forgets flags, and has a colleague use the server too early. It keeps to a tenant of its own.
func testImportSlips(t *testing.T, from string, old caller) {
	old.t = t
	model, err := os.ReadFile("testdata/import/ids.bpmn")
	if err != nil {
		t.Fatal(err)
	}
	const tenant, outer = "slips", "/process-definition/key/outer/tenant-id/slips"
	same := files{"ids.bpmn": string(model), "tenant-id": tenant, "deployment-name": "ids",
		"enable-duplicate-filtering": "true"}
	deployment := old.want(200, "POST /deployment/create", same).text("id")
	root := old.want(200, "POST "+outer+"/start", fields{}).text("id")
	waiting := old.want(200, "GET /task?tenantIdIn="+tenant, nil)
	task, execution := waiting.text("0.id"), waiting.text("0.executionId")
	for range 2 {
		old.want(200, "POST /execution/"+execution+"/create-incident", fields{"incidentType": "late"})
	}

	storage := server.Storage{Data: t.TempDir()}
	n := startNode(t, server.Config{NoAuth: true, Storage: storage})
	now := n.caller
	now.base += "/engine-rest"
	i := openImporting(t, from, storage)
	release := importer.Options{Tenant: new(tenant), TimeZone: "Etc/GMT", Release: true, MustExist: true}
	i.fails(release, "no such import to release")
	i.run(importer.Options{Tenant: new(tenant), TimeZone: "Etc/GMT"})
	i.fails(importer.Options{Tenant: new(tenant), Release: true}, "began with --time-zone Etc/GMT")
	i.fails(importer.Options{Release: true}, "give the --from, --tenant and --workspace")

	next := files{"ids.bpmn": string(model), "tenant-id": tenant}
	for route, body := range map[string]any{
		"PUT " + outer + "/suspended":                        fields{"suspended": false},
		"PUT " + outer + "/history-time-to-live":             fields{"historyTimeToLive": 1},
		"POST /deployment/create":                            next,
		"DELETE /deployment/" + deployment + "?cascade=true": nil,
	} {
		if a := now.call(route, body); !strings.Contains(a.body, "import that has not been released") {
			t.Errorf("%s gave %d %s while the import was held", route, a.status, a.body)
		}
	}
	now.want(200, "POST /deployment/create", same).has(t, "id", deployment) // as an application does at its start
	n.want(200, "GET /api/v1/instances?search="+root, nil).has(t, "items.#", "1", "items.0.process", "outer")

	i.run(release)
	now.want(200, "POST /deployment/create", next)
	now.want(200, "GET /task?executionId="+execution, nil).has(t, "#", "1", "0.id", task)
	copies := now.want(200, "GET /incident?processInstanceId="+root, nil).has(t, "#", "2")
	for _, nth := range []string{"0", "1"} {
		now.want(200, "GET /incident/"+copies.text(nth+".id"), nil).
			has(t, "processInstanceId", root, "rootCauseIncidentId", copies.text(nth+".rootCauseIncidentId"))
	}
	seen := func(c caller) string {
		c.want(204, "POST /task/"+task+"/complete", fields{})
		return c.want(200, "GET /task?processInstanceId="+root, nil).text("0.name")
	}
	if got, want := seen(now), seen(old); got != want {
		t.Errorf("expressions see the ids %q, and on Camunda %q", got, want)
	}
	i.fails(release, "Camunda has run on")
	wantCamundaSeen(t, from)
}

func wantCamundaSeen(t *testing.T, from string) {
	source, err := importer.Connect(t.Context(), from)
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	if n, err := source.JavaConnections(t.Context()); err != nil || n == 0 && strings.Contains(from, "postgresql:") {
		t.Errorf("an idle Camunda has %d connections, %v", n, err)
	}
}
