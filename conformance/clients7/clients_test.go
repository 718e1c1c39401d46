//go:build full

// Package clients7 runs Camunda 7's published clients against Potok's binary.
// Install them first, with make.
package clients7

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/testenv/peer"
)

const password = "a password for tests"

var camunda = flag.String("camunda", "",
	"run against this /engine-rest of an empty Camunda 7 instead, which checks the tests themselves")

// engine is a server, as its administrator sees it.
type engine struct {
	t          *testing.T
	root, rest string
}

func (e engine) send(route, contentType string, body io.Reader) string {
	e.t.Helper()
	method, url, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, url, body) //nolint:noctx // it is used in clean-up too
	if err != nil {
		e.t.Fatal(err)
	}
	request.Header.Set("Content-Type", contentType)
	request.SetBasicAuth("admin", password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		e.t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= 300 {
		e.t.Fatalf("%s: %s %s %v", route, response.Status, data, err)
	}
	return string(data)
}

func (e engine) call(route, body string) string {
	e.t.Helper()
	return e.send(route, "application/json", strings.NewReader(body))
}

func (e engine) read(path string, into any) {
	e.t.Helper()
	if err := json.Unmarshal([]byte(e.call("GET "+e.rest+path, "")), into); err != nil {
		e.t.Fatal(err)
	}
}

// run runs a client as a new user who has only the given roles.
func (e engine) run(roles string, command ...string) {
	e.t.Helper()
	user := filepath.Base(e.t.Name())
	if e.root != "" {
		e.call("POST "+e.root+"/api/v1/users", `{"name": "`+user+`", "password": "`+password+`"}`)
		e.call("PUT "+e.root+"/api/v1/grants", `{"tenant": "", "user": "`+user+`", "roles": [`+roles+`]}`)
	}
	ctx, cancel := context.WithTimeout(e.t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "ENGINE="+e.rest, "USER_NAME="+user, "PASSWORD="+password)
	if out, err := cmd.CombinedOutput(); err != nil {
		e.t.Fatalf("%v\n%s", err, out)
	}
}

func installed(t *testing.T, path string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(t, path+"; run make in conformance/clients7")
	}
	return path
}

func TestClients(t *testing.T) {
	e := engine{rest: *camunda}
	if e.rest == "" {
		server, err := peer.StartPotok(t.Context(),
			peer.PotokOptions{Auth: true, Args: []string{"--admin-password", password}})
		if err != nil {
			t.Fatal(err)
		}
		defer server.Stop()
		e.root, e.rest = server.URL, server.EngineREST()
	}
	for name, test := range map[string]func(engine){
		"javascript": testJavaScript, "java": testJava, "pycamunda": testPycamunda, "modeler": testModeler,
	} {
		t.Run(name, func(t *testing.T) {
			e.t = t
			defer e.clear()
			test(e)
		})
	}
}

func (e engine) clear() {
	var all []struct{ ID string }
	e.read("/deployment", &all)
	for _, d := range all {
		e.call("DELETE "+e.rest+"/deployment/"+d.ID+"?cascade=true", "")
	}
}

func testJavaScript(e engine) {
	installed(e.t, "node/node_modules")
	e.work("node", "node/worker.mjs")
}

func testJava(e engine) {
	libraries, err := os.ReadFile(installed(e.t, "java/target/classpath"))
	if err != nil {
		e.t.Fatal(err)
	}
	e.work("java", "-ea", "-XX:TieredStopAtLevel=1", "-cp",
		"java/target/classes"+string(filepath.ListSeparator)+string(libraries), "potok.clients.Worker")
}

func testPycamunda(e engine) {
	e.run(`"modeller", "operator"`, installed(e.t, "python/.venv/bin/python"), "python/journey.py")
	e.want("/history/process-instance/count?completed=true", `{"count":1}`)
}

func testModeler(e engine) {
	e.run(`"modeller"`, "node", "node/modeler.mjs")
	e.want("/process-instance/count?businessKey=default", `{"count":1}`)
}

func (e engine) want(path, want string) {
	e.t.Helper()
	if got := e.call("GET "+e.rest+path, ""); got != want {
		e.t.Errorf("%s: got %s, want %s", path, got, want)
	}
}

// work starts two parcels, lets a worker do them, and checks what it left.
func (e engine) work(command ...string) {
	model, err := os.ReadFile("testdata/parcel.bpmn")
	if err != nil {
		e.t.Fatal(err)
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile("data", "parcel.bpmn")
	_, _ = part.Write(model)
	_ = form.Close()
	e.send("POST "+e.rest+"/deployment/create", form.FormDataContentType(), &body)
	for _, key := range []string{"heavy", "light"} {
		e.call("POST "+e.rest+"/process-definition/key/parcel/start", `{"businessKey": "`+key+`", "variables": {
			"to": {"value": "Zoë"}, "size": {"type": "Json", "value": "{\"cm\":[10,20]}"}, "due": {"type": "Date", "value": "2030-03-01T09:30:00.000+0000"},
			"note": {"type": "File", "value": "ZnJhZ2lsZQ==", "valueInfo": {"filename": "note.txt"}}}}`)
	}
	e.run(`"worker"`, command...)

	e.want("/history/process-instance/count?completed=true&variables=why_eq_too%20heavy", `{"count":1}`)
	var tasks []struct{ ProcessInstanceID string }
	if e.read("/task?processInstanceBusinessKey=light", &tasks); len(tasks) != 1 {
		e.t.Fatalf("the light parcel has %d tasks", len(tasks))
	}
	for path, want := range map[string]string{
		"weight":                     `{"type":"Double","value":1.5,"valueInfo":{}}`,
		"sent":                       `{"type":"Date","value":"2030-03-01T09:30:00.000+0000","valueInfo":{}}`,
		"box?deserializeValue=false": `{"type":"Json","value":"{\"open\":false}","valueInfo":{}}`,
		"label/data":                 "to Zoë",
	} {
		e.want("/process-instance/"+tasks[0].ProcessInstanceID+"/variables/"+path, want)
	}
}
