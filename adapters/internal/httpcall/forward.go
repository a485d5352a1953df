package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Forwarder posts bodies that are already in an endpoint's dialect. It is safe for concurrent use.
type Forwarder struct {
	client *Client
	base   *url.URL
	// path is the base URL's, escaped and ending in a slash.
	path   string
	header map[string]string
	// direct is nil for HTTPS, which takes the shared transport.
	direct *direct
}

type headerKey struct{}

// NewForwarder returns a forwarder whose every request has the given headers.
func NewForwarder(ep llm.Endpoint, header map[string]string) *Forwarder {
	f := &Forwarder{header: header}
	f.client = New(ep, nil, func(base *url.URL) Send {
		f.base, f.path = base, base.EscapedPath()
		return func(ctx context.Context, method, ref string, body []byte) (*http.Response, error) {
			all, _ := ctx.Value(headerKey{}).(map[string]string)
			return WithHeader(all)(base)(ctx, method, ref, body)
		}
	})
	if f.base != nil && f.base.Scheme == "http" && f.client.query == "" {
		f.direct = &direct{
			address:   net.JoinHostPort(f.base.Hostname(), cmp.Or(f.base.Port(), "80")),
			firstByte: cmp.Or(ep.FirstByte, 10*time.Minute), idle: cmp.Or(ep.Idle, 5*time.Minute),
		}
	}
	return f
}

// Post sends body to a path under the base URL, with further headers, and returns
// the body of a successful reply. It keeps no hold on body. Every error, the
// reader's too, is an [*llm.Error] whose message has yet to be scrubbed.
func (f *Forwarder) Post(ctx context.Context, path string, more map[string]string, body []byte) (io.ReadCloser, error) {
	header := f.header
	if len(more) > 0 {
		header = maps.Clone(header)
		maps.Copy(header, more)
	}
	if f.direct != nil {
		return f.direct.post(ctx, f.head(path, header, len(body)), body)
	}
	sent := newPayload()
	defer sent.release()
	sent.data = append(sent.data[:0], body...)
	x, err := f.client.open(context.WithValue(ctx, headerKey{}, header), http.MethodPost, path, sent, false)
	if err != nil {
		return nil, err
	}
	return closer{x}, nil
}

func (f *Forwarder) head(path string, header map[string]string, length int) []byte {
	b := bytes.NewBuffer(make([]byte, 0, 256))
	write := func(pieces ...string) {
		for _, piece := range pieces {
			b.WriteString(piece)
		}
	}
	write("POST ", f.path, path, " HTTP/1.1\r\nHost: ", f.base.Host, "\r\nContent-Type: application/json\r\nContent-Length: ", strconv.Itoa(length), "\r\n")
	for name, value := range header {
		if value != "" && !strings.ContainsAny(value, "\r\n") {
			write(name, ": ", value, "\r\n")
		}
	}
	write("\r\n")
	return b.Bytes()
}

type closer struct{ *exchange }

func (c closer) Close() error {
	c.drain()
	c.close()
	return nil
}
