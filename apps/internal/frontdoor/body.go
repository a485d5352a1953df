package frontdoor

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxBody limits one request, and maxBodies all that are in memory at once.
	maxBody   = 32 << 20
	maxBodies = 512 << 20
	// maxPooled keeps one huge request from pinning its memory.
	maxPooled = 1 << 20
)

// buffer is memory that is used again.
type buffer struct{ data []byte }

// Large buffers are pooled apart, or in time every open stream would hold one.
var smallBuffers, largeBuffers sync.Pool

const smallBuffer = 16 << 10

func newBuffer() *buffer { return bufferFor(0) }

// bufferFor returns an empty buffer, which may well have room for size bytes.
func bufferFor(size int) *buffer {
	if b, ok := poolFor(size).Get().(*buffer); ok {
		return b
	}
	return &buffer{}
}

func poolFor(size int) *sync.Pool {
	if size > smallBuffer {
		return &largeBuffers
	}
	return &smallBuffers
}

func (b *buffer) free() {
	if b.data = b.data[:0]; cap(b.data) <= maxPooled {
		poolFor(cap(b.data)).Put(b)
	}
}

// bodies reads requests within the limits on memory.
type bodies struct{ held atomic.Int64 }

var (
	errTooLarge = &fault{status: http.StatusRequestEntityTooLarge, code: "too_large", message: fmt.Sprintf("the body is over the limit of %d MiB", maxBody>>20)}
	errNoRoom   = &fault{status: http.StatusServiceUnavailable, code: "busy", message: "too many large requests are in progress", retryAfter: time.Second}
)

// read returns a buffer to be freed, even with an error. Memory is taken as the
// bytes arrive, so that announcing a large body reserves nothing.
func (bs *bodies) read(r *http.Request) (*buffer, error) {
	if r.ContentLength > maxBody {
		return nil, errTooLarge
	}
	b := bufferFor(int(r.ContentLength))
	for {
		if len(b.data) == cap(b.data) {
			b.data = append(make([]byte, 0, min(max(2*cap(b.data), 1024), maxBody+1)), b.data...)
		}
		n, err := r.Body.Read(b.data[len(b.data):cap(b.data)])
		b.data = b.data[:len(b.data)+n]
		switch held := bs.held.Add(int64(n)); {
		case len(b.data) > maxBody:
			return b, errTooLarge
		case held > maxBodies:
			return b, errNoRoom
		case errors.Is(err, io.EOF):
			return b, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return b, &fault{status: http.StatusRequestTimeout, code: "timeout", message: "the body did not arrive within " + readTimeout.String()}
		case err != nil:
			return b, &fault{status: http.StatusBadRequest, code: "bad_request", message: "the body broke off"}
		}
	}
}

func (bs *bodies) free(b *buffer) {
	if b != nil {
		bs.held.Add(-int64(len(b.data)))
		b.free()
	}
}
