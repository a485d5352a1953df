package httpcall

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// payload is the body of a request, or nil for none. Its buffer is used again,
// which saves allocating the whole conversation on every turn.
type payload struct {
	data []byte
	// holders counts the sender and each connection that is writing it: a server
	// may answer while the transport is still at work.
	holders atomic.Int32
}

// maxPooled keeps one huge request from pinning its memory.
const maxPooled = 8 << 20

var buffers sync.Pool

func newPayload() *payload {
	p := &payload{}
	if data, ok := buffers.Get().(*[]byte); ok {
		p.data = *data
	}
	p.hold()
	return p
}

func (p *payload) bytes() []byte {
	if p == nil {
		return nil
	}
	return p.data
}

func (p *payload) hold() {
	if p != nil {
		p.holders.Add(1)
	}
}

func (p *payload) release() {
	if p != nil && p.holders.Add(-1) == 0 && cap(p.data) <= maxPooled {
		buffers.Put(&p.data)
	}
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return wholeWriter{conn}, nil
}

// wholeWriter sends a large body in one write. Over plain HTTP the transport
// would copy it through a new buffer, with a system call for each 32 KiB.
type wholeWriter struct{ net.Conn }

func (c wholeWriter) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if body, ok := limited.R.(io.WriterTo); ok { // It comes wrapped, and the limit is its own length.
			n, err := body.WriteTo(c.Conn)
			limited.N -= n
			return n, err
		}
	}
	return io.Copy(c.Conn, r)
}
