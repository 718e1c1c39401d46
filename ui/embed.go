// Package ui holds the files of the web app for the server to embed. It is no
// part of the library's API.
package ui

import "embed"

// Files has the bundle under static/app, if "npm run build" ran before the Go
// build, and always static/missing.html.
//
//go:embed all:static
var Files embed.FS
