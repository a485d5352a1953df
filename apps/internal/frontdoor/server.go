package frontdoor

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

// The limits on a connection.
const (
	headerTimeout = 10 * time.Second
	readTimeout   = 2 * time.Minute
	idleTimeout   = 2 * time.Minute
	maxHeader     = 64 << 10
)

// Server is an HTTP server with the limits that a [Door] counts on.
type Server struct {
	http.Server
	handlers sync.RWMutex
}

// NewServer returns a server for handler. Set its TLSConfig to serve HTTPS.
func NewServer(handler http.Handler) *Server {
	s := &Server{Server: http.Server{
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeader,
		Protocols: new(http.Protocols),
	}}
	s.Protocols.SetHTTP1(true)
	s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.handlers.TryRLock() {
			panic(http.ErrAbortHandler) // The server has stopped, and nothing would record this request.
		}
		defer s.handlers.RUnlock()
		handler.ServeHTTP(w, r)
	})
	return s
}

// Run serves until drain ends. It then takes no new request, and lets those in flight
// finish until abort ends. When it returns, no handler is running.
func (s *Server) Run(drain, abort context.Context, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() {
		if s.TLSConfig != nil {
			failed <- s.ServeTLS(listener, "", "")
		} else {
			failed <- s.Serve(listener)
		}
	}()
	var err error
	select {
	case err = <-failed:
	case <-drain.Done():
	}
	if s.Shutdown(abort) != nil {
		err = errors.Join(err, s.Close())
	}
	s.handlers.Lock()
	return err
}

// quiet keeps a server from writing to stderr, which belongs to the command.
func (s *Server) quiet() *Server {
	s.ErrorLog = log.New(io.Discard, "", 0)
	return s
}
