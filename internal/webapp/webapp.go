// Package webapp embeds and serves the bundle that is built from ui/.
package webapp

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/klauspost/compress/gzhttp"
)

// appPolicy keeps the app on its own host and lets only the bundle run. Inline
// styles are for the bpmn.io editors, which write their own.
const appPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' " +
	"data: blob:; " +
	"font-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// embedded has the bundle under static/app, if that was built before the binary, and always static/missing.html.
//
//go:embed all:static
var embedded embed.FS

// Handler serves the bundle's files, and its page at every address that a browser opens.
// A nil app is the embedded one.
func Handler(app fs.FS) http.Handler {
	if app != nil {
		return serveFrom(app, ".")
	}
	return serve(embedded)
}

// Embedded returns the bundle in this program, or nil if it was built without one.
func Embedded() fs.FS {
	if _, err := fs.Stat(embedded, "static/app/index.html"); err != nil {
		return nil
	}
	app, _ := fs.Sub(embedded, "static/app") // the name is valid
	return app
}

func serve(files fs.FS) http.Handler { return serveFrom(files, "static/app") }

func serveFrom(files fs.FS, dir string) http.Handler {
	isFile := func(name string) bool {
		info, err := fs.Stat(files, name)
		return err == nil && !info.IsDir()
	}
	page := path.Join(dir, "index.html")
	if !isFile(page) {
		page = "static/missing.html"
	}
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, caching := path.Join(dir, path.Clean("/"+r.URL.Path)), "no-cache"
		asset := strings.HasPrefix(name, path.Join(dir, "assets")+"/")
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			name = ""
		case isFile(name) && asset:
			caching = "public, max-age=31536000, immutable" // its name holds a hash of its content
		case isFile(name):
		case r.URL.Path == "/" || !asset && strings.Contains(r.Header.Get("Accept"), "text/html"):
			name = page
		default:
			name = ""
		}
		if name == "" {
			http.Error(w, "no such address; the APIs are at /api/v1, /engine-rest and /v2", http.StatusNotFound)
			return
		}
		w.Header().Set("Cache-Control", caching)
		w.Header().Set("Content-Security-Policy", appPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		http.ServeFileFS(w, r, files, name)
	}))
}
