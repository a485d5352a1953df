package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// MaxErrorBytes is how much of an error's body is worth reading.
const MaxErrorBytes = 64 << 10

// Rejection classifies a reply whose HTTP status is not a success.
func Rejection(status int, header http.Header, body []byte) *llm.Error {
	e := &llm.Error{Kind: llm.BadRequest, Status: status}
	if status < 400 {
		e.Message = "the server redirected the request, which is never followed: correct the base URL"
		return e
	}
	c := readComplaint(body)
	e.Message = cmp.Or(c.message, http.StatusText(status), "the provider gave no reason")
	e.RetryAfter = max(retryAfter(header), c.wait)
	e.Kind = classify(status, c.words, e.RetryAfter > 0 || header.Get("Retry-After") != "")
	// OpenAI and Anthropic say so when a failure would only come again.
	e.Final = header.Get("X-Should-Retry") == "false"
	// These come from a proxy that gave up waiting, while the model may have gone on.
	e.Unbilled = !slices.Contains([]int{408, 502, 504, 524}, status)
	return e
}

// Failure classifies an error that a provider sent under HTTP 200, from the
// JSON of the error or of an object that holds it.
func Failure(data []byte) *llm.Error {
	c := readComplaint(data)
	return &llm.Error{
		Kind:    classify(cmp.Or(c.status, impliedStatus(c.words)), c.words, c.wait > 0),
		Message: cmp.Or(c.message, "the provider gave no reason"),
		Status:  c.status, RetryAfter: c.wait,
	}
}

// failureIn returns the error in text that the dialect does not account for, if it holds one.
func failureIn(text []byte) error {
	var p problem
	start := bytes.IndexByte(text, '{')
	if start < 0 || Unmarshal(text[start:], &p) != nil || !Present(p.Error) && p.Message == "" && p.Msg == "" {
		return nil
	}
	return Failure(text[start:])
}

// problem is the union of the shapes in which providers report errors.
type problem struct {
	Error    json.RawMessage `json:"error"`
	Message  string          `json:"message"`
	Msg      string          `json:"msg"`
	Detail   Text            `json:"detail"`
	Type     Text            `json:"type"`
	Code     Text            `json:"code"`
	Status   Text            `json:"status"`
	Metadata struct {
		Raw Text `json:"raw"` // A router passes on its upstream's words here.
	} `json:"metadata"`
	Details []struct {
		Reason     string `json:"reason"`
		RetryDelay string `json:"retryDelay"`
		Violations []struct {
			QuotaID string `json:"quotaId"`
		} `json:"violations"`
	} `json:"details"`
}

type complaint struct {
	message string
	words   string // The message and every code, in lower case.
	status  int
	wait    time.Duration
}

func readComplaint(data []byte) complaint {
	if list := elements(data); len(list) > 0 {
		data = list[0]
	}
	var p problem
	if !isObject(data) {
		p.Message = plainText(data[:min(len(data), MaxErrorBytes)])
	} else if _ = Unmarshal(data, &p); isObject(p.Error) {
		_ = Unmarshal(bytes.Clone(p.Error), &p)
	} else if Present(p.Error) && p.Message == "" {
		_ = Unmarshal(p.Error, &p.Detail)
	}
	c := complaint{message: cmp.Or(p.Message, p.Msg, string(cmp.Or(p.Detail, p.Code, p.Type)))}
	if p.Metadata.Raw != "" {
		c.message += ": " + string(p.Metadata.Raw)
	}
	words := []string{c.message, string(p.Type), string(p.Code), string(p.Status)}
	for _, code := range []Text{p.Status, p.Code} {
		if n, _ := strconv.Atoi(string(code)); n >= 400 && n <= 599 {
			c.status = n
		}
	}
	for _, d := range p.Details {
		wait, _ := time.ParseDuration(d.RetryDelay)
		c.wait = max(c.wait, wait)
		words = append(words, d.Reason)
		for _, v := range d.Violations {
			words = append(words, v.QuotaID)
		}
	}
	c.words = strings.ToLower(strings.Join(words, "\n"))
	return c
}

// plainText reduces a proxy's HTML page to its title.
func plainText(body []byte) string {
	text := strings.TrimSpace(string(body))
	if _, rest, ok := strings.Cut(text, "<title>"); ok {
		text, _, _ = strings.Cut(rest, "</title>")
	}
	return text
}

