package modelserver

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf8"
)

// created is the time on every reply, fixed so that replies can be compared.
const created = 1_700_000_000

// answer is a successful reply, with its defaults filled in, on its way out.
type answer struct {
	Reply
	req Request
	w   http.ResponseWriter
}

func newAnswer(req Request, reply Reply) *answer {
	reply.Model = cmp.Or(reply.Model, req.Model)
	reply.Calls = slices.Clone(reply.Calls)
	size := len(reply.Text) + len(reply.Reasoning)
	for i := range reply.Calls {
		call := &reply.Calls[i]
		call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", req.Number, i))
		call.Arguments = cmp.Or(call.Arguments, "{}")
		size += len(call.Arguments)
	}
	if reply.Usage == nil {
		reply.Usage = &Usage{Input: (len(req.Body) + 3) / 4, Output: (size + 3) / 4}
		if req.MaxTokens > 0 {
			reply.Usage.Output = min(reply.Usage.Output, req.MaxTokens)
		}
	}
	return &answer{Reply: reply, req: req}
}

func (a *answer) write(w http.ResponseWriter) {
	a.w = w
	whole, stream := a.chat, a.streamChat
	switch a.req.Dialect {
	case Messages:
		whole, stream = a.message, a.streamMessage
	case Responses:
		whole, stream = a.response, a.streamResponse
	case Gemini:
		whole, stream = a.candidate, a.streamCandidate
	case Chat:
	}
	switch {
	case a.req.Stream:
		w.Header().Set("Content-Type", "text/event-stream")
		stream()
	case a.Break:
		body := encode(whole())
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body[:len(body)/2])
		a.sentDelta()
	default:
		writeJSON(w, http.StatusOK, whole())
	}
}

func (a *answer) id(prefix string) string { return prefix + strconv.Itoa(a.req.Number) }

// finish picks the dialect's word for why the reply ended.
func (a *answer) finish(stop, calls, length, refusal string) string {
	switch {
	case a.Finish == Length:
		return length
	case a.Finish == Refusal:
		return refusal
	case a.Finish != "":
		return a.Finish
	case len(a.Calls) > 0:
		return calls
	}
	return stop
}

// withUsage adds usage to o, unless the script says to report none.
func (a *answer) withUsage(o, usage object) object {
	if !a.NoUsage {
		o["usage"] = usage
	}
	return o
}

// event writes one server-sent event. An object's type is also the event's name.
func (a *answer) event(data object) {
	if name, ok := data["type"]; ok {
		_, _ = fmt.Fprintf(a.w, "event: %s\n", name)
	}
	_, _ = fmt.Fprintf(a.w, "data: %s\n\n", encode(data))
}

// deltas hands text to send in n pieces of about equal size, cut between
// characters. Zero means two.
func (a *answer) deltas(text string, n int, send func(piece string)) {
	for left := cmp.Or(n, 2); text != ""; left-- {
		cut := max(len(text)/max(left, 1), 1)
		for cut < len(text) && !utf8.RuneStart(text[cut]) {
			cut++
		}
		send(text[:cut])
		a.sentDelta()
		text = text[cut:]
	}
}

func (a *answer) sentDelta() {
	_ = http.NewResponseController(a.w).Flush()
	pause(a.req.Context, a.Gap)
	if a.Break {
		abort()
	}
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	data := encode(body)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(status)
	_, _ = w.Write(data)
}
