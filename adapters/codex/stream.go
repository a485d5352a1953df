package codex

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// event is the union of the events that we read. Events and items of the type
// "error" also report warnings, so only "turn.failed" is a failure.
type event struct {
	Type string `json:"type"`
	Item struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"item"`
	Usage *struct {
		Input      int64 `json:"input_tokens"` // The cached tokens included.
		CacheRead  int64 `json:"cached_input_tokens"`
		CacheWrite int64 `json:"cache_write_input_tokens"`
		Output     int64 `json:"output_tokens"`
		Reasoning  int64 `json:"reasoning_output_tokens"`
	} `json:"usage"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

type stream struct {
	req harness.Request
	env codingcli.Env
}

func (s *stream) read(t *codingcli.Transcript, e *event) {
	switch e.Type {
	case "turn.started":
		// Some tool calls leave no event, so silence does not show that nothing was spent.
		t.MayHaveSpent = !codingcli.TextOnly(s.req.Controls)
		t.Metered = s.env.FirstSet(ownKeys...) != ""
	case "item.started":
		if e.Item.Type != "todo_list" {
			t.Text = "" // What came before a tool call was commentary.
		}
	case "item.completed":
		t.MayHaveSpent = t.MayHaveSpent || e.Item.Type != "error"
		if e.Item.Type == "agent_message" {
			t.Text = e.Item.Text
		}
	case "turn.completed":
		t.Ended = true
		if len(s.req.Schema) > 0 { // Codex does not check that this is JSON.
			t.Structured = json.RawMessage(strings.TrimSpace(t.Text))
		}
		if u := e.Usage; u != nil {
			t.AddUsage(llm.Usage{
				Input: max(0, u.Input-u.CacheRead-u.CacheWrite), CacheRead: u.CacheRead, CacheWrite: u.CacheWrite,
				Output: u.Output, Reasoning: u.Reasoning,
			})
		}
	case "turn.failed":
		t.Failure = failure(cmp.Or(e.Error.Message, "Codex gave no reason"))
		_, t.RawFinish, _ = strings.Cut(e.Error.Message, "Incomplete response returned, reason: ")
		if t.Failure.Kind == llm.Quota {
			t.Failure.RetryAfter = untilReset(e.Error.Message, time.Now().In(s.zone()))
		}
	}
}

// zone is where Codex's clock is.
func (s *stream) zone() *time.Location {
	if name, set := s.env.Lookup("TZ"); set {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone
		}
	}
	return time.Local
}

var symptoms = []codingcli.Symptom{
	{Phrase: "reason: max_output_tokens", Kind: llm.CutOff},
	{Phrase: "reason: content_filter", Kind: llm.Refused},
	{Phrase: "usage limit", Kind: llm.Quota},
	{Phrase: "out of credits", Kind: llm.NoCredit},
	{Phrase: "quota exceeded", Kind: llm.NoCredit},
	{Phrase: "rate limit", Kind: llm.RateLimited},
	{Phrase: "context window", Kind: llm.ContextLength},
	{Phrase: "sign in again", Kind: llm.Auth},
	{Phrase: "unauthorized", Kind: llm.Auth},
	{Phrase: "at capacity", Kind: llm.Backpressure},
	{Phrase: "idle timeout", Kind: llm.Timeout},
	{Phrase: "timed out", Kind: llm.Timeout},
	{Phrase: "connection failed", Kind: llm.Unreachable},
	{Phrase: "routing discovery failed", Kind: llm.Unreachable},
	{Phrase: "stream disconnected", Kind: llm.Truncated},
}

var statusPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:unexpected status|exceeded retry limit, last status:) ([45]\d\d)\b`)
})

// failure classifies Codex's prose. A 500 reads "high demand", and so falls to the default.
func failure(message string) *llm.Error {
	if match := statusPattern().FindStringSubmatch(message); match != nil {
		status, _ := strconv.Atoi(match[1])
		return codingcli.Rejection(status, nil, message)
	}
	if strings.HasPrefix(message, "{") && json.Valid([]byte(message)) {
		return codingcli.Rejection(http.StatusBadRequest, nil, message) // Codex passes on the body of a 400 as it is.
	}
	return cmp.Or(codingcli.Diagnose(message, symptoms), codingcli.Failure(llm.Server, message))
}

var resetPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)try again at (?:(\w{3} \d+)(?:st|nd|rd|th), (\d{4}) )?(\d+:\d\d [AP]M)`)
})

// untilReset reads "try again at 3:28 PM", or on another day "try again at Jan
// 6th, 2027 2:38 PM". It returns zero if the message names no time.
func untilReset(message string, now time.Time) time.Duration {
	match := resetPattern().FindStringSubmatch(message)
	if match == nil {
		return 0
	}
	day := now.Format("Jan 2 2006")
	if match[1] != "" {
		day = match[1] + " " + match[2]
	}
	at, err := time.ParseInLocation("Jan 2 2006 3:04 PM", day+" "+match[3], now.Location())
	if err != nil {
		return 0
	}
	return max(0, at.Add(time.Minute).Sub(now)) // The seconds were dropped.
}
