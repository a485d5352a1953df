package codingcli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

// judge returns why a run failed, or nil. Every CLI can exit 0 with no answer.
func (p Program) judge(req harness.Request, out *output, ended process.Result) *llm.Error {
	fail := func(kind llm.ErrorKind, format string, args ...any) *llm.Error {
		return &llm.Error{Kind: kind, Message: p.Name + " " + fmt.Sprintf(format, args...)}
	}
	if out.Failure == nil && ended.ExitCode > 0 && out.decoder.Stderr != nil {
		out.Failure = out.decoder.Stderr(lastWords(ended))
	}
	switch {
	case out.Stop:
		return out.Failure
	case out.err != nil:
		return fail(llm.Malformed, "wrote output that cannot be read: %v", out.err)
	case ended.TimedOut:
		expired := fail(llm.Timeout, "did not finish within %v", cmp.Or(req.Timeout, harness.DefaultTimeout))
		expired.Final = true
		return expired
	case out.Failure != nil:
		out.Failure.Unbilled = out.Failure.Unbilled && !out.MayHaveSpent
		return out.Failure
	case ended.ExitCode < 0:
		return fail(llm.Truncated, "was ended by a signal")
	case ended.ExitCode > 0 && out.events == 0:
		return fail(llm.Unreachable, "exited with status %d before it began: %s", ended.ExitCode, lastWords(ended))
	case ended.ExitCode > 0:
		return fail(llm.Truncated, "exited with status %d: %s", ended.ExitCode, lastWords(ended))
	case !out.Ended:
		return fail(llm.Truncated, "exited before the end of its turn")
	case strings.TrimSpace(out.Text) == "":
		return fail(llm.Empty, "finished without an answer")
	case len(req.Schema) > 0 && !json.Valid(out.Structured):
		return fail(llm.Invalid, "finished without the JSON that the schema asks for")
	}
	return nil
}

// lastWords returns the last lines of standard error, where the cause usually is.
func lastWords(ended process.Result) string {
	lines := strings.Split(strings.TrimSpace(ended.Stderr.Text), "\n")
	return cmp.Or(strings.Join(lines[max(0, len(lines)-5):], "\n"), "it gave no reason")
}

// Rejection classifies an HTTP failure that a CLI reports, as the HTTP adapters
// would. The text is the reply's body or the CLI's account of it.
func Rejection(status int, header http.Header, text string) *llm.Error {
	return wire.Rejection(status, header, []byte(text))
}

// Symptom maps a phrase in a CLI's error to a kind. Phrase is in lower case.
type Symptom struct {
	Phrase string
	Kind   llm.ErrorKind
}

// Diagnose classifies an error that a CLI gives only as prose, by the first
// symptom that it shows. It returns nil if there is none.
func Diagnose(message string, symptoms []Symptom) *llm.Error {
	lower := strings.ToLower(message)
	for _, s := range symptoms {
		if strings.Contains(lower, s.Phrase) {
			return Failure(s.Kind, message)
		}
	}
	return nil
}

// Failure returns an error of a known kind.
func Failure(kind llm.ErrorKind, message string) *llm.Error {
	turnedAway := kind == llm.Auth || kind == llm.NoCredit || kind == llm.Quota || kind == llm.RateLimited || kind == llm.Unreachable
	return &llm.Error{Kind: kind, Message: message, Unbilled: turnedAway}
}

// noise matches terminal colours, and the process ids in runtimes' crash reports.
var noise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-9;]*m|\(node:\d+\)|(?i)\bpid[ :=]*\d+`)
})

// scrub hides every key and host that the CLI could have been given.
func scrub(message string, env Env, upstream *harness.Upstream) string {
	var endpoints []llm.Endpoint
	if upstream != nil {
		endpoints = append(endpoints, llm.Endpoint{Key: upstream.Key, Provider: llm.Provider{BaseURL: upstream.URL}})
	}
	for _, entry := range env {
		name, value := split(entry)
		// Shorter values are switches such as "1", which would hide too much.
		if isSecret(name, value) && len(value) >= 5 {
			endpoints = append(endpoints, llm.Endpoint{Key: value})
		} else if address, err := url.Parse(value); err == nil && address.Host != "" {
			endpoints = append(endpoints, llm.Endpoint{Provider: llm.Provider{BaseURL: value}})
		}
	}
	message = noise().ReplaceAllString(message, "")
	for _, ep := range endpoints {
		message = wire.Scrub(message, ep)
	}
	return wire.Scrub(message, llm.Endpoint{})
}
