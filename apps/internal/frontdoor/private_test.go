package frontdoor

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

func TestAPrivateDoorServesItsOwnModelOrElseTheOneNamed(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, `{"stop_reason":"end_turn","key":"`+r.Header.Get("X-Api-Key")+`","got":`+string(body)+`}`)
	}))
	defer upstream.Close()
	open := Private(kit.Keys{Env: kit.Env{Vars: []string{"A_KEY=real"}}, Redactor: redact.New()})
	for own, want := range map[string]string{"": "named", "own": "own"} {
		e, _ := route.NewEntry("e", "anthropic", own)
		e.BaseURL, e.KeyEnv = upstream.URL, "A_KEY"
		door, shut, err := open(t.Context(), route.Visit{Router: route.New(route.Config{}), Entry: e, Tab: &route.Tab{}})
		if err != nil {
			t.Fatal(err)
		}
		for says, ask := range map[string]struct{ key, more string }{
			`"key":"real","got":{"model":"` + want + `"}`: {key: door.Key},
			"authentication_error":                        {key: "real"},
			"can reach others":                            {door.Key, `,"fallbacks":[{"model":"other"}]`},
		} {
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, door.URL+"/v1/messages", strings.NewReader(`{"model":"named"`+ask.more+`}`))
			req.Header.Set("X-Api-Key", ask.key)
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(resp.Body)
			if _ = resp.Body.Close(); !strings.Contains(string(body), says) {
				t.Errorf("got %s, want %s", body, says)
			}
		}
		shut()
	}
}
