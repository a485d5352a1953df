package manual

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/apps/kit/fileschema"
)

// TestSchemasAndLoadersJudgeNearMissesAlike puts each value in each file that has a place for its form.
func TestSchemasAndLoadersJudgeNearMissesAlike(t *testing.T) {
	const (
		job      = `jobs: [{id: a, prompt: p, models: ollama/m, contract: c}]`
		table    = `input: a.csv, output: b.csv, models: ollama/m`
		entry    = `models: {x: {base_url: "http://localhost/v1", model: m, %s}}`
		provider = `{schemaVersion: 1, providers: {p: {kind: openai, %s}}, modelAliases: {balanced: {candidates: [{provider: p, model: m}]}}}`
	)
	for _, form := range []struct {
		values []string
		places [][2]string
	}{{
		[]string{`5`, `0`, `0.25`, `-1`, `"$5"`, `"5"`, `".5"`, `"1e-3"`, `none`, `None`, `lots`, `""`, `5 USD`, `"1,000"`, `5$`},
		[][2]string{
			{"jobs", `{budget: %s, ` + job + `}`}, {"agent", `budget: %s`},
			{"pipeline", `{budget: %s, ` + table + `, steps: [{id: a, prompt: p}]}`},
			{"registry", fmt.Sprintf(entry, `price: {input: %s, output: 1}`)}, {"registry", fmt.Sprintf(entry, `price: {input: 1, output: 1, cache_hit: %s}`)},
		},
	}, {
		[]string{`90`, `0.5`, `0`, `-1`, `"90"`, `2m`, `1h30m`, `1.5h`, `500ms`, `2d`, `1d12h`, `1h30`, `2 m`, `2min`, `2M`, `none`, `""`},
		[][2]string{
			{"jobs", `{timeout: %s, ` + job + `}`}, {"jobs", `{quota_wait: %s, ` + job + `}`},
			{"pipeline", `{` + table + `, steps: [{id: a, prompt: p, timeout: %s}]}`},
			{"agent", `tool_timeout: %s`}, {"agent", `completion_timeout: %s`},
			{"registry", fmt.Sprintf(entry, `idle_timeout: %s`)}, {"registry", fmt.Sprintf(entry, `first_byte_timeout: %s`)},
		},
	}, {
		[]string{`"env:KEY"`, `"keychain:me"`, `KEY`, `"env:"`, `"env:sk-dummy"`, `sk-dummy`, `"file:key"`},
		[][2]string{
			{"registry", fmt.Sprintf(entry, `key_ref: %s`)}, {"council", fmt.Sprintf(provider, `credentialRef: %s`)},
			{"agent", `mcp_servers: {x: {url: "https://localhost", allowed_hosts: [localhost], auth_ref: %s}}`},
		},
	}, {
		[]string{`ACME_KEY`, `sk-dummy`, `$ACME_KEY`}, [][2]string{{"registry", fmt.Sprintf(entry, `key_env: %s`)}},
	}, {
		[]string{`"http://localhost:8000/v1"`, `"https://localhost"`, `"localhost:8000"`, `"ftp://localhost"`, `"http://"`},
		[][2]string{{"registry", `models: {x: {model: m, base_url: %s}}`}, {"council", fmt.Sprintf(provider, `baseUrl: %s`)}},
	}, {
		[]string{`[{id: a, prompt: p}]`, `[]`, `[{id: "", prompt: p}]`},
		[][2]string{{"jobs", `{defaults: {models: ollama/m, contract: c}, jobs: %s}`}, {"pipeline", `{` + table + `, steps: %s}`}},
	}} {
		for _, place := range form.places {
			kind, env := must(fileschema.Lookup(place[0])), kit.Env{Dir: t.TempDir(), Vars: []string{"HOME=" + t.TempDir()}}
			must(0, write(env.Abs(env.Dir, "a.csv"), "text\nHello\n"))
			for i, value := range form.values {
				text := fmt.Sprintf(place[1], value)
				document := must(decode(text))
				if kind.Name == "council" {
					text = string(must(json.Marshal(document)))
				}
				bySchema, byLoader := schemas()[kind.Name].Validate(document), load(env, kind, text)
				if (bySchema == nil) != (byLoader == nil) || i == 0 && byLoader != nil {
					t.Errorf("%s\nthe schema says: %.200v\nthe loader says: %v", text, bySchema, byLoader)
				}
			}
		}
	}
}
