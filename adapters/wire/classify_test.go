package wire_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

func TestRejection(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   llm.ErrorKind
	}{
		{401, `{"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}`, llm.Auth},
		{400, `{"error":{"code":400,"message":"Bad.","status":"INVALID_ARGUMENT","details":[{"reason":"API_KEY_INVALID"}]}}`, llm.Auth},
		{403, `{"error":{"type":"permission_error","message":"No."}}`, llm.Auth},
		{403, `{"error":{"message":"Your input was flagged."}}`, llm.BadRequest},
		{403, `{"error":{"code":403,"message":"Request blocked: prompt injection patterns detected"}}`, llm.BadRequest},
		{403, `{"error":{"code":403,"message":"This model is not available in your region."}}`, llm.Auth},
		{402, ``, llm.NoCredit},
		{429, `{"error":{"code":"insufficient_quota","message":"Check your plan."}}`, llm.NoCredit},
		{400, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low."}}`, llm.NoCredit},
		{429, `{"error":{"code":"1113","message":"Insufficient balance."}}`, llm.NoCredit},
		{429, `{"error":{"type":"rate_limit_error","message":"Slow down."}}`, llm.RateLimited},
		{429, `{"error":{"message":"Check your billing.","details":[{"violations":[{"quotaId":"RequestsPerMinute"}]}]}}`, llm.RateLimited},
		{429, `[{"error":{"message":"Check your billing.","details":[{"violations":[{"quotaId":"RequestsPerDay"}]}]}}]`, llm.Quota},
		{429, `{"error":{"message":"The queue is full."}}`, llm.Backpressure},
		{503, `{"error":{"message":"Loading model"}}`, llm.Backpressure},
		{400, `{"error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}`, llm.ContextLength},
		{400, `{"error":{"code":"context_length_exceeded"}}`, llm.ContextLength},
		{404, `{"detail":"Not Found"}`, llm.BadRequest},
		{529, `{"error":{"type":"overloaded_error","message":"Overloaded"}}`, llm.Server},
		{502, `<html><title>Bad Gateway</title>`, llm.Server},
		{408, ``, llm.Timeout},
	} {
		e := wire.Rejection(c.status, nil, []byte(c.body))
		if e.Kind != c.want || e.Status != c.status || e.Message == "" || e.Unbilled == (c.status == 502 || c.status == 408) {
			t.Errorf("%d %s gave %+v, want %s", c.status, c.body, e, c.want)
		}
	}
}

func TestAProviderCanRuleOutAnotherTry(t *testing.T) {
	for value, want := range map[string]bool{"false": true, "true": false, "": false} {
		equal(t, "final with "+value, wire.Rejection(500, http.Header{"X-Should-Retry": {value}}, nil).Final, want)
	}
}

func TestRetryAfter(t *testing.T) {
	for want, header := range map[time.Duration]http.Header{
		0:                      {"Retry-After": {"-3"}},
		3 * time.Second:        {"Retry-After": {"3"}},
		250 * time.Millisecond: {"Retry-After-Ms": {"250"}, "Retry-After": {"1"}},
		time.Minute:            {"Retry-After": {"Wed, 21 Oct 2015 07:29:00 GMT"}, "Date": {"Wed, 21 Oct 2015 07:28:00 GMT"}},
		365 * 24 * time.Hour:   {"Retry-After": {"1e300"}},
	} {
		equal(t, "the wait", wire.Rejection(429, header, nil).RetryAfter, want)
	}
	equal(t, "a wait in the body", wire.Rejection(429, nil, []byte(`{"error":{"details":[{"retryDelay":"7s"}]}}`)).RetryAfter, 7*time.Second)
}

func TestScrub(t *testing.T) {
	ep := llm.Endpoint{Provider: llm.Provider{BaseURL: "http://gpu-box/v1"}, Key: "dummy-key-1234"}
	for message, want := range map[string]string{
		"bad key dummy-key-1234.":                  "bad key [key].",
		"bad key sk-ab***wxyz":                     "bad key [key]",
		"see https://api.acme.example/v1?key=abc.": "see [address].",
		"dial 10.0.0.7:8000 and [::1]:80":          "dial [address] and [address]",
		"db.acme.internal, gpu-box, worker:8000":   "[address], [address], [address]",
		"two\nlines\x1b[0m":                        "two lines [0m",
		"no model llama3.2:8b or gpt-4.1":          "no model llama3.2:8b or gpt-4.1",
		strings.Repeat("é", 600):                   strings.Repeat("é", 498) + "...",
	} {
		equal(t, "Scrub()", wire.Scrub(message, ep), want)
	}
}
