package camunda8_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/server"
)

// parts is a multipart body: pairs of a part's name and its content.
type parts []string

// abcHash is the SHA-256 of "abc", from FIPS 180-2.
const abcHash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

// upload stores "abc", and returns the reference and the route that reads it.
func (c *client) upload(metadata string) (reference json.RawMessage, read string) {
	c.t.Helper()
	a := c.want(201, "POST /v2/documents", parts{"file", "abc", "metadata", metadata})
	return json.RawMessage(a.body), "GET /v2/documents/" + a.text("documentId") + "?contentHash=" + abcHash
}

func (c *client) startWith(tenant string, reference json.RawMessage) string {
	c.t.Helper()
	return "/v2/process-instances/" + c.want(200, "POST /v2/process-instances", fields{
		"processDefinitionId": "order", "tenantId": tenant,
		"variables": fields{"claim": fields{"files": []any{reference}, "padding": strings.Repeat("x", 2000)}},
	}).text("processInstanceKey")
}

func (c *client) pin(at time.Time) { c.want(204, "PUT /v2/clock", fields{"timestamp": at.UnixMilli()}) }

func TestDocuments(t *testing.T) {
	documents(t, serve(t, server.Config{NoAuth: true, TestClock: true, Retention: server.Span(24 * time.Hour)}))
}

func documents(t *testing.T, c *client) {
	c.deploy("")
	now := time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)
	c.pin(now)
	const own, hashed = "/v2/documents/own", "?contentHash=" + abcHash
	c.want(201, "POST /v2/documents?documentId=own", parts{"file", "abc", "metadata",
		`{"contentType":"text/html","fileName":"счёт.html","customProperties":{"n":12345678901234567890}}`}).
		has("contentHash", abcHash, "metadata.size", 3, "metadata.customProperties.n", "12345678901234567890")
	got := c.want(200, "GET "+own+hashed, nil)
	equal(t, got.body+got.header.Get("Content-Type"), "abctext/html")
	equal(t, got.header.Get("Content-Disposition"), "attachment; filename*=utf-8''%D1%81%D1%87%D1%91%D1%82.html")
	c.want(400, "GET "+own, nil).says("contentHash")
	c.want(400, "GET "+own+hashed+"&storeId=gcp", nil).says("no document store")
	c.want(409, "POST /v2/documents?documentId=own", parts{"file", "other"})
	c.want(400, "POST /v2/documents?documentId=a%00", parts{"file", ""}).says("control character")
	c.want(404, "GET /v2/documents/a%00", nil)
	c.want(400, "POST /v2/documents", fields{}).says("multipart")
	c.want(404, "POST /v2/documents", parts{"file", "", "metadata", `{"processInstanceKey":"7"}`})
	c.want(207, "POST /v2/documents/batch",
		parts{"files", "", "files", "b", "metadataList",
			`[{"fileName":"empty"},{"expiresAt":"2001-01-01T00:00:00Z"}]`}).
		has("createdDocuments.*.metadata.fileName", "[empty]", "failedDocuments.*.status", "[400]")

	link := c.want(201, "POST "+own+"/links"+hashed, fields{"timeToLive": minute}).
		has("expiresAt", "2040-01-01T00:01:00.000Z")
	linked := "GET " + strings.TrimPrefix(link.text("url"), c.URL)
	equal(t, c.want(200, linked, nil).body, "abc")
	_, expiring := c.upload(`{"expiresAt":"2040-01-01T00:01:00Z"}`)
	c.want(200, expiring, nil)
	c.pin(now.Add(time.Minute))
	c.want(404, linked, nil)
	c.want(404, expiring, nil)
	c.want(204, "DELETE "+own, nil)
	c.want(404, "GET "+own+hashed, nil)

	// Retention takes what nothing refers to, and the rest goes with the last instance that does.
	reference, shared := c.upload("{}")
	_, unused := c.upload("{}")
	first, second := c.startWith("", reference), c.startWith("", reference)
	_, attached := c.upload(fmt.Sprintf(`{"processInstanceKey":%q}`, first[strings.LastIndex(first, "/")+1:]))
	c.want(204, "POST "+first+"/cancellation", nil)
	c.pin(now.Add(48 * time.Hour))
	must(c.Ops.Sweep(c.ctx))
	c.want(404, unused, nil)
	c.want(404, attached, nil)
	c.want(200, shared, nil)
	c.want(204, "POST "+second+"/cancellation", nil)
	c.want(204, "POST "+second+"/deletion", nil)
	c.want(404, shared, nil)
}

func TestDocumentsAreExportedAndGoWithTheirWorkspace(t *testing.T) {
	admin := serve(t, server.Config{}).as(basic("admin", password))
	admin.want(201, "POST /api/v1/workspaces", fields{"key": "it"})
	_, read := admin.member("w", "it", "worker").upload(`{"fileName":"../cv.txt"}`)
	export := admin.want(200, "GET /api/v1/users/w/export", nil).body
	archive := must(zip.NewReader(strings.NewReader(export), int64(len(export))))
	equal(t, string(must(fs.ReadFile(archive, "documents/1-.._cv.txt"))), "abc")
	admin.want(204, "DELETE /api/v1/workspaces/it", nil)
	admin.want(404, read, nil)
}

func TestDocumentsKeepToRolesAndTenants(t *testing.T) {
	admin := serve(t, server.Config{}).as(basic("admin", password))
	for _, id := range []string{"north", "south"} {
		admin.want(201, "POST /api/v1/tenants", fields{"id": id})
		admin.deploy(id)
	}
	worker, agent := admin.member("w", "north", "worker"), admin.member("a", "north", "agent")
	south, requester := admin.member("s", "south", "operator"), admin.member("r", "north", "requester")
	requester.want(403, "POST /v2/documents", parts{"file", "abc"})
	requester.want(403, "POST /v2/documents/batch", parts{"files", "abc"})

	reference, read := worker.upload("{}")
	agent.want(200, read, nil)
	requester.want(403, read, nil)
	admin.as("").want(401, read, nil)
	// A reference opens nothing in another tenant, and deleting the instance there deletes nothing.
	foreign := south.startWith("south", reference)
	south.want(404, read, nil)
	worker.want(404, "POST /v2/documents",
		parts{"file", "", "metadata", `{"processInstanceKey":"` + foreign[strings.LastIndex(foreign, "/")+1:] + `"}`})
	south.want(204, "POST "+foreign+"/cancellation", nil)
	south.want(204, "POST "+foreign+"/deletion", nil)
	links := strings.NewReplacer("GET", "POST", "?", "/links?").Replace(read)
	south.want(404, links, nil)
	admin.as("").want(200, "GET "+strings.TrimPrefix(agent.want(201, links, nil).text("url"), admin.URL), nil)
	remove := strings.Replace(read, "GET", "DELETE", 1)
	south.want(404, remove, nil)
	agent.want(403, remove, nil)
	worker.want(204, remove, nil)

	// The upload of somebody with several tenants belongs to the first that uses it.
	reference, read = admin.upload("{}")
	south.startWith("south", json.RawMessage(strings.Replace(string(reference), abcHash, "guessed", 1)))
	worker.want(404, read, nil)
	admin.startWith("north", reference)
	worker.want(200, read, nil)
	south.want(404, read, nil)
}
