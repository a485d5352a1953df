package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
	"unicode"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/adapters/internal/netguard"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// remote is a link by Streamable HTTP, and the only way out for its requests.
type remote struct {
	sdk.StreamableClientTransport
	url       *url.URL
	token     string
	transport *http.Transport

	open  context.Context // Ends with cut.
	close context.CancelFunc
}

func (c Connector) reach(ctx context.Context, server *toolserver.HTTP) (link, error) {
	r := &remote{}
	var err error
	if r.url, err = url.Parse(server.URL); err != nil {
		return nil, errors.Unwrap(err) // The wrapper quotes the URL.
	}
	if server.AuthRef != (secret.Ref{}) {
		if r.token, err = c.credential(ctx, server.AuthRef); err != nil {
			return nil, err
		}
		if strings.ContainsFunc(r.token, unicode.IsControl) {
			return nil, fmt.Errorf("the credential %s holds a control character", server.AuthRef)
		}
	}
	r.open, r.close = context.WithCancel(context.WithoutCancel(ctx))
	// There is no proxy, because it would resolve the name out of our sight.
	r.transport = &http.Transport{
		DialContext:            c.guardedDial(r.url.Hostname(), server.AllowPrivateNetwork),
		TLSClientConfig:        c.TLS.Clone(),
		TLSHandshakeTimeout:    30 * time.Second,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
	r.StreamableClientTransport = sdk.StreamableClientTransport{
		// The SDK's errors quote this. A path or query may hold a token, so only
		// RoundTrip knows them.
		Endpoint:     r.url.Scheme + "://" + r.url.Host,
		HTTPClient:   &http.Client{Transport: r},
		MaxEventSize: maxMessage,
		// A question for the user is all that we would hear on that stream.
		DisableStandaloneSSE: c.Elicit == nil,
	}
	return r, nil
}

// guardedDial applies the address rules.
func (c Connector) guardedDial(host string, allowPrivate bool) netguard.DialFunc {
	dialer := netguard.Dialer{Resolver: c.Resolver, Dial: c.Dial, Permit: netguard.Public}
	rule := "a private or special-use address, and private networks are not allowed for this server"
	switch {
	case llm.IsLoopback(host):
		// Plain HTTP is allowed here only because it stays on this machine.
		dialer.Permit, rule = netip.Addr.IsLoopback, "which is not a loopback address"
	case allowPrivate:
		dialer.Permit = netip.Addr.IsValid
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if refused, ok := errors.AsType[*netguard.RefusedError](err); ok {
			err = fmt.Errorf("%s is at %s, %s", refused.Host, refused.Addr, rule)
		}
		return conn, err
	}
}

// RoundTrip implements http.RoundTripper.
func (r *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, release := within(req.Context(), r.open)
	req = req.Clone(ctx)
	req.URL = r.url
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	resp, err := r.transport.RoundTrip(req)
	if err == nil {
		if err = r.refusal(req, resp); err != nil {
			_ = resp.Body.Close()
		}
	}
	if err != nil {
		release()
		return nil, err
	}
	// The SDK bounds each event of a stream, and reads any other body whole.
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if kind != "text/event-stream" || resp.StatusCode/100 != 2 {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	}
	resp.Body = body{resp.Body, release}
	return resp, nil
}

// refusal is the error for a reply that the SDK must not act on.
func (r *remote) refusal(req *http.Request, resp *http.Response) error {
	switch status, posted := resp.StatusCode, req.Method == http.MethodPost; {
	case posted && req.Header.Get("Mcp-Session-Id") != "" && disownsSession(resp):
		return errSessionLost
	case posted && status == http.StatusMethodNotAllowed:
		return errors.New("it takes no POST there (405): give its Streamable HTTP URL, as the older HTTP+SSE is not supported")
	case status/100 == 3:
		return fmt.Errorf("it answered with a redirect (%d), which is never followed: give the final URL", status)
	case status == http.StatusUnauthorized && r.token == "":
		return errors.New("it needs credentials (401): give a reference to a bearer token, as OAuth is not supported")
	case status == http.StatusUnauthorized:
		return errors.New("it rejected the bearer token (401)")
	}
	return nil
}

// disownsSession goes by the status, where the SDK would take a JSON-RPC error in the
// body for the refusal of one call. The protocol asks for 404, but its own reference server gives 400.
func disownsSession(resp *http.Response) bool {
	if resp.StatusCode != http.StatusBadRequest {
		return resp.StatusCode == http.StatusNotFound
	}
	peeker := bufio.NewReader(resp.Body)
	start, _ := peeker.Peek(512) // The SDK meets any failure again.
	resp.Body = struct {
		io.Reader
		io.Closer
	}{peeker, resp.Body}
	// The codes for invalid params and an internal error are the call's own, which may have run.
	said := strings.ToLower(string(start))
	return strings.Contains(said, "session id") && !strings.Contains(said, "-32602") && !strings.Contains(said, "-32603")
}

// body frees a request's context when its response is closed.
type body struct {
	io.ReadCloser
	release func()
}

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = errTooLarge
	}
	return n, err
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (r *remote) cut() {
	r.close()
	r.transport.CloseIdleConnections()
}

func (r *remote) explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The layers above it add only their own names.
	}
	if strings.Contains(err.Error(), "SSE event exceeded") { // The SDK exports no value for it.
		err = errTooLarge
	}
	if r.token == "" {
		return err
	}
	return masked{err, []string{r.token}}
}
