// Package modelserver is a scripted model server for tests and benchmarks. It
// speaks OpenAI chat completions, OpenAI Responses, Anthropic messages and
// Gemini, streamed or not, and answers each request with what a Go function says.
//
// It shares no code with the product's codecs, so that a mistake in one shows
// up as a disagreement with the other.
package modelserver

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Handler answers model requests from a script. It routes by the end of the
// path, so a base URL may have any prefix. Set its fields before it serves.
type Handler struct {
	Script Script // Required.
	// Models is what GET /v1/models lists. Nil means one model, "scripted".
	Models []string
	// NoLog keeps no requests, so that a benchmark's memory stays flat.
	NoLog bool

	count atomic.Int64
	mu    sync.Mutex
	log   []Request
}

// Count returns how many model requests have arrived, logged or not.
func (h *Handler) Count() int { return int(h.count.Load()) }

// Requests returns the model requests that have arrived.
func (h *Handler) Requests() []Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.log)
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dialect := dialectOf(r.URL.Path)
	switch {
	case r.Method == http.MethodPost && dialect != "":
		h.serveModel(w, r, dialect)
	case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/models"):
		h.listModels(w)
	case r.Header.Get("Upgrade") != "":
		// Codex tries a WebSocket first, and falls back at once only on this status.
		w.WriteHeader(http.StatusUpgradeRequired)
	default:
		writeError(w, dialect, Reply{Status: http.StatusNotFound})
	}
}

func (h *Handler) serveModel(w http.ResponseWriter, r *http.Request, dialect Dialect) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The client has left.
	}
	req, err := parse(r, dialect, body)
	if err != nil {
		writeError(w, dialect, Reply{Status: http.StatusBadRequest, Text: err.Error()})
		return
	}
	req.Number = int(h.count.Add(1))
	if !h.NoLog {
		h.mu.Lock()
		h.log = append(h.log, req)
		h.mu.Unlock()
	}

	reply := h.Script(req)
	pause(req.Context, reply.Delay)
	if reply.Hang {
		<-req.Context.Done()
		abort()
	}
	for name, values := range reply.Header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	if reply.Status != 0 {
		writeError(w, dialect, reply)
		return
	}
	newAnswer(req, reply).write(w)
}

func (h *Handler) listModels(w http.ResponseWriter) {
	names := h.Models
	if names == nil {
		names = []string{"scripted"}
	}
	data := []object{}
	for _, name := range names {
		data = append(data, object{"id": name, "object": "model", "type": "model", "created": created, "owned_by": "modelserver"})
	}
	writeJSON(w, http.StatusOK, object{"object": "list", "data": data, "has_more": false})
}

// errorTypes are Anthropic's names, which OpenAI's clients accept as well.
var errorTypes = map[int]string{
	400: "invalid_request_error",
	401: "authentication_error",
	402: "billing_error",
	403: "permission_error",
	404: "not_found_error",
	429: "rate_limit_error",
	529: "overloaded_error",
}

func writeError(w http.ResponseWriter, dialect Dialect, reply Reply) {
	if reply.Body != "" {
		w.Header().Set("Content-Type", cmp.Or(w.Header().Get("Content-Type"), "application/json"))
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Body)
		return
	}
	body := object{"error": object{
		"type":    cmp.Or(errorTypes[reply.Status], "api_error"),
		"message": cmp.Or(reply.Text, "scripted failure"),
	}}
	if dialect == Messages {
		body["type"] = "error"
	}
	writeJSON(w, reply.Status, body)
}

// pause waits for d, and gives the request up if the client leaves first.
func pause(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
		abort()
	}
}

// abort drops the connection without ending the reply.
func abort() { panic(http.ErrAbortHandler) }

// Server is a [Handler] that listens on loopback.
type Server struct {
	*Handler
	// URL is the server's root, such as http://127.0.0.1:4000. OpenAI clients
	// want URL + "/v1" as their base.
	URL string

	http *httptest.Server
}

// Start serves script on a free loopback port until the test ends.
func Start(t interface{ Cleanup(func()) }, script Script) *Server {
	s := Listen(&Handler{Script: script})
	t.Cleanup(s.Close)
	return s
}

// Listen serves h on a free loopback port until Close.
func Listen(h *Handler) *Server {
	s := httptest.NewServer(h)
	return &Server{Handler: h, URL: s.URL, http: s}
}

// Close stops the server, and drops the requests that are still open.
func (s *Server) Close() {
	_ = s.http.Config.Close()
	s.http.Close()
}
