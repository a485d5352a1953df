// Package httpcall carries a codec's requests over HTTP, alike for every
// dialect: connections, timeouts, limits, and failures as [*llm.Error].
package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// MaxRequestBytes limits the body of a request.
const MaxRequestBytes = 256 << 20

// Send makes one request with [Doer], under ctx. The reference is relative to
// the base URL, and a nil body sends none.
type Send func(ctx context.Context, method, ref string, body []byte) (*http.Response, error)

// Client calls one endpoint. It is safe for concurrent use.
type Client struct {
	endpoint llm.Endpoint
	codec    wire.Codec
	send     Send
	query    string     // The base URL's query, which every request keeps.
	invalid  *llm.Error // Why no request can be sent.

	// llama.cpp's server hangs up after a stream, though it has promised not to,
	// and the next request on that connection is lost. So a stream over plain
	// HTTP is its connection's last, until a reply shows another server.
	mayHangUp atomic.Bool
}

// New returns a client. It calls connect with the base URL, whose path then ends
// in a slash. If the endpoint is invalid, every call fails with the reason.
func New(ep llm.Endpoint, codec wire.Codec, connect func(base *url.URL) Send) *Client {
	c := &Client{endpoint: ep, codec: codec}
	base, err := url.Parse(ep.BaseURL)
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "":
		c.invalid = wire.Unsendable("the base URL must start with http:// or https:// and a host")
	case base.User != nil:
		c.invalid = wire.Unsendable("the base URL must not hold a user or password: give a key instead")
	case strings.ContainsFunc(ep.Key, unicode.IsControl):
		c.invalid = &llm.Error{Kind: llm.Auth, Message: "the key holds a line break or another control character", Unbilled: true}
	default:
		c.query, base.RawQuery = base.RawQuery, ""
		base.Path = cmp.Or(base.Path, "/")
		c.mayHangUp.Store(base.Scheme == "http")
		c.send = connect(base.JoinPath("/"))
	}
	return c
}

// WithHeader connects with the standard library alone. Empty values are not sent.
func WithHeader(header map[string]string) func(base *url.URL) Send {
	return func(base *url.URL) Send {
		prefix := base.String()
		return func(ctx context.Context, method, ref string, body []byte) (*http.Response, error) {
			req, err := http.NewRequestWithContext(ctx, method, prefix+ref, bytes.NewReader(body))
			if err != nil {
				return nil, err
			}
			if body != nil {
				req.Header.Set("Content-Type", "application/json")
			}
			for name, value := range header {
				if value != "" {
					req.Header.Set(name, value)
				}
			}
			return Doer{}.Do(req)
		}
	}
}

// Stream implements [llm.Model].
func (c *Client) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return func(yield func(llm.Event, error) bool) {
		x, err := c.post(ctx, req)
		if err != nil {
			yield(llm.Event{}, c.scrub(err))
			return
		}
		defer x.close()
		for ev, err := range wire.Decode(x, c.codec.NewDecoder()) {
			switch {
			case err != nil:
				err = c.scrub(err)
			case ev.Response != nil:
				x.drain()
			case req.NoStream:
				continue
			}
			if !yield(ev, err) {
				return
			}
		}
	}
}

func (c *Client) post(ctx context.Context, req llm.Request) (*exchange, error) {
	body := newPayload()
	defer body.release()
	var err error
	if body.data, err = c.codec.Append(body.data[:0], req); err != nil {
		return nil, err
	}
	if len(body.data) > MaxRequestBytes {
		return nil, wire.Unsendable("the request is over the limit of %d MiB", MaxRequestBytes>>20)
	}
	return c.open(ctx, http.MethodPost, c.codec.Path(!req.NoStream), body, !req.NoStream && c.mayHangUp.Load())
}

// open sends a request. If last is set, no other follows it on its connection.
func (c *Client) open(ctx context.Context, method, ref string, body *payload, last bool) (*exchange, error) {
	if c.invalid != nil {
		return nil, new(*c.invalid)
	}
	if c.query != "" && strings.Contains(ref, "?") {
		ref += "&" + c.query
	} else if c.query != "" {
		ref += "?" + c.query
	}
	x := &exchange{firstByte: cmp.Or(c.endpoint.FirstByte, 10*time.Minute), idle: cmp.Or(c.endpoint.Idle, 5*time.Minute), last: last, public: c.endpoint.PublicOnly}
	resp, err := c.send(x.start(ctx, body), method, ref, body.bytes()) //nolint:bodyclose // The exchange closes it.
	if err != nil {
		defer x.close()
		return nil, x.failure(err)
	}
	if last && resp.Header.Get("Server") != "llama.cpp" {
		c.mayHangUp.Store(false)
	}
	x.body = resp.Body
	return x, nil
}

func (c *Client) scrub(err error) error {
	if e, ok := errors.AsType[*llm.Error](err); ok {
		e.Message = wire.Scrub(e.Message, c.endpoint)
	}
	return err
}
