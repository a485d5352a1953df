// Package studio serves the pages in which people watch and approve runs. They are
// embedded, and use nothing but the HTTP API.
package studio

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

//go:embed pages
var embedded embed.FS

// policy lets a page load only our own files and talk only to us. With no trusted
// type allowed, the browser also refuses every way of turning a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Pages returns the handler of Studio's pages and of its sign-in.
func Pages(signIns *SignIns) http.Handler {
	pages, _ := fs.Sub(embedded, "pages") // The name is valid.
	files := http.FileServerFS(pages)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /sign-in", signIns.signIn)
	mux.HandleFunc("POST /sign-out", signIns.signOut)
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		if path.Ext(r.URL.Path) == ".js" { // Windows' registry may say otherwise, and then no module loads.
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		}
		files.ServeHTTP(w, r)
	})
	return mux
}

// Guard refuses a request that another site's page sent, or that names a host other
// than loopback or one of hosts, as a rebound DNS name does. It also sets the
// content policy.
func Guard(next http.Handler, hosts ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")

		name := (&url.URL{Host: r.Host}).Hostname()
		switch origin := r.Header.Get("Origin"); {
		case !llm.IsLoopback(name) && !slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold(host, name) }):
			http.Error(w, fmt.Sprintf("Studio does not answer to the host %q.", name), http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
			http.Error(w, fmt.Sprintf("Studio does not answer the pages of %q.", origin), http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
