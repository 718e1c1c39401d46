package api_test

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/potok/potok/internal/api"
)

// stalled is a client that does not read until it is told to.
type stalled struct {
	http.ResponseWriter
	writing, read chan struct{}
}

func (s stalled) Write(p []byte) (int, error) {
	close(s.writing)
	<-s.read
	return s.ResponseWriter.Write(p)
}

func TestUnreadRepliesAreBounded(t *testing.T) {
	large := make([]byte, 5<<20)
	guarded := api.NewGate(api.Options{Limits: api.Limits{Body: 1 << 20}}).
		Guard(api.Door{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusAccepted)
			_, _ = w.Write(large[:map[string]int{"/large": len(large), "/small": 100}[r.URL.Path]])
		})})
	want := func(status int, method, path string) {
		t.Helper()
		w := httptest.NewRecorder()
		guarded.ServeHTTP(w, httptest.NewRequest(method, "http://localhost"+path, nil))
		if w.Code != status || (status == 503) != (w.Header().Get("Retry-After") != "" && w.Body.Len() < 1000) {
			t.Errorf("%s %s: %d with %d bytes, want %d", method, path, w.Code, w.Body.Len(), status)
		}
	}
	slow, done := stalled{httptest.NewRecorder(), make(chan struct{}), make(chan struct{})}, make(chan struct{})
	go func() {
		guarded.ServeHTTP(slow, httptest.NewRequest("GET", "http://localhost/large", nil))
		close(done)
	}()
	<-slow.writing
	want(503, "GET", "/large")
	want(202, "GET", "/small")
	want(202, "POST", "/large") // what it did must be reported
	close(slow.read)
	<-done
	want(202, "GET", "/large")
}

func TestAnUploadLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile("file", "a")
	_, _ = part.Write(make([]byte, 1000))
	_ = form.Close()
	r := httptest.NewRequest("POST", "http://localhost/", &body)
	r.Header.Set("Content-Type", form.FormDataContentType())
	var during []os.DirEntry
	api.NewGate(api.Options{}).Guard(api.Door{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseMultipartForm(1)
		during, _ = os.ReadDir(dir)
	})}).ServeHTTP(httptest.NewRecorder(), r)
	if after, _ := os.ReadDir(dir); len(during) != 1 || len(after) != 0 {
		t.Errorf("%d files during the request, and %d after", len(during), len(after))
	}
}

func TestReadsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var entered atomic.Int64
		wait, finish := make(chan struct{}), make(chan struct{})
		defer close(finish)
		guarded := api.NewGate(api.Options{}).
			Guard(api.Door{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				entered.Add(1)
				<-wait
				_, stop, _ := api.Wait(r.Context())
				defer stop()
				<-finish
			})})
		for range 100 {
			go guarded.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "http://localhost/", nil))
		}
		synctest.Wait()
		first := entered.Load()
		close(wait)
		if synctest.Wait(); first != 32 || entered.Load() != 100 {
			t.Errorf("%d reads began at once, and %d once those were waiting", first, entered.Load())
		}
	})
}
