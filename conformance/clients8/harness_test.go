//go:build full

// Package clients8 runs Camunda 8's published clients against Potok's binary.
package clients8

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/testenv/peer"
)

const (
	password = "a password for tests"
	patience = 5 * time.Minute
)

var binary func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "potok-clients8")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = sync.OnceValues(func() (string, error) { return peer.BuildPotok(context.Background(), dir) })
	m.Run()
}

// sure ends the test with a panic, also from a worker's goroutine.
func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// potok is a server of one test's own.
type potok struct {
	*peer.Server
	t *testing.T
	// With authentication, the user "client" has secret, and works in two tenants.
	secret  string
	tenants []string
}

type fields = map[string]any

func start(t *testing.T, auth bool, flags ...string) *potok {
	t.Helper()
	program, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	p := &potok{t: t, tenants: []string{"<default>"}}
	p.Server, err = peer.StartPotok(t.Context(),
		peer.PotokOptions{Binary: program, Auth: auth, Args: append(flags, "--admin-password", password)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if log := p.Log(); strings.Contains(log, "level=ERROR") {
			t.Errorf("the server logged an error:\n%s", log)
		}
		p.Stop()
	})
	if auth {
		p.tenants = []string{"north", "south"}
		p.must("POST /api/v1/users", fields{"name": "client"}, nil)
		for _, tenant := range p.tenants {
			p.must("POST /api/v1/tenants", fields{"id": tenant}, nil)
			p.must("PUT /api/v1/grants",
				fields{"tenant": tenant, "user": "client", "roles": []string{"modeller", "operator"}}, nil)
		}
		var key struct{ Secret string }
		p.must("POST /api/v1/api-keys", fields{"user": "client"}, &key)
		p.secret = key.Secret
	}
	return p
}

// call sends a request such as "GET /path" as the administrator.
func (p *potok) call(route string, body any) (status int, reply []byte) {
	p.t.Helper()
	return p.send(route, "application/json", bytes.NewReader(sure(json.Marshal(body))))
}

func (p *potok) send(route, contentType string, body io.Reader) (status int, reply []byte) {
	p.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := sure(http.NewRequestWithContext(p.t.Context(), method, p.URL+path, body))
	request.Header.Set("Content-Type", contentType)
	request.SetBasicAuth("admin", password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	if reply, err = io.ReadAll(response.Body); err != nil {
		p.t.Fatal(err)
	}
	return response.StatusCode, reply
}

func (p *potok) must(route string, body, into any) {
	p.t.Helper()
	status, reply := p.call(route, body)
	if status >= 300 {
		p.t.Fatalf("%s: %d %s", route, status, reply)
	}
	if into != nil {
		if err := json.Unmarshal(reply, into); err != nil {
			p.t.Fatalf("%s: %v in %s", route, err, reply)
		}
	}
}

func (p *potok) search(kind string, filter fields) []fields {
	p.t.Helper()
	var page struct{ Items []fields }
	p.must("POST /v2/"+kind+"/search", fields{"filter": filter, "page": fields{"limit": 10_000}}, &page)
	return page.Items
}

func models(t *testing.T) string {
	return filepath.Join(testenv.Root(t), "internal", "api", "camunda8", "testdata")
}

// installed returns the absolute path of something that the Makefile in this folder provides.
func installed(t *testing.T, path string) string {
	t.Helper()
	path = filepath.Join(testenv.Root(t), "conformance", "clients8", path)
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(t, path+"; run make -C conformance/clients8")
	}
	return path
}

// run runs a client's program, with env beside what tells it of the server.
func (p *potok) run(env []string, program ...string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program[0], program[1:]...)
	scratch := p.t.TempDir()
	// Nothing is inherited, as the clients would take a developer's own cluster from CAMUNDA_ variables.
	cmd.Env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+scratch, "SCRATCH="+scratch,
		"REST="+p.URL, "GRPC="+p.GRPC, "MODELS="+models(p.t), "TENANTS="+strings.Join(p.tenants, ","))
	if p.secret != "" {
		cmd.Env = append(cmd.Env, "CLIENT=client", "SECRET="+p.secret)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%v\n%.6000s", err, out)
	}
}

// checkOrders makes sure that a client has left one finished order in each tenant.
func (p *potok) checkOrders() {
	p.t.Helper()
	for _, tenant := range p.tenants {
		orders := p.search("process-instances",
			fields{"tenantId": tenant, "processDefinitionId": "order", "state": "COMPLETED", "variables": []fields{
				{"name": "receipt", "value": `"paid 7"`}, {"name": "backordered", "value": "true"},
				{"name": "amount", "value": "12"},
			}})
		if len(orders) != 1 {
			p.t.Errorf("tenant %s has %d finished orders, want 1", tenant, len(orders))
		}
	}
}
