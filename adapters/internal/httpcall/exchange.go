package httpcall

import (
	"context"
	"errors"
	"io"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// exchange is one request and its reply. It times the silences, and knows how
// far the request got. As a reader it is the reply's body.
type exchange struct {
	caller context.Context
	cancel context.CancelFunc
	body   io.ReadCloser
	public bool // Only public addresses may be dialled.
	last   bool // The connection is not to be used again.

	firstByte, idle time.Duration
	timer           *time.Timer
	timedOut        atomic.Bool
	started, ended  bool // Of the reply's body.

	connected atomic.Bool // Until then, nothing can have been written.
	rejection *llm.Error
}

type exchangeKey struct{}

func (x *exchange) start(ctx context.Context, sent *payload) context.Context {
	x.caller = ctx
	ctx, x.cancel = context.WithCancel(ctx)
	x.timer = time.AfterFunc(x.firstByte, func() {
		x.timedOut.Store(true)
		x.cancel()
	})
	return httptrace.WithClientTrace(context.WithValue(ctx, exchangeKey{}, x), &httptrace.ClientTrace{
		GetConn: func(string) { x.connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) {
			x.connected.Store(true)
			sent.hold()
		},
		WroteRequest: func(httptrace.WroteRequestInfo) { sent.release() },
	})
}

// Read runs the timer only while it waits, so a slow caller is not taken for a
// silent server. Headers do not count as the first byte: servers send them at
// once, and then work on the prompt.
func (x *exchange) Read(p []byte) (int, error) {
	if x.started {
		x.timer.Reset(x.idle)
	}
	n, err := x.body.Read(p)
	if n > 0 {
		x.started = true
		x.timer.Stop()
	}
	if x.ended = err != nil; x.ended && !errors.Is(err, io.EOF) {
		return n, x.failure(err)
	}
	return n, err
}

// drain reads what follows a stream's end marker, since a connection is used
// again only after the end of the body.
func (x *exchange) drain() {
	if !x.ended {
		x.timer.Reset(100 * time.Millisecond)
		_, _ = io.CopyN(io.Discard, x.body, 4<<10)
	}
}

func (x *exchange) close() {
	x.timer.Stop()
	if x.body != nil {
		_ = x.body.Close()
	}
	x.cancel()
}

func (x *exchange) failure(err error) *llm.Error {
	var e *llm.Error
	connected := x.connected.Load()
	switch {
	case x.rejection != nil && x.caller.Err() == nil:
		return x.rejection
	case x.caller.Err() != nil:
		err = x.caller.Err()
		e = wire.Errorf(llm.Cancelled, "%v", err)
	case x.timedOut.Load():
		err = nil // It is our own cancellation, which must not pass for the caller's.
		e = x.timeout(connected)
	case !connected:
		e = wire.Errorf(llm.Unreachable, "%s", describe(err))
	case x.body == nil:
		e = wire.Errorf(llm.Truncated, "no reply came: %s", describe(err))
	default:
		e = wire.Errorf(llm.Truncated, "the reply broke off: %s", describe(err))
	}
	e.Err, e.Unbilled = err, !connected || x.rejection != nil && x.rejection.Unbilled
	return e
}

func (x *exchange) timeout(connected bool) *llm.Error {
	switch {
	case !connected:
		return wire.Errorf(llm.Unreachable, "no connection was made within %v", x.firstByte)
	case x.started:
		return wire.Errorf(llm.Timeout, "the reply fell silent for %v", x.idle)
	}
	return wire.Errorf(llm.Timeout, "the reply did not start within %v", x.firstByte)
}
