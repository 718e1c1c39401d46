//go:build full

package server_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/server"
	"github.com/potok/potok/internal/steps"
	"github.com/potok/potok/internal/testenv"
)

var (
	urlParameter  = regexp.MustCompile(`(?s)(<\w+:inputParameter name="url">)(.*?)(</\w+:inputParameter>)`)
	writtenOrigin = regexp.MustCompile(`https?://[^/"<]+`)
	mockedPath    = regexp.MustCompile(`/call-\d+-`)
	// lacksCode is what an input says that needs Groovy, a bean or a script file, none of which the corpus has.
	lacksCode = regexp.MustCompile(`script cannot run here|has no method getVariable`)
)

// mockAddresses gives each connector of a model a path of its own at the mock.
func mockAddresses(model, mock string, count *int) string {
	return urlParameter.ReplaceAllStringFunc(model, func(parameter string) string {
		*count++
		address := fmt.Sprintf("%s/call-%d-", mock, *count)
		if writtenOrigin.MatchString(parameter) {
			return writtenOrigin.ReplaceAllString(parameter, address)
		}
		return urlParameter.ReplaceAllString(parameter, "${1}"+address+"${3}")
	})
}

// Each instance starts at its connector, since the steps before most of them are Groovy. Only the mock is allowed.
func TestCorpusConnectorsReachAMock(t *testing.T) {
	t.Parallel()
	index, err := os.ReadFile(testenv.Corpus(t, "index.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	mock := newOutside(t, func(w http.ResponseWriter, _ *http.Request, _ int) { fmt.Fprint(w, "{}") })
	n := startNode(t, server.Config{NoAuth: true, AllowCall: []string{mock.URL}})
	var addresses, models, connectors, reached int
	for row := range strings.Lines(string(index)) {
		name, _, _ := strings.Cut(row, "\t")
		if !strings.Contains(name, ".bpmn") {
			continue
		}
		source, _ := os.ReadFile(testenv.Corpus(t, name))
		if !strings.Contains(string(source), "connectorId>http-connector") {
			continue
		}
		rewritten := mockAddresses(string(source), mock.URL, &addresses)
		model, problems := graph.Compile(name, []byte(rewritten), graph.Options{})
		if problems.Err() != nil {
			t.Logf("%s cannot be deployed: %v", name, problems.Err())
			continue
		}
		models++
		n.post(201, "/deployments", files{"a.bpmn": rewritten})
		for _, p := range model.Processes {
			for _, node := range p.Nodes {
				if steps.TypeOf(node) == "http-connector" {
					connectors++
					t.Run(name+"/"+node.ID, func(t *testing.T) {
						if reachesMock(t, n, node, mock) {
							reached++
						}
					})
				}
			}
		}
	}
	t.Logf("%d of %d connectors in %d models reach the mock", reached, connectors, models)
	if models != 50 || reached < 91 {
		t.Error("want at least 91 connectors in 50 models")
	}
}

// reachesMock returns false if an input of the connector needs code that is not there.
func reachesMock(t *testing.T, n *node, connector *graph.Node, mock *outside) (reached bool) {
	variables := fields{}
	reads, _ := steps.Names(connector)
	for _, name := range reads {
		variables[name] = fields{"value": "sample"}
	}
	var path string
	for _, input := range connector.Job.Inputs {
		if input.Target == "url" {
			path = mockedPath.FindString(input.Source.Source())
		}
	}
	if path == "" {
		t.Fatal("its address was not rewritten")
	}
	c := caller{t: t, base: n.base, client: n.client}
	started := c.call("POST /engine-rest/process-definition/key/"+connector.Process.ID+"/start", fields{
		"variables":         variables,
		"startInstructions": []fields{{"type": "startBeforeActivity", "activityId": connector.ID}},
	})
	failure, id := started.text("message"), started.text("id")
	eventually(t, "it calls or fails", func() bool {
		if failure == "" {
			failure = c.call("GET /api/v1/incidents?instance="+id, nil).text("items.0.message")
		}
		mock.mu.Lock()
		defer mock.mu.Unlock()
		reached = slices.ContainsFunc(mock.got, func(request string) bool { return strings.Contains(request, path) })
		return reached || failure != ""
	})
	if !reached && !lacksCode.MatchString(failure) {
		t.Error(failure)
	}
	c.call("DELETE /engine-rest/process-instance/"+id+"?skipCustomListeners=true&skipIoMappings=true", nil)
	return reached
}
