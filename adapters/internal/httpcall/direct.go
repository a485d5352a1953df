package httpcall

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
)

// keepIdle is shorter than any server's keep-alive, so an idle connection needs
// no goroutine to watch for its end. Without TLS a new one is cheap.
const keepIdle = time.Second

// direct speaks plain HTTP/1.1 to one server on the caller's goroutine. The
// standard transport hands each request between three, which is a third of the
// cost of passing on a small one.
type direct struct {
	address         string
	firstByte, idle time.Duration

	mu      sync.Mutex
	spare   []*directConn // Oldest first.
	reaping bool
}

type directConn struct {
	net.Conn
	limited io.LimitedReader
	in      *bufio.Reader
	since   time.Time
}

func (d *direct) take(ctx context.Context) (*directConn, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	d.mu.Lock()
	if last := len(d.spare) - 1; last >= 0 && time.Since(d.spare[last].since) < keepIdle {
		c := d.spare[last]
		d.spare = d.spare[:last]
		d.mu.Unlock()
		return c, nil
	}
	d.mu.Unlock()
	conn, err := (&net.Dialer{Timeout: min(10*time.Second, d.firstByte)}).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}
	c := &directConn{Conn: conn, limited: io.LimitedReader{R: conn}}
	c.in = bufio.NewReader(&c.limited)
	return c, nil
}

func (d *direct) put(c *directConn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c.since = time.Now()
	d.spare = append(d.spare, c)
	d.reapLater()
}

func (d *direct) reapLater() {
	if d.reaping || len(d.spare) == 0 {
		return
	}
	d.reaping = true
	time.AfterFunc(keepIdle, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.reaping = false
		d.closeOlder(keepIdle)
		d.reapLater()
	})
}

func (d *direct) closeOlder(age time.Duration) {
	d.spare = slices.DeleteFunc(d.spare, func(c *directConn) bool {
		old := time.Since(c.since) >= age
		if old {
			_ = c.Close()
		}
		return old
	})
}

// post sends a request once, and has done with head and body when it returns.
func (d *direct) post(ctx context.Context, head, body []byte) (io.ReadCloser, error) {
	x := &directExchange{direct: d, ctx: ctx}
	var err error
	if x.conn, err = d.take(ctx); err != nil {
		return nil, x.failure(err)
	}
	x.unwatch = context.AfterFunc(ctx, func() { _ = x.conn.Close() })
	_ = x.conn.SetDeadline(time.Now().Add(d.firstByte))
	// A server that refuses a request before its end breaks the write, and has still said why.
	_, writeErr := (&net.Buffers{head, body}).WriteTo(x.conn.Conn)
	resp, err := x.conn.readHeader() //nolint:bodyclose // Closing it would read it to its end.
	if err != nil {
		defer x.Close()
		// The others are likely to be broken too.
		d.mu.Lock()
		defer d.mu.Unlock()
		d.closeOlder(0)
		return nil, x.failure(err)
	}
	// See Client.mayHangUp.
	hangsUp := resp.ContentLength < 0 && resp.Header.Get("Server") == "llama.cpp"
	x.body, x.reusable = resp.Body, writeErr == nil && !resp.Close && !hangsUp
	if resp.StatusCode/100 == 2 {
		return x, nil
	}
	defer x.Close()
	_ = x.conn.SetReadDeadline(time.Now().Add(min(d.idle, 5*time.Second)))
	explanation, _ := io.ReadAll(io.LimitReader(resp.Body, wire.MaxErrorBytes))
	return nil, wire.Rejection(resp.StatusCode, resp.Header, explanation)
}

func (c *directConn) readHeader() (*http.Response, error) {
	c.limited.N = 1 << 20
	for {
		if resp, err := http.ReadResponse(c.in, nil); err != nil || resp.StatusCode >= 200 {
			c.limited.N = math.MaxInt64
			return resp, err
		}
	}
}

// directExchange is one request on a direct connection. As a reader it is the reply's body.
type directExchange struct {
	direct  *direct
	ctx     context.Context
	conn    *directConn
	unwatch func() bool

	body                     io.Reader
	started, ended, reusable bool
}

func (x *directExchange) Read(p []byte) (int, error) {
	if x.started {
		_ = x.conn.SetReadDeadline(time.Now().Add(x.direct.idle))
	}
	n, err := x.body.Read(p)
	x.started, x.ended = x.started || n > 0, errors.Is(err, io.EOF)
	if err != nil && !x.ended {
		x.reusable = false
		return n, x.failure(err)
	}
	return n, err
}

func (x *directExchange) Close() error {
	if x.reusable && !x.ended { // As in exchange.drain.
		_ = x.conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		_, err := io.CopyN(io.Discard, x.body, 4<<10)
		x.ended = errors.Is(err, io.EOF)
	}
	if x.unwatch() && x.reusable && x.ended && x.conn.in.Buffered() == 0 {
		x.direct.put(x.conn)
		return nil
	}
	return x.conn.Close()
}

// failure classifies err as the standard transport's failures are.
func (x *directExchange) failure(err error) error {
	like := &exchange{caller: x.ctx, firstByte: x.direct.firstByte, idle: x.direct.idle, started: x.started}
	like.connected.Store(x.conn != nil)
	like.timedOut.Store(x.conn != nil && errors.Is(err, os.ErrDeadlineExceeded))
	if x.body != nil {
		like.body = http.NoBody
	}
	return like.failure(err)
}
