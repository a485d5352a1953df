package providers

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheKeyGoesInOneHeader(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"} {
		t.Setenv(name, "dummy-key-from-the-environment")
	}
	headers := map[llm.Dialect]string{
		llm.DialectChat: "Authorization: Bearer ", llm.DialectResponses: "Authorization: Bearer ",
		llm.DialectMessages: "X-Api-Key: ", llm.DialectGemini: "X-Goog-Api-Key: ",
	}
	for _, p := range llm.Providers {
		for key, want := range map[string][]string{"dummy-key-1": {headers[p.Dialect] + "dummy-key-1"}, "": nil} {
			server := modelserver.Start(t, modelserver.Say("Hi"))
			ep := at(p.Kind, server.URL)
			ep.Key = key
			if _, err := llm.Drain(service(t, ep).Stream(t.Context(), hello())); err != nil {
				t.Fatal(err)
			}
			var got []string
			sent := server.Requests()[0]
			for name := range sent.Header {
				if line := name + ": " + sent.Header.Get(name); strings.Contains(line, "dummy") || strings.HasPrefix(line, "Authorization") {
					got = append(got, line)
				}
			}
			if !slices.Equal(got, want) || strings.Contains(sent.Path+string(sent.Body), "dummy") {
				t.Errorf("%s sent %q, want %q and no key elsewhere", p.Kind, got, want)
			}
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	var reached atomic.Int32
	other := serve(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		for _, status := range []int{301, 302, 303, 307, 308} {
			ep := at(d.Kind, serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other+r.URL.Path, status) }))
			_, listing := service(t, ep).Models(t.Context())
			for _, err := range []error{new(failure(t, ep, llm.BadRequest)), listing} {
				if err == nil || !strings.Contains(err.Error(), "redirected") || strings.Contains(err.Error(), "127.0.0.1") {
					t.Errorf("%d gave %v", status, err)
				}
			}
		}
	})
	if reached.Load() != 0 {
		t.Errorf("%d requests reached the other server", reached.Load())
	}
}

func TestErrorsNameNoKeyAndNoHost(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		echo := func(status int, format string) string {
			return serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.WriteHeader(status)
				fmt.Fprintf(w, format, "bad key "+wiretest.Endpoint(d.Kind).Key+" at "+r.Host+" via gpu7.corp.internal")
			})
		}
		untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
		untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
		untrusted.StartTLS()
		defer untrusted.Close()
		cases := []struct {
			base     string
			kind     llm.ErrorKind
			says     string
			unbilled bool
		}{
			{echo(401, `{"error":{"message":%q}}`), llm.Auth, "bad key [key] at [address] via [address]", true},
			{echo(502, `<title>%s</title>`), llm.Server, "bad key [key]", false},
			{echo(200, d.Error(`{"message":%q}`)), llm.Server, "bad key [key]", false},
			{echo(200, `%s`), llm.Malformed, "bad key [key]", false},
			{serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), llm.Truncated, "no reply came", false},
			{untrusted.URL, llm.Unreachable, "certificate", true},
			{strings.Replace(echo(200, "%s"), "http", "https", 1), llm.Unreachable, "does not speak TLS", true},
			{strings.Replace(untrusted.URL, "//", "//me:dummy-key-1234@", 1), llm.BadRequest, "password", true},
			{"127.0.0.1/v1", llm.BadRequest, "must start with", true},
			{closedServer(), llm.Unreachable, "refused", true},
		}
		for _, c := range cases {
			e := failure(t, at(d.Kind, c.base), c.kind)
			text := e.Error()
			if !strings.Contains(text, c.says) || e.Unbilled != c.unbilled ||
				strings.Contains(text, "dummy-key") || strings.Contains(text, "127.0.0.1") || strings.Contains(text, "gpu7") {
				t.Errorf("got %q, unbilled %t; want %q, unbilled %t", text, e.Unbilled, c.says, c.unbilled)
			}
		}
		ep := at(d.Kind, untrusted.URL)
		ep.Key += "\nX-Other: 1"
		if e := failure(t, ep, llm.Auth); strings.Contains(e.Error(), "dummy-key") {
			t.Errorf("a key with a line break gave %v", e)
		}
	})
}

