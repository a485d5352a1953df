package server

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
)

func TestPacerCountsTheLastMinute(t *testing.T) {
	t.Parallel()
	url := database(t)
	s := open(t, url)
	admit := func(model string, tokens int64, want bool) int64 {
		t.Helper()
		use, err := s.Admit(t.Context(), model, 3, 100, tokens)
		if ok(t, err); (use != 0) != want {
			t.Fatalf("Admit(%s, %d) = %d, want admitted to be %t", model, tokens, use, want)
		}
		return use
	}
	first := admit("m", 500, true) // Larger than the limit, so it goes alone.
	admit("m", 1, false)
	admit("other", 1, true)
	ok(t, s.Correct(t.Context(), first, 60))
	admit("m", 41, false)
	admit("m", 30, true)
	admit("m", 10, true)
	admit("m", 0, false)

	// The first call is now over a minute old.
	ok(t, pgtest.Exec(t.Context(), url, `SET search_path = llm_kit; UPDATE paces SET swept = swept - interval '1 hour';
		UPDATE uses SET at = at - interval '61 s' WHERE no = (SELECT min(no) FROM uses)`))
	admit("m", 61, false)
	ok(t, s.Correct(t.Context(), first, 1000))
	admit("m", 60, true)
}

// dateAhead keeps later calls from leaving the minute, however slow the machine is.
func dateAhead(t *testing.T, url string) {
	ok(t, pgtest.Exec(t.Context(), url, `CREATE FUNCTION llm_kit.ahead() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN new.at = new.at + interval ''1 hour''; RETURN new; END';
		CREATE TRIGGER ahead BEFORE INSERT ON llm_kit.uses FOR EACH ROW EXECUTE FUNCTION llm_kit.ahead()`))
}

func TestPacerHoldsUnderContention(t *testing.T) {
	t.Parallel()
	url := database(t)
	open(t, url) // It makes the tables.
	dateAhead(t, url)
	var all sync.WaitGroup
	for range 4 {
		s := open(t, url)
		all.Go(func() {
			for range 50 {
				use, err := s.Admit(t.Context(), "m", 120, 0, 10)
				if err == nil {
					err = s.Correct(t.Context(), use, 3)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	var uses, calls, tokens int
	ok(t, pgtest.Exec(t.Context(), url, "SELECT (SELECT count(*) FROM llm_kit.uses), calls, tokens FROM llm_kit.paces", &uses, &calls, &tokens))
	if uses != 120 || calls != 120 || tokens != 360 {
		t.Errorf("%d calls are counted as %d of %d tokens, want 120 of 360", uses, calls, tokens)
	}
}

// ask sends a front door one request, and returns the status, or 0 if none came.
func ask(ctx context.Context, door, key string) int {
	body := strings.NewReader(`{"model": "writer", "max_tokens": 10, "messages": [{"role": "user", "content": "hi"}]}`)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, door+"/v1/chat/completions", body)
	if err != nil {
		return 0
	}
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func (m *team) door() string {
	return serve(m.T, m.machine(), "--parts", "frontdoor", "--frontdoor-listen", "127.0.0.1:0").awaitLine("the front door is listening").URL
}

func TestFrontDoorsAndCouncilsShareARateLimit(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	model := councilModel(t)
	m.models = []string{"m: {base_url: " + model.URL + "/v1, model: m, price: {input: 1, output: 1}, routing: {group: writer}, rate_limit: {requests_per_minute: 3}}"}
	key := strings.TrimSpace(m.machine().Run("frontdoor", "keys", "create", "app").Exits(0).Stdout)
	doors := []string{m.door(), m.door()}
	run := submit(m.withCouncil(), "orchestrate", "run", "Finish", "--allow-gates", "plan,host,write,commit")

	dateAhead(t, m.store)
	for _, door := range doors {
		if status := ask(t.Context(), door, key); status != http.StatusOK {
			t.Fatalf("a door answered %d", status)
		}
	}
	m.worker()
	clitest.Eventually(t, "the council makes the third call", func() bool { return model.Count() >= 3 })
	brief, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if status := ask(brief, doors[0], key); status == http.StatusOK || model.Count() != 3 {
		t.Fatalf("a door answered %d, after %d calls under a limit of 3", status, model.Count())
	}

	ok(t, pgtest.Exec(t.Context(), m.store, "TRUNCATE llm_kit.paces, llm_kit.uses"))
	m.await(run, "completed")
}
