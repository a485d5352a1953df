// Package mcp reaches tool servers with the official SDK of the Model Context
// Protocol, over stdio and Streamable HTTP.
package mcp

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// maxMessage is the most that a server may send as one message.
const maxMessage = 16 << 20

// Connector is a [toolserver.Connector]. The zero value is ready to use.
type Connector struct {
	// Env holds the NAME=value entries from which a stdio server gets its
	// minimal environment. Nil means this process's.
	Env []string
	// Credential returns the value that a reference stands for, or "" if there
	// is none. Nil reads env: references from Env, and has no keychain.
	Credential func(context.Context, secret.Ref) (string, error)
	// Elicit answers a server's questions for the user. With nil, servers are
	// told not to ask any.
	Elicit func(context.Context, Question) (Answer, error)
	// Timeout limits connecting, and each listing of tools. Zero means a minute.
	Timeout time.Duration

	// Launcher runs stdio servers. Nil means [launcher.Launcher].
	Launcher process.Launcher
	// Resolver and Dial reach HTTP servers. Dial gets only addresses that passed
	// the rules. Nil means the system's.
	Resolver Resolver
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
	// TLS is for a private certificate authority or a client certificate. Nil
	// trusts the system's authorities.
	TLS *tls.Config
}

// Resolver looks up a host's addresses. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Connect implements [toolserver.Connector].
//
// If the server later dies or drops the session, the calls in flight fail and
// the next one connects anew. No call that may have run is sent again.
func (c Connector) Connect(ctx context.Context, server toolserver.Server) (toolserver.Conn, error) {
	if err := server.Check(); err != nil {
		return nil, err
	}
	if c.Env == nil {
		c.Env = os.Environ()
	}
	if c.Timeout == 0 {
		c.Timeout = time.Minute
	}
	if c.Launcher == nil {
		c.Launcher = launcher.Launcher{}
	}
	conn := newConn(c, server)
	if _, err := conn.live(ctx); err != nil {
		return nil, conn.blame(err)
	}
	return conn, nil
}

// limit applies Timeout.
func (c Connector) limit(ctx context.Context) (context.Context, func()) {
	return context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("no answer within %s", c.Timeout))
}

func (c Connector) credential(ctx context.Context, ref secret.Ref) (value string, err error) {
	switch {
	case c.Credential != nil:
		value, err = c.Credential(ctx, ref)
	case ref.Source == secret.Env:
		value = c.variable(ref.Name)
	default:
		err = secret.ErrUnavailable
	}
	if err != nil {
		return "", fmt.Errorf("the credential %s: %w", ref, err)
	}
	if value = strings.TrimSpace(value); value == "" {
		return "", fmt.Errorf("the credential %s is not set", ref)
	}
	return value, nil
}

func (c Connector) variable(name string) string {
	for _, entry := range slices.Backward(c.Env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
