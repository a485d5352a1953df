package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// A reply that goes to a client of its own dialect is passed on as it is. It is
// judged by the rules of [Decode], but only the pieces that can change the verdict
// or the usage are decoded.

// Judge checks a whole reply, and returns its usage and its fields. Bare means a
// reply that has no finish reason, such as embeddings. The error is an [*llm.Error].
func Judge(fields jsonscan.Members, body []byte, d Decoder, bare bool) (*llm.Usage, jsonscan.Members, error) {
	r, finished, doubtful := d.Reply(), bare, hasValue(body, `"error"`)
	fields, err := jsonscan.Object(fields, body, func(name, value []byte) {
		if string(name) == "finish_reason" || string(name) == "stop_reason" || string(name) == "status" {
			finished, doubtful = true, doubtful || Meaning(Text(jsonscan.Text(value))) == ""
		}
	})
	switch body = bytes.TrimSpace(body); {
	case len(body) == 0:
		err = Errorf(llm.Truncated, "the reply is empty")
	case err != nil:
		err = Errorf(llm.Malformed, "the reply is not a JSON object: %v", err)
	case doubtful || !finished:
		err = decodeJSON(bytes.NewReader(body), d)
	default:
		if r.finish = llm.FinishStop; fields.Get("usage") != nil {
			err = d.Whole(slices.Concat([]byte(`{"usage":`), fields.Get("usage"), []byte("}")))
		}
	}
	return r.usage(), fields, err
}

// Relay reads an event stream, and gives pass each event that is not an error.
// Output says whether any of the answer has come by then, and notable whether the
// event was decoded. The error is an [*llm.Error].
func Relay(body io.Reader, d Decoder, pass func(ev sse.Event, output, notable bool)) (*llm.Usage, error) {
	r := d.Reply()
	if err := relay(sse.NewReader(body), d, pass); err != nil {
		return r.usage(), failure(err, r)
	}
	return r.usage(), nil
}

func relay(events *sse.Reader, d Decoder, pass func(sse.Event, bool, bool)) error {
	r, output := d.Reply(), false
	for !r.ended {
		ev, err := events.Next()
		if err != nil {
			return endOfEvents(err, events.Stray(), r)
		}
		if ev.Unclosed && !isObject(ev.Data) && string(ev.Data) != "[DONE]" {
			continue // Torn, so the client could make nothing of it.
		}
		decoded := !output || notable(ev)
		if decoded {
			if err := takeEvent(ev, d); err != nil {
				return err
			}
			r.deltas = r.deltas[:0]
			// The name also reveals output of a type that the decoder does not know.
			output = output || r.begun() || strings.HasSuffix(ev.Name, "delta") && ev.Name != "message_delta"
		}
		if r.ended && !r.complete() {
			break // The end marker would pass for a clean finish.
		}
		pass(ev, output, decoded)
	}
	return afterEvents(events.Stray(), r)
}

// notable reports whether an event may hold usage, an error or the end.
func notable(ev sse.Event) bool {
	switch ev.Name {
	case "error", "message_stop", "response.completed", "response.incomplete", "response.failed":
		return true
	}
	// Each search starts with a rare letter, which makes it quick.
	return !bytes.HasPrefix(ev.Data, []byte("{")) || hasValue(ev.Data, `ge"`) || hasValue(ev.Data, `_reason"`) || hasValue(ev.Data, `rror"`)
}

// hasValue reports whether JSON has the end of a name or string that no null
// follows. Inside a string a quote is escaped, so content seldom matches.
func hasValue(data []byte, ending string) bool {
	for {
		i := bytes.Index(data, []byte(ending))
		if i < 0 {
			return false
		}
		if data = data[i+len(ending):]; !bytes.HasPrefix(data, []byte(":null")) && !bytes.HasPrefix(data, []byte(": null")) {
			return true
		}
	}
}

func (r *Reply) begun() bool {
	return slices.ContainsFunc(r.drafts, func(d *Draft) bool { return len(d.text) > 0 || d.Kind == llm.PartToolCall })
}

// ReadInto appends a reply of at most [MaxReplyBytes] to dst. The error is an [*llm.Error].
func ReadInto(dst []byte, body io.Reader) ([]byte, error) {
	for len(dst) <= MaxReplyBytes {
		dst = slices.Grow(dst, 512)
		n, err := body.Read(dst[len(dst):cap(dst)])
		if dst = dst[:len(dst)+n]; errors.Is(err, io.EOF) {
			return dst, nil
		} else if err != nil {
			return dst, failure(err, &Reply{})
		}
	}
	return nil, tooLarge()
}
