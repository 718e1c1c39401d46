package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/server"
)

func startError(t *testing.T, c server.Config) error {
	t.Helper()
	c.Listen, c.GRPCListen = "127.0.0.1:0", "off"
	s, err := server.Start(t.Context(), c)
	if err == nil {
		t.Fatalf("the server started; closing it gave %v", s.Close())
	}
	return err
}

func TestOneServerPerFolder(t *testing.T) {
	t.Parallel()
	c := server.Config{Storage: server.Storage{Data: t.TempDir()}}
	first := startNode(t, c)
	if err := startError(t, c); !strings.Contains(err.Error(), c.Data) {
		t.Errorf("the refusal does not name the folder: %v", err)
	}
	first.deploy(orderSketch)
	instance := first.start("order", nil)
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	startNode(t, c).get("/instances/"+instance).has(t, "state", "active")
}

func TestANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	c := server.Config{Storage: server.Storage{Data: t.TempDir()}}
	d, err := c.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	future := make([]string, 100)
	for i := range future {
		future[i] = "SELECT 1"
	}
	if err := errors.Join(d.Migrate(t.Context(), "store", future...), d.Close()); err != nil {
		t.Fatal(err)
	}
	if err := startError(t, c); !errors.Is(err, db.ErrNewerSchema) {
		t.Errorf("got %v", err)
	}
}

func TestBackupOfALiveStore(t *testing.T) {
	t.Parallel()
	live, restored := server.Storage{Data: t.TempDir()}, server.Storage{Data: t.TempDir()}
	n := startNode(t, server.Config{Storage: live})
	n.deploy(orderSketch)
	instance := n.start("order", nil)
	if err := sqlitedb.Backup(t.Context(), live.File(), restored.File()); err != nil {
		t.Fatal(err)
	}
	startNode(t, server.Config{Storage: restored}).post(200, "/jobs/activate", `{"type": "charge"}`).
		has(t, "items.0.instance", instance)
}

func TestRetention(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{Retention: server.Span(time.Millisecond)})
	n.deploy(orderSketch)
	running, ended := n.start("order", nil), n.start("order", nil)
	n.post(200, "/instances/"+ended+"/cancel", nil)
	eventually(t, "the ended instance is gone", func() bool {
		if _, err := n.Ops.Sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		return n.call("GET /api/v1/instances/"+ended, nil).status == 404
	})
	n.get("/instances/" + running)
}

func TestWaitingIsLimitedAndDrained(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{MaxWaiting: 1, MaxBody: 1})
	n.as("").want(200, "GET /readyz", nil)
	n.post(413, "/instances", strings.Repeat(" ", 1<<20+1))
	const poll = `{"type": "none", "waitSeconds": 1000}`
	polled := make(chan answer)
	go func() { polled <- n.call("POST /api/v1/jobs/activate", poll) }()
	eventually(t, "the worker waits", func() bool { return n.metric("potok_requests_waiting") == "1" })
	if n.post(429, "/jobs/activate", poll).header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	n.post(200, "/jobs/activate", `{"type": "none"}`)
	if err := n.Close(); err != nil {
		t.Fatal(err)
	}
	(<-polled).has(t, "items.#", "0")
}

func TestARefusalDoesNotWaitForTheBody(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{})
	conn, err := net.Dial("tcp", strings.TrimPrefix(n.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(conn, "POST /api/v1/instances HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
	if reply, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(reply), "HTTP/1.1 401") {
		t.Errorf("got %.100q, %v", reply, err)
	}
}

func TestMetricsAndLog(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{LogLevel: slog.LevelDebug, LogFormat: "json"})
	n.deploy(orderSketch)
	n.start("order", fields{"card": "private"})
	n.start("order", nil)
	n.post(204, "/jobs/"+n.get("/jobs?variable=card=private").text("items.0.key")+"/fail", `{"retries": 0}`)
	for series, want := range map[string]string{
		"potok_steps_total": "3", `potok_history_events_total{kind="instance-started"}`: "2",
		"potok_instances_running": "2",
		"potok_jobs_open":         "2", "potok_tasks_open": "0", "potok_incidents_open": "1",
		"potok_timer_delay_seconds": "0",
		`potok_http_requests_total{door="v1",route="POST /api/v1/jobs/{key}/fail",status="204"}`: "1",
	} {
		if got := n.metric(series); got != want {
			t.Errorf("%s is %q, want %s", series, got, want)
		}
	}
	n.member("worker", "", "worker").want(403, "GET /metrics", nil)
	log := n.log.String()
	if !strings.Contains(log, `"path":"/api/v1/jobs"`) || strings.Contains(log, "private") ||
		strings.Contains(log, adminPassword) || strings.Contains(log, "potok_") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	// The standard library's test server has a certificate for 127.0.0.1.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	file := filepath.Join(t.TempDir(), "pair.pem")
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, os.WriteFile(file, pair, 0o600)); err != nil {
		t.Fatal(err)
	}
	n := startNode(t, server.Config{TLSCert: file, TLSKey: file})
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	n.client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
	login := n.as("").post(200, "/login", fields{"name": "admin", "password": adminPassword})
	if !strings.HasPrefix(n.URL, "https:") || !strings.Contains(login.header.Get("Set-Cookie"), "Secure") {
		t.Errorf("%s set the cookie %s", n.URL, login.header.Get("Set-Cookie"))
	}
}
