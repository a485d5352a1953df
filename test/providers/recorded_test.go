package providers

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// recorded holds what each real reply means, worked out from the files without
// our decoders. Texts are the start of their SHA-256. Usage is fresh, read,
// output and reasoning tokens, and then nano-dollars.
var recorded = map[string]struct{ kind, want string }{
	"anthropic-parallel-tools.sse":        {"anthropic", `claude-sonnet-4-20250514 tool_calls text=d13b65e3 add{"a":2,"b":3} multiply{"a":2,"b":3} usage=502,0,137,0`},
	"anthropic-redacted-thinking.sse":     {"anthropic", "claude-sonnet-4-5-20250929 stop text=33e0d169 usage=92,0,189,0"},
	"anthropic-text.sse":                  {"anthropic", "claude-sonnet-4-20250514 stop text=88950fd5 usage=16,0,38,0"},
	"anthropic-thinking-tool.sse":         {"anthropic", `claude-sonnet-4-20250514 tool_calls reasoning=b15bb961 weather{"location":"Florence, Italy"} usage=424,0,119,0`},
	"deepseek-reasoning-tool.json":        {"deepseek", `deepseek-v4-flash tool_calls text=a2bec55a reasoning=6f551637 load_capability{"id":"DICE_ROLL"} usage=51,512,116,60`},
	"deepseek-reasoning.sse":              {"deepseek", "deepseek-reasoner stop text=cf0e6027 reasoning=d29146ea usage=6,0,212,198"},
	"gemini-parallel-tools.sse":           {"gemini", `gemini-2.5-flash tool_calls add{"b":3,"a":2} multiply{"a":2,"b":3} usage=121,0,74,38`},
	"gemini-text.sse":                     {"gemini", "gemini-2.0-flash-exp stop text=c9ba5557 usage=13,0,8,0"},
	"gemini-tool-signature.sse":           {"gemini", "gemini-3-pro-preview tool_calls get_country{} usage=29,0,212,202"},
	"glm-reasoning-tool.sse":              {"glm", `glm-4.7-flash tool_calls text=16acd8ce reasoning=a6e89452 weather{"location":"Florence"} usage=1,172,87,63`},
	"llamacpp-reasoning-tool.sse":         {"llama.cpp", `openai/gpt-oss-20b tool_calls reasoning=7dbef154 weather{"location":"Florence, Italy"} usage=1,138,41,0`},
	"openai-chat-parallel-tools.sse":      {"openai", `gpt-4o-2024-08-06 tool_calls add{"a":2,"b":3} multiply{"a":2,"b":3} usage=106,0,50,0`},
	"openai-chat-text.sse":                {"openai", "gpt-4o-mini-2024-07-18 stop text=6d6d6474 usage=78,0,9,0"},
	"openai-chat-tool.sse":                {"openai", `gpt-4o-mini-2024-07-18 tool_calls get_capital{"country":"UK"} usage=53,0,15,0`},
	"openai-responses-reasoning-tool.sse": {"openai-responses", `gpt-5-2025-08-07 tool_calls reasoning=12941005 weather{"location":"Florence, Italy"} usage=63,0,121,64`},
	"openai-responses-text.sse":           {"openai-responses", "gpt-4o-2024-08-06 stop text=a1b7eb2e usage=278,0,9,0"},
	"openrouter-error-in-stream.sse":      {"openrouter", "bad_request (HTTP 400): Token limit reached minimax/minimax-m2:free length reasoning=2366fab4 usage=43,0,10,10,0"},
	"openrouter-reasoning-tool.sse":       {"openrouter", `anthropic/claude-4.5-haiku-20251001 tool_calls reasoning=54cbe62a weather{"location":"Florence, Italy"} usage=607,0,143,99,1322000`},
	"openrouter-reasoning.sse":            {"openrouter", "anthropic/claude-sonnet-4.5 stop text=e93dff0d reasoning=b66dc085 usage=43,0,36,13,669000"},
	"xai-tool.sse":                        {"xai", `grok-4-fast-reasoning tool_calls weather{"location":"Florence, Italy"} usage=1,360,261,235,148700`},
}

