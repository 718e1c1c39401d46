package webapp

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func askApp(files fs.FS, method, target, accept string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	r.Header.Set("Accept", accept)
	r.Header.Set("Accept-Encoding", "gzip")
	serve(files).ServeHTTP(w, r)
	return w
}

func TestWebAppFiles(t *testing.T) {
	files := fstest.MapFS{
		"static/missing.html":         {Data: []byte("missing")},
		"static/app/index.html":       {Data: []byte("page")},
		"static/app/licenses.txt":     {Data: []byte("notices")},
		"static/app/assets/a-1234.js": {Data: []byte(strings.Repeat("let a;", 1000))},
	}
	for _, c := range []struct {
		method, target, accept string
		status                 int
		body, caching, coding  string
	}{
		{"GET", "/", "*/*", 200, "page", "no-cache", ""},
		{"GET", "/w/desk/models/refund.bpmn", "text/html,*/*", 200, "page", "no-cache", ""},
		{"GET", "/assets", "text/html", 200, "page", "no-cache", ""},
		{"GET", "/licenses.txt", "text/html", 200, "notices", "no-cache", ""},
		{"GET", "/assets/a-1234.js", "*/*", 200, "", "immutable", "gzip"},
		{"GET", "/assets/old-1.js", "text/html", 404, "", "", ""},
		{"GET", "/../missing.html", "*/*", 404, "", "", ""},
		{"GET", "/engine-rst/task", "application/json", 404, "/engine-rest", "", ""},
		{"POST", "/", "text/html", 404, "", "", ""},
	} {
		w := askApp(files, c.method, c.target, c.accept)
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.body) ||
			!strings.Contains(w.Header().Get("Cache-Control"), c.caching) ||
			w.Header().Get("Content-Encoding") != c.coding {
			t.Errorf("%s %s: got %d %v %.40q", c.method, c.target, w.Code, w.Header(), w.Body)
		}
		if w.Code == http.StatusOK &&
			!strings.Contains(w.Header().Get("Content-Security-Policy"), "script-src 'self';") {
			t.Errorf("%s: the policy is %q", c.target, w.Header().Get("Content-Security-Policy"))
		}
	}
}

func TestWebAppMissing(t *testing.T) {
	page, err := embedded.ReadFile("static/missing.html")
	if err != nil {
		t.Fatal(err)
	}
	w := askApp(fstest.MapFS{"static/missing.html": {Data: page}}, "GET", "/", "text/html")
	if w.Code != http.StatusOK || !strings.Contains(w.Body.String(), "make build") {
		t.Errorf("got %d %q", w.Code, w.Body)
	}
}