func closedServer() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func TestFault04SilenceClosesTheConnection(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Text: "Hello", Gap: time.Hour}))
		ep := at(d.Kind, server.URL)
		ep.Idle = 50 * time.Millisecond
		failure(t, ep, llm.Timeout)
		<-server.Requests()[0].Context.Done()
	})
}

func TestLeavingTheLoopClosesTheConnection(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Text: "Hello", Gap: time.Hour}))
		for _, err := range service(t, at(d.Kind, server.URL)).Stream(t.Context(), hello()) {
			if err != nil {
				t.Fatal(err)
			}
			break
		}
		<-server.Requests()[0].Context.Done()
	})
}

func TestStreamsShareAConnectionUnlessTheServerHangsUp(t *testing.T) {
	const calls = 20
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		connections := func(server string) (n int) {
			var clients sync.Map
			model := service(t, at(d.Kind, serve(t, func(w http.ResponseWriter, r *http.Request) {
				clients.Store(r.RemoteAddr, true)
				_, _ = io.Copy(io.Discard, r.Body)
				w.Header().Set("Server", server)
				fmt.Fprint(w, d.Say("Hi"))
			})))
			for range calls {
				if _, err := llm.Drain(model.Stream(t.Context(), hello())); err != nil {
					t.Fatal(err)
				}
			}
			for range clients.Range {
				n++
			}
			return n
		}
		// A busy machine may lose a connection now and then, or use a port twice.
		if usual, llama := connections("nginx"), connections("llama.cpp"); usual > calls/2 || llama <= calls/2 {
			t.Errorf("%d calls opened %d connections, and %d to llama.cpp", calls, usual, llama)
		}
	})
}

func TestLongRequestsArriveWhole(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		server := modelserver.Start(t, modelserver.Say("Hi"))
		model := service(t, at(d.Kind, server.URL))
		for i, size := range []int{200_000, 10, 20_000} {
			prompt := strings.Repeat(fmt.Sprint("word", i), size)
			_, err := llm.Drain(model.Stream(t.Context(), llm.Request{Messages: []*llm.Message{llm.UserText(prompt)}}))
			if err != nil || server.Requests()[i].Prompt != prompt {
				t.Fatalf("a prompt of %d bytes did not arrive as it was sent: %v", len(prompt), err)
			}
		}
	})
}

func TestModels(t *testing.T) {
	for kind, pages := range map[string]map[string]string{
		"openai":     {"/v1/models": `{"object":"list","data":[{"id":"b"},{"id":"a"}]}`},
		"openrouter": {"/v1/key": `{"data":{"label":"mine"}}`, "/v1/models": `{"data":[{"id":"b"},{"id":"a"}]}`},
		"anthropic": {
			"/v1/models?limit=1000":            `{"data":[{"id":"b"}],"has_more":true,"last_id":"b"}`,
			"/v1/models?after_id=b&limit=1000": `{"data":[{"id":"a"}],"has_more":false,"last_id":"a"}`,
		},
		"gemini": {
			"/v1/models?pageSize=1000":             `{"models":[{"name":"models/b"}],"nextPageToken":"p"}`,
			"/v1/models?pageSize=1000&pageToken=p": `{"models":[{"name":"models/a"}]}`,
		},
	} {
		var served atomic.Int32
		base := serve(t, func(w http.ResponseWriter, r *http.Request) {
			served.Add(1)
			fmt.Fprint(w, pages[r.URL.String()])
		})
		names, err := service(t, at(kind, base+"/v1/")).Models(t.Context())
		if err != nil || !slices.Equal(names, []string{"a", "b"}) || int(served.Load()) != len(pages) {
			t.Errorf("%s: Models() = %q, %v after %d requests", kind, names, err, served.Load())
		}
	}
	for _, body := range []string{`{"data":[],"has_more":true,"last_id":"a"}`, `{"hello":1}`, `<html>`} {
		base := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		_, err := service(t, at("anthropic", base)).Models(t.Context())
		if e, ok := errors.AsType[*llm.Error](err); !ok || e.Kind != llm.Malformed {
			t.Errorf("%s gave %v", body, err)
		}
	}
}