// The wording by which providers tell apart failures that share a status.
var (
	tooLong = []string{
		"context_length", "context length", "context window", "context size", "context_size", "prompt is too long",
		"input is too long", "maximum prompt length", "maximum model length", "exceeds the maximum number of tokens",
		"exceeded model token limit", "prompt exceeds max length", "exceed context limit", "cannot truncate prompt",
	}
	noCredit = []string{
		"insufficient_quota", "exceeded_current_quota", "billing_error", "billing_hard_limit", "billing_not_active",
		"credit balance", "insufficient balance", "insufficient credit", "insufficient funds", "available credits",
		"any credits", "out of credit", "credits are depleted", "余额不足",
	}
	periodSpent = []string{
		"perday", "per-day", "per day", "daily", "weekly", "monthly", "usage limit", "usage_limit", "spending limit",
		"spend limit", "key limit exceeded",
	}
	throttled = []string{"perminute", "per minute", "per min", "rate_limit", "rate limit", "resource_exhausted"}
	busy      = []string{"overload", "queue", "busy", "capacity", "loading model"}
	badKey    = []string{"api key", "api_key", "api-key", "authentication", "unauthenticated", "permission"}
	keyWrong  = []string{"api_key_invalid", "api key not valid", "api key expired", "incorrect api key", "invalid_api_key"}
)

func says(words string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(words, p) })
}

func classify(status int, words string, toldToWait bool) llm.ErrorKind {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusBadRequest && says(words, keyWrong...):
		return llm.Auth
	case status == http.StatusPaymentRequired, says(words, noCredit...):
		return llm.NoCredit
	case status == http.StatusTooManyRequests:
		return classifyThrottling(words, toldToWait)
	case says(words, tooLong...):
		return llm.ContextLength
	case status == http.StatusForbidden:
		return classifyForbidden(words)
	case status == http.StatusBadRequest && says(words, "usage limit"):
		return llm.Quota
	case status == http.StatusServiceUnavailable && (toldToWait || says(words, busy...)):
		return llm.Backpressure
	case status == http.StatusRequestTimeout:
		return llm.Timeout
	case status >= 500, status == http.StatusConflict:
		return llm.Server
	}
	return llm.BadRequest
}

// classifyThrottling looks for a period first, because a limit per minute is
// often worded as a quota, with advice about billing.
func classifyThrottling(words string, toldToWait bool) llm.ErrorKind {
	switch throttle := says(words, throttled...); {
	case says(words, periodSpent...):
		return llm.Quota
	case !throttle && says(words, "billing", "credit"):
		return llm.NoCredit
	case !throttle && says(words, "quota"):
		return llm.Quota
	case toldToWait || says(words, busy...):
		return llm.Backpressure
	}
	return llm.RateLimited
}

func classifyForbidden(words string) llm.ErrorKind {
	switch {
	case says(words, "moderation", "flagged", "guardrail", "request blocked"):
		return llm.BadRequest // It is about this request, and must not halt the account.
	case says(words, badKey...), says(words, "region", "country"):
		return llm.Auth
	}
	return llm.NoCredit
}

// impliedStatus is the status that an error would have had outside a stream.
func impliedStatus(words string) int {
	switch {
	case says(words, throttled...):
		return http.StatusTooManyRequests
	case says(words, "authentication", "unauthenticated", "invalid_api_key", "permission_"):
		return http.StatusUnauthorized
	case says(words, "invalid_", "not_found", "request_too_large"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func retryAfter(h http.Header) time.Duration {
	if wait, ok := amountOf(time.Millisecond, h.Get("Retry-After-Ms")); ok {
		return wait
	}
	value := h.Get("Retry-After")
	if wait, ok := amountOf(time.Second, value); ok {
		return wait
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if now, err := http.ParseTime(h.Get("Date")); err == nil {
		return max(0, at.Sub(now)) // The server's clock may differ from ours.
	}
	return max(0, time.Until(at))
}

func amountOf(unit time.Duration, number string) (time.Duration, bool) {
	const longest = 365 * 24 * time.Hour // Keeps a huge number from overflowing into a short wait.
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || n < 0 || math.IsNaN(n) {
		return 0, false
	}
	return time.Duration(min(math.Ceil(n*float64(unit)), float64(longest))), true
}
