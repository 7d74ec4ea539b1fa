// Package web is the dashboard: plain modules that use the REST API, with no
// build step. They set text and never HTML, and Policy holds the browser to that.
package web

import (
	"embed"
	"net/http"
	"path"
)

// Policy is the Content-Security-Policy of every answer. Nothing comes from
// another host, and no string can become markup or a script.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// framePolicy replaces Policy for the empty page in which the dashboard shows a crawled one.
// It runs no script and loads nothing, not even from this server. Its origin is the
// dashboard's only so that the dashboard can fill it and see the clicks in it.
const framePolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; " +
	"frame-ancestors 'self'; sandbox allow-same-origin"

//go:embed static
var static embed.FS

// mediaTypes does not depend on the system's table, which may be wrong.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// Serve answers with one of the dashboard's files, and reports whether there is one.
func Serve(w http.ResponseWriter, status int, name string) bool {
	content, err := static.ReadFile("static/" + name)
	if err != nil {
		return false
	}
	if name == "frame.html" {
		w.Header().Set("Content-Security-Policy", framePolicy)
	}
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	w.WriteHeader(status)
	_, _ = w.Write(content) // the browser has gone
	return true
}