func summary(resp *llm.Response, err error) string {
	var words []string
	if e, ok := errors.AsType[*llm.Error](err); ok {
		words, resp = []string{e.Error()}, e.Response
	}
	if resp == nil || resp.Usage == nil {
		return fmt.Sprint("no usage: ", err)
	}
	words = append(words, resp.Model, string(resp.Finish))
	if text := resp.Message.Text(); text != "" {
		words = append(words, fmt.Sprintf("text=%.4x", sha256.Sum256([]byte(text))))
	}
	if text := resp.Message.Reasoning(); text != "" {
		words = append(words, fmt.Sprintf("reasoning=%.4x", sha256.Sum256([]byte(text))))
	}
	for _, c := range resp.Message.Calls() {
		words = append(words, c.Name+string(c.Arguments)+c.Broken)
	}
	u := resp.Usage
	usage := fmt.Sprintf("usage=%d,%d,%d,%d", u.Input, u.CacheRead, u.Output, u.Reasoning)
	if u.Cost != nil {
		usage += fmt.Sprint(",", int64(*u.Cost))
	}
	if u.Partial {
		usage += ",partial"
	}
	return strings.Join(append(words, usage), " ")
}

func eachRecording(t *testing.T, test func(t *testing.T, kind string, body []byte, want string)) {
	t.Helper()
	dir := testenv.Shared(t, "data/provider-replies")
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); (ext == ".sse" || ext == ".json") && recorded[entry.Name()].kind == "" {
			t.Errorf("%s has no expected meaning", entry.Name())
		}
	}
	for name, r := range recorded {
		t.Run(name, func(t *testing.T) {
			body, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			test(t, r.kind, body, r.want)
		})
	}
}

func TestRecordedReplies(t *testing.T) {
	eachRecording(t, func(t *testing.T, kind string, body []byte, want string) {
		server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Status: 200, Body: string(body)}))
		if got := summary(llm.Drain(service(t, at(kind, server.URL)).Stream(t.Context(), hello()))); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

// pieces reads first bytes, and then size at a time.
type pieces struct {
	rest        []byte
	first, size int
}

func (p *pieces) Read(buf []byte) (int, error) {
	if len(p.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(buf, p.rest[:min(p.first, len(p.rest))])
	p.rest = p.rest[n:]
	if p.first -= n; p.first == 0 {
		p.first = p.size
	}
	return n, nil
}

// TestRecordedRepliesSplitAtAnyByte cuts at every 61st byte, from each of the 61
// starts. So every place is cut once, without a whole pass for each.
func TestRecordedRepliesSplitAtAnyByte(t *testing.T) {
	const stride = 61
	eachRecording(t, func(t *testing.T, kind string, body []byte, want string) {
		codec := wiretest.Codec(wiretest.Endpoint(kind))
		for _, end := range []string{"\n", "\r\n"} {
			body := bytes.ReplaceAll(bytes.ReplaceAll(body, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte(end))
			readers := []io.Reader{iotest.OneByteReader(bytes.NewReader(body))}
			for i := range stride {
				readers = append(readers, &pieces{body, i + 1, stride})
			}
			for i, r := range readers {
				if got := summary(llm.Drain(wire.Decode(r, codec.NewDecoder()))); got != want {
					t.Fatalf("split %d, line end %q:\ngot  %s\nwant %s", i, end, got, want)
				}
			}
		}
	})
}

func TestRecordedSignaturesGoBack(t *testing.T) {
	seals := regexp.MustCompile(`"(?:signature|data|thoughtSignature|encrypted_content)": ?("[^"]+")`)
	checked := 0
	eachRecording(t, func(t *testing.T, kind string, body []byte, _ string) {
		found := seals.FindAllSubmatch(body, -1)
		if found == nil {
			return
		}
		if kind == "openai-responses" {
			found = found[len(found)-1:] // The item is sealed anew each time that it is repeated.
		}
		codec := wiretest.Codec(wiretest.Endpoint(kind))
		resp, err := llm.Drain(wire.Decode(bytes.NewReader(body), codec.NewDecoder()))
		if err != nil {
			t.Fatal(err)
		}
		next, err := codec.Append(nil, llm.Request{Messages: []*llm.Message{llm.UserText("hi"), resp.Message, llm.UserText("Go on.")}})
		for _, seal := range found {
			checked++
			if err != nil || !bytes.Contains(next, seal[1]) {
				t.Errorf("the next request lacks %.20s: %v", seal[1], err)
			}
		}
	})
	if checked != 8 {
		t.Errorf("checked %d signatures, want 8", checked)
	}
}
