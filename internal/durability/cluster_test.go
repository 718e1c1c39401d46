//go:build full && linux

package durability

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/potok/potok/internal/scenario/sketch"
	"github.com/potok/potok/internal/testenv/peer"
)

// patience bounds waits for what must happen.
const patience = 3 * time.Minute

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "potok-faults")
	if err == nil {
		binary, err = peer.BuildPotok(context.Background(), dir)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A node is a server process that comes back at the same address.
type node struct {
	t      *testing.T
	binary string
	addr   string
	args   []string
	log    *os.File
	cmd    *exec.Cmd
}

func (n *node) start() {
	n.t.Helper()
	n.cmd = exec.Command(n.binary,
		append([]string{"serve", "--no-auth", "--grpc-listen", "off", "--listen", n.addr}, n.args...)...)
	n.cmd.Stdout, n.cmd.Stderr = n.log, n.log
	check(n.t, n.cmd.Start())
	eventually(n.t, "the server", func() bool {
		resp, err := http.Get("http://" + n.addr + "/healthz")
		return err == nil && resp.Body.Close() == nil
	})
}

func (n *node) signal(s syscall.Signal) { check(n.t, n.cmd.Process.Signal(s)) }

func (n *node) kill() {
	n.signal(syscall.SIGKILL)
	_ = n.cmd.Wait() // says that it was killed
}

type cluster struct {
	t      *testing.T
	nodes  []*node
	client *http.Client
}

// The timer makes the engine's own background work part of the load.
const model = `process load
  start s
  job one
  job two
  catch pause timer=PT0.05S
  job three
  end e
  s -> one -> two -> pause -> three -> e`

var steps = []string{"one", "two", "three"}

func newCluster(t *testing.T, nodes int, args ...string) *cluster {
	return newClusterOf(t, binary, nodes, args...)
}

func newClusterOf(t *testing.T, binary string, nodes int, args ...string) *cluster {
	c := &cluster{
		t: t, client: &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 1000}},
	}
	t.Cleanup(c.client.CloseIdleConnections)
	for range nodes {
		addr, err := peer.FreeAddr()
		check(t, err)
		log, err := os.Create(filepath.Join(t.TempDir(), "log"))
		check(t, err)
		n := &node{t: t, binary: binary, addr: addr, args: args, log: log}
		t.Cleanup(func() {
			n.kill()
			if text, _ := os.ReadFile(log.Name()); t.Failed() {
				t.Logf("the log of %s ends:\n%s", addr, text[max(0, len(text)-3000):])
			}
			log.Close()
		})
		n.start()
		c.nodes = append(c.nodes, n)
	}
	c.deploy("", model)
	return c
}

func (c *cluster) deploy(tenant, model string) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("resources", "model.bpmn")
	check(c.t, err)
	_, err = file.Write(sketch.XML(model, "camunda8"))
	check(c.t, errors.Join(err, form.WriteField("tenant", tenant), form.Close()))
	resp, err := http.Post("http://"+c.nodes[0].addr+"/api/v1/deployments", form.FormDataContentType(), &body)
	check(c.t, err)
	defer resp.Body.Close()
	if text, _ := io.ReadAll(resp.Body); resp.StatusCode >= 300 {
		c.t.Fatalf("deploy: %s", text)
	}
}

// call sends a request to any node. The status is 0 if no whole reply came.
func (c *cluster) call(ctx context.Context, method, path, idempotencyKey string, in, out any) int {
	var body io.Reader
	if in != nil {
		data, _ := json.Marshal(in)
		body = bytes.NewReader(data)
	}
	req, _ := http.NewRequestWithContext(ctx, method,
		fmt.Sprintf("http://%s/api/v1%s", c.nodes[rand.IntN(len(c.nodes))].addr, path), body)
	req.Header.Set("Content-Type", "application/json")
	if idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", idempotencyKey)
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	switch status := resp.StatusCode; {
	case err != nil:
		return 0
	case status == 429 || status == 503:
		if resp.Header.Get("Retry-After") == "" {
			c.t.Errorf("%s %s: %d without Retry-After", method, path, status)
		}
	case status >= 500 || status == 400:
		c.t.Errorf("%s %s: %s", method, path, text)
	case status < 300 && out != nil:
		if err := json.Unmarshal(text, out); err != nil {
			c.t.Errorf("%s %s: %v", method, path, err)
		}
	}
	return resp.StatusCode
}

// insist repeats a request until it has a definite answer.
func (c *cluster) insist(ctx context.Context, method, path, idempotencyKey string, in, out any) int {
	for ctx.Err() == nil {
		if status := c.call(ctx, method, path, idempotencyKey, in, out); status != 0 && status != 429 && status < 500 {
			return status
		}
		time.Sleep(20 * time.Millisecond)
	}
	return 0
}
