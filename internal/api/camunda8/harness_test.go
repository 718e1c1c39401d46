package camunda8_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/server"
)

const (
	password = "a password for tests"
	minute   = 60_000
)

type fields = map[string]any

// client calls a server of one test's own, by both protocols.
type client struct {
	wire.GatewayClient
	*server.Server
	t             testing.TB
	ctx           context.Context
	http          *http.Client
	authorization string
}

// open starts a server without authentication, and deploys testdata.
func open(t *testing.T) *client {
	c := serve(t, server.Config{NoAuth: true})
	c.deploy("")
	return c
}

func serve(t *testing.T, config server.Config) *client {
	t.Parallel()
	config.Data = t.TempDir()
	return launch(t, config)
}

func launch(t testing.TB, config server.Config) *client {
	config.Listen, config.GRPCListen, config.AdminPassword = "127.0.0.1:0", "127.0.0.1:0", password
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	c := &client{
		t: t, ctx: ctx, Server: must(server.Start(ctx, config)), http: &http.Client{Transport: &http.Transport{}},
	}
	t.Cleanup(func() {
		cancel()
		c.http.CloseIdleConnections()
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	c.GatewayClient = wire.NewGatewayClient(c.dial())
	return c
}

func (c *client) dial(options ...grpc.DialOption) *grpc.ClientConn {
	options = append([]grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}, options...)
	connection := must(grpc.NewClient(c.GRPCAddress, options...))
	c.t.Cleanup(func() { connection.Close() })
	return connection
}

func (c client) as(authorization string) *client {
	c.authorization, c.ctx = authorization,
		metadata.NewOutgoingContext(c.ctx, metadata.Pairs("authorization", authorization))
	return &c
}

func basic(name, secret string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+secret))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// errorOf drops a reply.
func errorOf[T any](_ T, err error) error { return err }

