package mcp

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// discoverWait bounds the wait for an answer to server/discover, which opens
// the newest protocol. An older server may never answer a method it does not know.
const discoverWait = 5 * time.Second

// link carries one session's messages.
type link interface {
	sdk.Transport
	// cut breaks the link, and returns once nothing of it is left.
	cut()
	// explain returns a failure of the session as a user should read it.
	explain(error) error
}

// session is one handshake with a server, and what follows from it.
type session struct {
	client *sdk.ClientSession
	link   link
	// alive ends when the session can serve no more requests.
	alive context.Context
	fail  context.CancelCauseFunc
	end   func()
}

func (c Connector) dial(ctx context.Context, server toolserver.Server) (*session, error) {
	ctx, release := c.limit(ctx)
	defer release()
	s := &session{}
	var err error
	if server.Stdio != nil {
		s.link, err = c.spawn(ctx, server.Stdio)
	} else {
		s.link, err = c.reach(ctx, server.HTTP)
	}
	if err != nil {
		return nil, err
	}
	if s.client, err = shakeHands(ctx, c.client(server.Name), s.link); err != nil {
		s.link.cut()
		return nil, s.link.explain(err)
	}
	s.alive, s.fail = context.WithCancelCause(context.Background())
	s.end = sync.OnceFunc(func() {
		s.fail(errClosed) // The SDK waits for the requests in flight.
		_ = s.client.Close()
		s.link.cut()
	})
	go func() {
		s.fail(s.client.Wait())
		s.end()
	}()
	return s, nil
}

// shakeHands returns when ctx ends, even if the SDK is still retrying.
func shakeHands(ctx context.Context, client *sdk.Client, l link) (*sdk.ClientSession, error) {
	type outcome struct {
		session *sdk.ClientSession
		err     error
	}
	done := make(chan outcome)
	go func() {
		session, err := client.Connect(ctx, l, nil)
		select {
		case done <- outcome{session, err}:
		case <-ctx.Done():
			if err == nil {
				_ = session.Close()
			}
		}
	}()
	select {
	case o := <-done:
		if o.err == nil || ctx.Err() == nil {
			return o.session, o.err
		}
	case <-ctx.Done():
	}
	return nil, context.Cause(ctx)
}

// client returns a client that offers a server nothing: no roots, no model.
func (c Connector) client(server string) *sdk.Client {
	options := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}
	if c.Elicit != nil {
		options.ElicitationHandler = c.elicitor(server)
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "llm-kit", Version: version()}, options)
	client.AddSendingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method == "server/discover" {
				var release func()
				ctx, release = context.WithTimeout(ctx, discoverWait)
				defer release()
			}
			return next(ctx, method, req)
		}
	})
	return client
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range info.Deps {
			if strings.HasSuffix(m.Path, "/llm-kit/adapters/mcp") {
				return m.Version
			}
		}
	}
	return "(devel)"
}

// ask makes one request. A failure other than a refusal or the end of ctx
// leaves the session in doubt, and so ends it.
func ask[P, R any](ctx context.Context, s *session, request func(context.Context, P) (R, error), params P) (R, error) {
	bounded, release := within(ctx, s.alive)
	defer release()
	result, err := request(bounded, params)
	if err == nil {
		return result, nil
	}
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	if bounded.Err() != nil {
		// The caller did not cancel, and must not take this for a cancellation.
		err = fmt.Errorf("the session ended: %s", context.Cause(bounded).Error())
	}
	if _, refused := errors.AsType[*jsonrpc.Error](err); !refused || errors.Is(err, errSessionLost) {
		s.fail(err)
		s.end()
	}
	return result, s.link.explain(err)
}

// masked is an error whose text holds none of the credentials. A server may
// well quote the one that it rejects.
type masked struct {
	error
	credentials []string
}

func (m masked) Error() string {
	text := m.error.Error()
	for _, value := range m.credentials {
		text = strings.ReplaceAll(text, value, "[redacted]")
	}
	return text
}

func (m masked) Unwrap() error { return m.error }
