package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// network stands in for DNS and the dialer. Whatever address it is given, it
// connects only to a test server on loopback.
type network struct {
	mu      sync.Mutex
	answers []string // One for each lookup; the last repeats.
	dialled []string
	target  *httptest.Server
}

func (n *network) LookupNetIP(context.Context, string, string) (addrs []netip.Addr, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for s := range strings.FieldsSeq(n.answers[0]) {
		addrs = append(addrs, netip.MustParseAddr(s))
	}
	if len(n.answers) > 1 {
		n.answers = n.answers[1:]
	}
	return addrs, nil
}

func (n *network) dial(ctx context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Contains(n.dialled, address) {
		n.dialled = append(n.dialled, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", n.target.Listener.Addr().String())
}

// newNetwork serves h over TLS, with a certificate for example.com.
func newNetwork(t *testing.T, h http.Handler, answers ...string) (*network, mcp.Connector) {
	n := &network{answers: answers, target: httptest.NewTLSServer(h)}
	t.Cleanup(n.target.Close)
	return n, mcp.Connector{Resolver: n, Dial: n.dial, TLS: n.target.Client().Transport.(*http.Transport).TLSClientConfig}
}

func anyHost() http.Handler {
	return handler(newServer(), &sdk.StreamableHTTPOptions{DisableLocalhostProtection: true})
}

func at(address string, allowPrivate bool) toolserver.Server {
	u, _ := url.Parse(address)
	return toolserver.Server{Name: "remote", AllowedTools: allTools, HTTP: &toolserver.HTTP{
		URL: address, AllowedHosts: []string{u.Hostname()}, AllowPrivateNetwork: allowPrivate,
	}}
}

func TestAddressRules(t *testing.T) {
	const private = "a private or special-use address"
	for _, c := range []struct {
		url, answer   string
		allowPrivate  bool
		dials, refuse string
	}{
		{url: "https://example.com/", answer: "1.2.3.4", dials: "1.2.3.4:443"},
		{url: "https://example.com:8443/", answer: "10.0.0.1", allowPrivate: true, dials: "10.0.0.1:8443"},
		{url: "https://127.0.0.1/", dials: "127.0.0.1:443"},
		{url: "https://example.com/", answer: "10.0.0.1", refuse: "example.com is at 10.0.0.1, " + private},
		{url: "https://example.com/", answer: "127.0.0.1", refuse: private},
		{url: "https://example.com/", answer: "169.254.1.1", refuse: private},
		{url: "https://example.com/", answer: "::ffff:192.168.0.1", refuse: private},
		{url: "https://example.com/", answer: "1.2.3.4 fd00::1", refuse: private},
		{url: "https://example.com/", answer: "", refuse: "has no address"},
		{url: "https://10.0.0.1/", refuse: private},
		{url: "https://[fe80::1]/", refuse: private},
		{url: "http://example.com/", answer: "127.0.0.1", allowPrivate: true, refuse: "must be HTTPS"},
		{url: "http://localhost/", answer: "1.2.3.4", allowPrivate: true, refuse: "not a loopback address"},
	} {
		t.Run(c.url+" "+c.answer, func(t *testing.T) {
			n, connector := newNetwork(t, anyHost(), c.answer)
			if c.refuse == "" {
				call(t, connect(t, connector, at(c.url, c.allowPrivate)), "echo", "{}")
			} else {
				_, err := connector.Connect(t.Context(), at(c.url, c.allowPrivate))
				wantError(t, err, c.refuse)
			}
			n.mu.Lock()
			defer n.mu.Unlock()
			if got := strings.Join(n.dialled, " "); got != c.dials {
				t.Errorf("dialled %q, want %q", got, c.dials)
			}
		})
	}
}

func TestANameThatTurnsPrivateIsRefused(t *testing.T) {
	n, connector := newNetwork(t, anyHost(), "1.2.3.4")
	n.target.Config.SetKeepAlivesEnabled(false) // Each request needs a dial.
	conn := connect(t, connector, at("https://example.com/", false))
	n.mu.Lock()
	n.answers = []string{"10.0.0.1"}
	n.mu.Unlock()
	_, err := conn.Call(t.Context(), "echo", nil)
	wantError(t, err, "example.com is at 10.0.0.1")
	n.mu.Lock()
	defer n.mu.Unlock()
	if dialled := strings.Join(n.dialled, " "); strings.Contains(dialled, "10.0.0.1") {
		t.Errorf("dialled %s", dialled)
	}
}

func TestCertificateIsChecked(t *testing.T) {
	_, connector := newNetwork(t, anyHost(), "1.2.3.4")
	_, err := connector.Connect(t.Context(), at("https://other.example/", false))
	wantError(t, err, "certificate")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	for _, status := range []int{301, 302, 307, 308} {
		server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/mcp" {
				t.Errorf("the redirect to %s was followed", r.URL.Path)
			}
			http.Redirect(w, r, "/elsewhere", status)
		}))
		_, err := mcp.Connector{}.Connect(t.Context(), server)
		wantError(t, err, fmt.Sprintf("a redirect (%d)", status))
	}
}

func TestBearerToken(t *testing.T) {
	tools := handler(newServer(), nil)
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" || r.URL.RequestURI() != "/mcp/s3cret?key=s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r)
	}))
	server.HTTP.URL += "/s3cret?key=s3cret"
	with := func(token string, err error) mcp.Connector {
		return mcp.Connector{Credential: func(context.Context, secret.Ref) (string, error) { return token, err }}
	}
	refused := func(c mcp.Connector, want string) {
		t.Helper()
		_, err := c.Connect(t.Context(), server)
		wantError(t, err, want)
		if strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the error quotes a secret: %v", err)
		}
	}

	refused(with("right", nil), "needs credentials (401)")
	server.HTTP.AuthRef = secret.Ref{Source: secret.Keychain, Name: "docs"}
	refused(with("s3cret", nil), "rejected the bearer token")
	refused(with("s3cret\nX: y", nil), "control character")
	refused(with("", errors.New("locked")), "keychain:docs: locked")
	refused(mcp.Connector{}, "store is unavailable")
	call(t, connect(t, with("right\n", nil), server), "echo", "{}")
}
