package httpcall_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// overPipe returns a client with default limits whose server is serve. It speaks
// HTTP over a pipe, since a socket would keep virtual time from passing.
func overPipe(d wiretest.Dialect, serve func(write func(string))) *httpcall.Client {
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			if req, err := http.ReadRequest(bufio.NewReader(server)); err == nil {
				_, _ = io.Copy(io.Discard, req.Body)
			}
			write := func(s string) { _, _ = io.WriteString(server, s) }
			write("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
			serve(write)
		}()
		return client, nil
	}}
	ep := wiretest.Endpoint(d.Kind)
	ep.BaseURL = "http://127.0.0.1"
	return httpcall.New(ep, wiretest.Codec(ep), func(base *url.URL) httpcall.Send {
		return func(ctx context.Context, method, _ string, body []byte) (*http.Response, error) {
			req, err := http.NewRequestWithContext(ctx, method, base.String(), bytes.NewReader(body))
			if err != nil {
				return nil, err
			}
			return transport.RoundTrip(req)
		}
	})
}

func inVirtualTime(t *testing.T, test func(*testing.T, wiretest.Dialect, llm.Request)) {
	t.Helper()
	for _, d := range wiretest.All() {
		t.Run(d.Kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, d, llm.Request{Messages: []*llm.Message{llm.UserText("hi")}}) })
		})
	}
}

func TestFault04ASteadyStreamHasNoDeadline(t *testing.T) {
	const tokens = 20 * 60
	inVirtualTime(t, func(t *testing.T, d wiretest.Dialect, req llm.Request) {
		client := overPipe(d, func(write func(string)) {
			time.Sleep(9 * time.Minute) // Longer than a gap may be.
			for range tokens {
				write(d.Text("x"))
				time.Sleep(time.Second)
			}
			write(d.Done())
		})
		resp, err := llm.Drain(client.Stream(t.Context(), req))
		if err != nil || len(resp.Message.Text()) != tokens {
			t.Fatalf("Drain() = %v, %v", resp, err)
		}
	})
}

func TestFault04SilenceTimesOut(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, d wiretest.Dialect, req llm.Request) {
		for limit, sent := range map[time.Duration]string{10 * time.Minute: "", 5 * time.Minute: d.Text("a") + d.Text("b")} {
			client := overPipe(d, func(write func(string)) {
				write(sent)
				<-t.Context().Done()
			})
			start := time.Now()
			_, err := llm.Drain(client.Stream(t.Context(), req))
			e, _ := errors.AsType[*llm.Error](err)
			if e == nil || e.Kind != llm.Timeout || e.Unbilled || time.Since(start) != limit || !strings.Contains(e.Message, limit.String()) {
				t.Errorf("after %v: %+v, want a timeout after %v", time.Since(start), e, limit)
			}
			if errors.Is(err, context.Canceled) {
				t.Error("the timeout passes for the caller's cancellation")
			}
		}
	})
}

func TestFault04ASlowCallerIsNoSilence(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, d wiretest.Dialect, req llm.Request) {
		client := overPipe(d, func(write func(string)) {
			write(d.Text("a"))
			write(d.Text("b") + d.Done())
		})
		for _, err := range client.Stream(t.Context(), req) {
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Hour)
		}
	})
}
