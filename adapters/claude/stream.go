package claude

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// event is the union of the stream-json events that we read.
type event struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`

	// system/init
	APIKeySource   string `json:"apiKeySource"`
	SandboxEnabled bool   `json:"sandbox_enabled"`

	// assistant and user
	Message struct {
		ID      string `json:"id"`
		Model   string `json:"model"`
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Usage struct {
			Input      int64 `json:"input_tokens"`
			CacheRead  int64 `json:"cache_read_input_tokens"`
			CacheWrite int64 `json:"cache_creation_input_tokens"`
			Output     int64 `json:"output_tokens"`
		} `json:"usage"`
	} `json:"message"`
	Subagent    string `json:"parent_tool_use_id"`
	Synthetic   bool   `json:"isSynthetic"`
	Error       string `json:"error"`
	ErrorParams struct {
		Connection string `json:"connection"`
	} `json:"api_error_params"`

	// rate_limit_event
	Limit limit `json:"rate_limit_info"`

	// result
	IsError        bool            `json:"is_error"`
	Result         string          `json:"result"`
	Errors         []string        `json:"errors"`
	Structured     json.RawMessage `json:"structured_output"`
	StopReason     string          `json:"stop_reason"`
	TerminalReason string          `json:"terminal_reason"`
	APIError       string          `json:"api_error"`
	APIStatus      int             `json:"api_error_status"`
	Cost           json.Number     `json:"total_cost_usd"`
	// ModelUsage counts subagents too, which the result's plain usage does not.
	ModelUsage map[string]struct {
		Input      int64 `json:"inputTokens"`
		CacheRead  int64 `json:"cacheReadInputTokens"`
		CacheWrite int64 `json:"cacheCreationInputTokens"`
		Output     int64 `json:"outputTokens"`
		Thinking   int64 `json:"thinkingTokens"`
	} `json:"modelUsage"`
}

// limit is the state of a subscription's allowance.
type limit struct {
	Status   string `json:"status"`
	ResetsAt int64  `json:"resetsAt"`
	Overage  bool   `json:"isUsingOverage"`
}

// untilReset returns zero if the reset is not known.
func (l limit) untilReset() time.Duration { return max(0, time.Until(time.Unix(l.ResetsAt, 0))) }

// stream is what one run's events leave for later ones.
type stream struct {
	planOnly  bool
	sandboxed bool
	limit     limit
	// apiError is Claude Code's own message about a failed call.
	apiError event
	// counted is the last message whose usage was added. Each of its blocks repeats it.
	counted string
	// resumed means that the answer hit the output cap, and the model was told to go on.
	resumed bool
}

func (s *stream) read(t *codingcli.Transcript, e *event) {
	switch {
	case e.Type == "system" && e.Subtype == "init":
		s.sandboxed = e.SandboxEnabled
		t.Metered = t.Metered || cmp.Or(e.APIKeySource, "none") != "none"
	case e.Type == "rate_limit_event":
		s.limit = e.Limit
		t.Metered = t.Metered || e.Limit.Overage
		if s.planOnly && e.Limit.Overage {
			t.Stop, t.Failure = true, &llm.Error{
				Kind: llm.Quota, RetryAfter: e.Limit.untilReset(),
				Message: "the plan's allowance is used up, and claude was stopped as it began paid extra usage. " +
					"To pay for that, run llm-kit models clear-halt on this model and go on with --budget none",
			}
		}
	case e.Subagent != "":
	case e.Type == "assistant" && e.Error != "":
		s.apiError = *e
	case e.Type == "assistant":
		s.readAssistant(t, e)
	case e.Type == "user":
		s.resumed = e.Synthetic && strings.HasPrefix(e.text(), "Output token limit hit")
		if !s.resumed {
			t.Text = ""
		}
	case e.Type == "result":
		s.readResult(t, e)
	}
}

func (e *event) text() string {
	var text strings.Builder
	for _, block := range e.Message.Content {
		text.WriteString(block.Text)
	}
	return text.String()
}

// readAssistant keeps enough to report a run that never reaches its result.
func (s *stream) readAssistant(t *codingcli.Transcript, e *event) {
	if e.Message.Model == "<synthetic>" {
		return
	}
	t.Ended, t.MayHaveSpent, t.Model = false, true, e.Message.Model
	t.Text += e.text()
	if u := e.Message.Usage; e.Message.ID != s.counted {
		s.counted = e.Message.ID
		t.AddUsage(llm.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output})
	}
}

func (s *stream) readResult(t *codingcli.Transcript, e *event) {
	if len(e.ModelUsage) > 0 {
		t.Usage, t.MayHaveSpent = &llm.Usage{Cost: codingcli.Cost(e.Cost)}, true
	}
	for _, u := range e.ModelUsage {
		t.AddUsage(llm.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output, Reasoning: u.Thinking})
	}
	t.Ended, t.RawFinish = true, e.StopReason
	// A failed call still has the subtype "success", and so has an answer that is not whole.
	if e.IsError || e.Subtype != "success" || e.ending() != llm.FinishStop {
		t.Failure = s.failure(e)
		if e.StopReason == "stop_sequence" { // Claude Code puts this on the messages that it makes up.
			t.RawFinish = e.APIError
		}
		return
	}
	switch {
	case wire.Present(e.Structured):
		t.Text, t.Structured = string(e.Structured), e.Structured
	case !t.MayHaveSpent:
		t.Text = "" // No model spoke, so this is the output of one of Claude Code's commands.
	case !s.resumed: // Otherwise the result holds only the last piece.
		t.Text = e.Result
	}
}

// ending returns what the result's stop reason means. It has none if no model spoke.
func (e *event) ending() llm.Finish {
	return wire.Meaning(wire.Text(cmp.Or(e.StopReason, "end_turn")))
}

func (s *stream) failure(e *event) *llm.Error {
	message := cmp.Or(strings.Join(e.Errors, "; "), e.Result, e.Subtype)
	if !e.IsError && e.Subtype == "success" && e.ending() == "" {
		return wire.UnknownFinish(wire.Text(e.StopReason))
	}
	kind := s.kind(e, message)
	if kind == "" {
		return codingcli.Rejection(e.APIStatus, nil, message)
	}
	failure := codingcli.Failure(kind, message)
	failure.Status = e.APIStatus
	if kind == llm.Quota {
		failure.RetryAfter = s.limit.untilReset()
	}
	return failure
}

// kind returns "" where the HTTP status is the best guide.
func (s *stream) kind(e *event, message string) llm.ErrorKind {
	switch {
	case e.ending() == llm.FinishRefusal:
		return llm.Refused
	case e.ending() == llm.FinishLength, e.APIError == "max_output_tokens",
		e.Subtype == "error_max_budget_usd", e.Subtype == "error_max_turns":
		return llm.CutOff
	case e.Subtype == "error_max_structured_output_retries":
		return llm.Invalid
	case e.APIError == "usage_limit_reached", e.APIStatus == 429 && s.limit.Status == "rejected":
		return llm.Quota
	case s.apiError.Error == "authentication_failed":
		return llm.Auth
	case s.apiError.Error == "billing_error":
		return llm.NoCredit
	case e.TerminalReason == "prompt_too_long", e.APIError == "autocompact_thrashing":
		return llm.ContextLength
	case e.APIError == "request_timeout":
		return llm.Timeout
	case e.APIError == "connection_failed" && s.apiError.ErrorParams.Connection != "",
		strings.HasPrefix(message, "Sandbox required but unavailable"):
		return llm.Unreachable
	case e.APIError == "connection_failed":
		return llm.Truncated
	case e.APIStatus >= 400:
		return ""
	case s.apiError.Error == "invalid_request":
		return llm.BadRequest
	}
	return llm.Server
}
