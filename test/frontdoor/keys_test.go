package frontdoor_test

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestKeys(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Say("ok"))
	p := newProject(t, append(everyDialect(server.URL), entry("unpriced", "chat", server.URL, "routing: {group: unpriced}"))...)
	p.Env = append(p.Env, "LLM_KIT_FRONTDOOR_KEY=", "XDG_CONFIG_HOME="+p.Path("config"))
	d := start(t, p)
	made := strings.TrimSpace(p.Read("config/llm-kit/frontdoor.key"))
	if mode := must(os.Stat(p.Path("config/llm-kit/frontdoor.key")))(t).Mode(); mode.Perm() != 0o600 {
		t.Errorf("the first key's file has mode %s", mode)
	}
	d.ask("", "chat", "chat", "").is(401)
	d.ask(made, "chat", "unpriced", "").is(200)

	key := d.newKey("app", "--daily-cap", "2")
	d.ask(key, "chat", "chat", "").is(200)
	d.ask(key, "chat", "unpriced", "").is(403, "has no price")
	p.Run("frontdoor", "keys", "create", "app").Exits(2, "exists")
	p.Run("frontdoor", "keys", "create", "a b").Exits(2, "a name is")
	p.Run("frontdoor", "keys", "create", "slip", "--group", "chat", "--group", "unprised").Exits(2, `did you mean "unpriced"?`)
	p.Run("frontdoor", "keys", "create", "slip", "--group", "chat", "--registry", p.Write("other.yaml", "models: {}")).Exits(2, "other.yaml has no groups")
	p.Run("frontdoor", "keys", "revoke", "apq").Exits(2, "no such key")
	p.Run("frontdoor", "keys", "revoke", "app").Exits(0)
	clitest.Eventually(t, "the key is refused", func() bool { return d.send(key, "/v1/models", "").status == 401 })
	has(t, p.Run("frontdoor", "keys", "list").Exits(0).Stdout, `"cap_period":"daily"`, `"cap_usd":2`, `"revoked":true`, "!"+key)
	d.stop()
	has(t, d.stderr+p.Read(".llm-kit/state/store.db"), "!"+key, "!"+made)
	has(t, p.Run("usage", "--by", "key").Exits(0).Stdout, `"key":"app"`, `"key":"first"`, `!"model"`)
	start(t, p).ask(made, "chat", "chat", "").is(200)
}

// The upstream bills each request as it arrives, whether or not anyone is left to read the answer.
func TestTheCapHoldsAcrossClientsProcessesAndKills(t *testing.T) {
	t.Parallel()
	const limit = money.Dollar
	var billed, gate atomic.Int64
	server := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
		used := modelserver.Usage{Input: len(r.Body), Output: r.MaxTokens - r.Number%20}
		billed.Add(int64(used.Input*1000 + used.Output*10_000))
		return modelserver.Reply{Text: "ok", Usage: &used, Delay: 2 * time.Millisecond, Hang: int64(r.Number) > gate.Load()}
	})
	p := newProject(t, everyDialect(server.URL)...)
	key := (&door{Project: p}).newKey("app", "--total-cap", "1")

	// flood has 200 clients ask two front doors until each is refused or cut off.
	flood := func() (doors [2]*door, wait func()) {
		doors = [2]*door{start(t, p), start(t, p)}
		var asking sync.WaitGroup
		for i := range 200 {
			asking.Go(func() {
				r := reply{status: 200}
				for r.status == 200 {
					r = doors[i%2].ask(key, clients[i%3], "chat", "")
				}
				if r.status != 0 {
					r.is(402, "total cap of $1.00")
				}
			})
		}
		return doors, asking.Wait
	}
	gate.Store(150)
	doors, wait := flood()
	clitest.Eventually(t, "200 calls are in flight", func() bool { return server.Count() == 350 })
	for _, d := range doors {
		_ = d.cmd.Process.Kill()
		d.wait()
	}
	wait()
	gate.Store(1 << 30)
	_, wait = flood()
	wait()

	bill := money.USD(billed.Load())
	t.Logf("cap %s: %d calls, billed %s", limit, server.Count(), bill)
	if bill > limit || bill < limit*3/4 {
		t.Errorf("billed %s under a cap of %s", bill, limit)
	}
}

func TestAKillLosesNoAnsweredRequest(t *testing.T) {
	t.Parallel()
	p := newProject(t, everyDialect(modelserver.Start(t, modelserver.Say("ok")).URL)...)
	const rounds, each = 4, 25
	for range rounds { // Each start takes up what the last kill left, and usage does so for the final one.
		d := start(t, p)
		for range each {
			d.ask(firstKey, "chat", "chat", "").is(200)
		}
		_ = d.cmd.Process.Kill()
		d.wait()
	}
	for range 2 {
		if got := usage(p); got.Requests != rounds*each || got.Spent == 0 {
			t.Errorf("usage has %+v, want %d requests", got, rounds*each)
		}
	}
}
