//go:build full

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/potok/potok/conformance/internal/lockstep"
	"github.com/potok/potok/conformance/internal/survey"
	"github.com/potok/potok/internal/db/pgserver"
	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/testenv/peer"
)

func TestRealEngine(t *testing.T) {
	if _, err := exec.LookPath("java"); err != nil {
		testenv.Missing(t, "Java")
	}
	server, err := peer.StartCamunda7(t.Context(), peer.Camunda7Options{Args: []string{"--max-activities=2000"}})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	engine := lockstep.Engine(server.EngineREST())
	t.Run("agrees with itself", func(t *testing.T) { testSelf(t, engine) })
	t.Run("differs from a changed model", func(t *testing.T) { testChanges(t, engine) })
	t.Run("agrees with Potok", func(t *testing.T) { testSample(t, engine) })
	t.Run("confines scripts", func(t *testing.T) { testSandbox(t, engine) })
}

func testSelf(t *testing.T, engine lockstep.Engine) {
	cache := t.TempDir()
	for _, opts := range []options{
		{Camunda: string(engine), Self: true},
		{Potok: string(engine), Camunda: "unused:"}, // the cache stands in for Camunda
	} {
		var out strings.Builder
		opts.Dir, opts.Cache = "testdata", cache
		ok, err := run(t.Context(), opts, &out)
		if !ok || err != nil || !strings.Contains(out.String(), "8 of 8 elements") ||
			!strings.HasSuffix(out.String(), "\n1 passed, 0 failed, 0 skipped\n") {
			t.Fatalf("got %t, %v:\n%s", ok, err, &out)
		}
	}
}

// testSample compares Potok on a fixed sample of the corpus. Only what the guide lists may differ.
func testSample(t *testing.T, engine lockstep.Engine) {
	guide, err := os.ReadFile("../../docs/camunda7.md")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	ok, err := run(t.Context(), options{Dir: testenv.Corpus(t), Sample: 50, Camunda: string(engine), Known: guide},
		&out)
	if !ok || err != nil {
		t.Fatalf("got %t, %v:\n%s", ok, err, &out)
	}
	t.Log(&out)
}

// TestImport takes a fixed sample of the models whose state is hardest to move.
func TestImport(t *testing.T) {
	if _, err := exec.LookPath("java"); err != nil {
		testenv.Missing(t, "Java")
	}
	var out strings.Builder
	hard := regexp.MustCompile("compensate/|multiinstance/|async/")
	ok, err := run(t.Context(), options{Dir: testenv.Corpus(t), Only: hard, Sample: 6, Import: true}, &out)
	if errors.Is(err, pgserver.ErrMissing) {
		testenv.Missing(t, "PostgreSQL")
	}
	if !ok || err != nil || strings.Contains(out.String(), "took over 0 times") {
		t.Fatalf("got %t, %v:\n%s", ok, err, &out)
	}
	t.Log(&out)
}

func model(data []byte) *survey.Model {
	return survey.Build([]*survey.File{survey.Parse("model.bpmn", data)})
}

// testChanges lets a changed model stand for an engine with a fault.
func testChanges(t *testing.T, engine lockstep.Engine) {
	data, err := os.ReadFile("testdata/refund.bpmn")
	if err != nil {
		t.Fatal(err)
	}
	recording, err := lockstep.Record(t.Context(), engine, model(data))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ from, to, kind string }{
		{"&gt; 100", "&gt; 1000", "waiting"},
		{"amount + 1", "amount + 1.0", "variable"},
		{">first<", ">second<", "local"},
		{"PT4H", "PT5H", "job"},
		{"${approver}", "someone", "task"},
		{`"paid"`, `"done"`, "reached"},
		{"amount + 1", "missing", "status of complete: 500, not success"},
		{`camunda:topic="pay"`, "", "deployment"},
	} {
		d, err := lockstep.Replay(t.Context(), engine, model(bytes.ReplaceAll(data, []byte(c.from), []byte(c.to))),
			recording)
		if err != nil || d == nil || d.Kind != c.kind {
			t.Errorf("%s to %s: got %+v, %v; want a difference of kind %q", c.from, c.to, d, err, c.kind)
		}
	}
}

func testSandbox(t *testing.T, engine lockstep.Engine) {
	mock := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a script called out")
	}))
	defer mock.Close()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, script := range []string{
		fmt.Sprintf("new java.net.URL(%q).openStream()", mock.URL),
		fmt.Sprintf("new java.io.FileInputStream(%q)", file),
		fmt.Sprintf("new java.io.FileOutputStream(%q)", file),
		fmt.Sprintf("java.lang.Runtime.getRuntime().exec(%q)", file),
	} {
		recording, err := lockstep.Record(t.Context(), engine, model(fmt.Appendf(nil, `
			<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="potok">
			  <process id="p" isExecutable="true">
			    <startEvent id="start"/><sequenceFlow id="flow" sourceRef="start" targetRef="script"/>
			    <scriptTask id="script" scriptFormat="javascript"><script>%s</script></scriptTask>
			  </process>
			</definitions>`, script)))
		if err != nil || len(recording.Runs) == 0 ||
			!strings.Contains(recording.Runs[0].Steps[0].Message, "the sandbox denies") {
			t.Errorf("%s: got %+v, %v", script, recording, err)
		}
	}
}