func (c *client) refused(err error, code codes.Code, text string) {
	c.t.Helper()
	if s := status.Convert(err); s.Code() != code || !strings.Contains(s.Message(), text) {
		c.t.Errorf("got %v, want %v with %q", err, code, text)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func file(name string) *wire.Deploy_File {
	return &wire.Deploy_File{Name: name, Content: must(os.ReadFile(filepath.Join("testdata", name)))}
}

// edited returns a file with replacements, given as pairs of old and new text.
func edited(name string, pairs ...string) *wire.Deploy {
	f := file(name)
	f.Content = []byte(strings.NewReplacer(pairs...).Replace(string(f.Content)))
	return &wire.Deploy{Files: []*wire.Deploy_File{f}}
}

func (c *client) deploy(tenant string) *wire.Deployed {
	request := &wire.Deploy{Tenant: tenant}
	for _, entry := range must(os.ReadDir("testdata")) {
		request.Files = append(request.Files, file(entry.Name()))
	}
	return must(c.DeployResource(c.ctx, request))
}

func (c *client) start(process, variables string) int64 {
	return must(c.CreateProcessInstance(c.ctx,
		&wire.Start{Process: process, Version: -1, Variables: variables})).Instance
}

// review starts an order at its user task, and returns the task's path.
func (c *client) review(variables string) string {
	in := must(c.CreateProcessInstance(c.ctx,
		&wire.Start{Process: "order", Variables: variables, Before: []*wire.Element{{Id: "approve"}}}))
	return "/v2/user-tasks/" + c.search("user-tasks", fields{"processInstanceKey": in.Instance}).
		text("items.0.userTaskKey")
}

func (c *client) poll(r *wire.Poll) ([]*wire.Job, error) {
	batch, err := must(c.ActivateJobs(c.ctx, r)).Recv()
	if err == io.EOF { //nolint:errorlint // gRPC gives it bare
		err = nil
	}
	return batch.GetJobs(), err
}

// ready activates the jobs that there are now.
func (c *client) ready(jobType string) []*wire.Job {
	return must(c.poll(&wire.Poll{Type: jobType, Worker: "w", Timeout: 10 * minute, Max: 1000, Wait: -1}))
}

// take waits for one job.
func (c *client) take(jobType string) *wire.Job {
	c.t.Helper()
	jobs := must(c.poll(&wire.Poll{Type: jobType, Worker: "w", Timeout: 10 * minute, Max: 1, Wait: minute}))
	if len(jobs) != 1 {
		c.t.Fatalf("got %d jobs of type %s", len(jobs), jobType)
	}
	return jobs[0]
}

func (c *client) eventually(what string, holds func() bool) {
	c.t.Helper()
	for !holds() {
		if c.ctx.Err() != nil {
			c.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// waiting waits until the server has that many long polls and streams.
func (c *client) waiting(n int) {
	c.t.Helper()
	line := fmt.Sprintf("\npotok_requests_waiting %d\n", n)
	c.eventually(line, func() bool { return strings.Contains(c.call("GET /metrics", nil).body, line) })
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// call sends a request such as "GET /path". The body is text, a deployment, or what encodes as JSON.
func (c *client) call(route string, body any) answer {
	method, path, _ := strings.Cut(route, " ")
	var data bytes.Buffer
	contentType := "application/json"
	switch body := body.(type) {
	case nil:
	case string:
		data.WriteString(body)
	case parts:
		form := multipart.NewWriter(&data)
		for i := 0; i < len(body); i += 2 {
			must(io.WriteString(must(form.CreateFormFile(body[i], "file.bin")), body[i+1]))
		}
		_, contentType = form.Close(), form.FormDataContentType()
	case *wire.Deploy:
		form := multipart.NewWriter(&data)
		for _, f := range body.Files {
			must(must(form.CreateFormFile("resources", f.Name)).Write(f.Content))
		}
		_, _ = form.WriteField("tenantId", body.Tenant), form.Close()
		contentType = form.FormDataContentType()
	default:
		data.Write(must(json.Marshal(body)))
	}
	request := must(http.NewRequestWithContext(c.ctx, method, c.URL+path, &data))
	request.Header.Set("Content-Type", contentType)
	if c.authorization != "" {
		request.Header.Set("Authorization", c.authorization)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer{t: c.t, body: err.Error()}
	}
	defer response.Body.Close()
	return answer{c.t, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (c *client) want(status int, route string, body any) answer {
	c.t.Helper()
	a := c.call(route, body)
	if a.status != status {
		c.t.Fatalf("%s: status %d, want %d: %.600s", route, a.status, status, a.body)
	}
	return a
}

func (c *client) search(kind string, filter any) answer {
	c.t.Helper()
	return c.want(200, "POST /v2/"+kind+"/search", fields{"filter": filter})
}

// text returns what is at a path such as "items.0.key". A * gives that of each item.
func (a answer) text(path string) string {
	decoder := json.NewDecoder(strings.NewReader(a.body))
	decoder.UseNumber()
	var v any
	_ = decoder.Decode(&v)
	return fmt.Sprint(at(v, strings.Split(path, ".")))
}

func at(v any, path []string) any {
	if len(path) == 0 {
		return v
	}
	switch in := v.(type) {
	case fields:
		return at(in[path[0]], path[1:])
	case []any:
		found := make([]any, len(in))
		for i, item := range in {
			if found[i] = at(item, path[1:]); path[0] == strconv.Itoa(i) {
				return found[i]
			}
		}
		return found
	}
	return nil
}

func (a answer) key(path string) int64 { return must(strconv.ParseInt(a.text(path), 10, 64)) }

// has checks values, given as paths and texts.
func (a answer) has(pairs ...any) answer {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := a.text(pairs[i].(string)); got != fmt.Sprint(pairs[i+1]) {
			a.t.Errorf("%s is %s, want %v, in %.900s", pairs[i], got, pairs[i+1], a.body)
		}
	}
	return a
}

func (a answer) says(text string) {
	a.t.Helper()
	if !strings.Contains(a.text("detail"), text) {
		a.t.Errorf("the detail lacks %q: %.600s", text, a.body)
	}
}

// active lists the ids of an instance's active elements.
func (c *client) active(instance int64) string {
	return c.want(200, "POST /v2/element-instances/search", fields{
		"filter": fields{"processInstanceKey": instance, "state": "ACTIVE", "type": fields{"$neq": "PROCESS"}},
		"sort":   []fields{{"field": "elementId"}},
	}).text("items.*.elementId")
}
