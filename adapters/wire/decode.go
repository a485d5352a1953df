package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"

	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Decode reads the body of a successful HTTP reply, and yields what
// [llm.Model] promises. The first byte shows whether the body is JSON or an
// event stream, since servers ignore requests to stream and mislabel replies.
//
// If reading fails with an [*llm.Error], that is the failure. Messages are the
// provider's own: pass them through [Scrub] before they are shown.
func Decode(body io.Reader, d Decoder) iter.Seq2[llm.Event, error] {
	return func(yield func(llm.Event, error) bool) {
		r := d.Reply()
		flush := func() bool {
			for _, delta := range r.deltas {
				if !yield(delta, nil) {
					return false
				}
			}
			r.deltas = r.deltas[:0]
			return true
		}
		switch err := decode(body, d, flush); {
		case errors.Is(err, errLeft):
		case err != nil:
			yield(llm.Event{}, failure(err, r))
		case flush():
			yield(llm.Event{Response: r.response()}, nil)
		}
	}
}

var errLeft = errors.New("the caller left the loop")

func decode(body io.Reader, d Decoder, flush func() bool) error {
	in := bufio.NewReaderSize(body, 16) // Larger reads pass the buffer by.
	first, err := skipPadding(in)
	switch _, byLine := d.(LineDecoder); {
	case err != nil:
		return err
	case byLine && first == '{':
		return decodeEvents(newLineReader(in), d, flush)
	case first == '{' || first == '[':
		return decodeJSON(in, d)
	}
	return decodeEvents(sse.NewReader(in), d, flush)
}

// skipPadding drops a byte order mark, and the blanks with which busy servers
// keep a connection open. It returns the next byte without consuming it.
func skipPadding(in *bufio.Reader) (rune, error) {
	for {
		c, _, err := in.ReadRune()
		if err != nil {
			return 0, err
		}
		if c != '\ufeff' && c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c, in.UnreadRune()
		}
	}
}

// ReadAll reads a reply of at most [MaxReplyBytes].
func ReadAll(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, MaxReplyBytes+1))
	if len(data) > MaxReplyBytes {
		return nil, tooLarge()
	}
	return data, err
}

func tooLarge() error {
	return Errorf(llm.Malformed, "the reply is over the limit of %d MiB%s", MaxReplyBytes>>20, askForLess)
}

const (
	askForLess = ": set a lower output cap, or check that the address is a model's"
	// maxValues bounds what decoding takes, since two bytes of JSON can become a struct of hundreds.
	maxValues = 2_000_000
)

// checkValues counts the commas outside strings.
func checkValues(data []byte) error {
	if len(data) <= maxValues {
		return nil
	}
	values := 1
	for c := range outsideStrings(data) {
		if c == ',' {
			values++
		}
	}
	if values > maxValues {
		return Errorf(llm.Malformed, "the reply is over the limit of %d JSON values%s", maxValues, askForLess)
	}
	return nil
}

func decodeJSON(in io.Reader, d Decoder) error {
	data, err := ReadAll(in)
	if err = cmp.Or(err, checkValues(data)); err != nil {
		return err
	}
	r := d.Reply()
	if data[0] == '{' {
		r.End()
		err = d.Whole(data)
	} else {
		err = decodeArray(data, d)
	}
	if err == nil && !r.complete() {
		if err = failureIn(data); err == nil {
			err = Errorf(llm.Malformed, "the reply holds no answer in this dialect: %s", data[:min(len(data), MaxErrorBytes)])
		}
	}
	return err
}

// decodeArray reads a stream that was sent as one array of its events.
func decodeArray(data []byte, d Decoder) error {
	for _, event := range elements(data) {
		if err := d.Event(event); err != nil {
			return err
		}
	}
	return nil
}

func decodeEvents(events eventReader, d Decoder, flush func() bool) error {
	r := d.Reply()
	for !r.ended {
		ev, err := events.Next()
		if err != nil {
			return endOfEvents(err, events.Stray(), r)
		}
		if err := takeEvent(ev, d); err != nil {
			return err
		}
		if !flush() {
			return errLeft
		}
	}
	return afterEvents(events.Stray(), r)
}

func takeEvent(ev sse.Event, d Decoder) error {
	if err := checkValues(ev.Data); err != nil {
		return err
	}
	switch data := bytes.TrimSpace(ev.Data); {
	case ev.Name == "error":
		return Failure(data)
	case string(data) == "[DONE]":
		d.Reply().End()
	case len(data) == 0, ev.Name != "" && ev.Name != "message" && data[0] != '{': // A keep-alive.
	case ev.Unclosed && !isObject(data): // Torn, so the stream is judged without it.
	default:
		if err := d.Event(data); err != nil {
			return err
		}
	}
	if d.Reply().size > MaxReplyBytes {
		return tooLarge()
	}
	return nil
}

// afterEvents judges a stream that has reached its end marker.
func afterEvents(stray []byte, r *Reply) error {
	if err := failureIn(stray); err != nil {
		return err
	}
	if !r.complete() {
		return Errorf(llm.Truncated, "the stream ended with no answer and no finish reason")
	}
	return nil
}

// endOfEvents judges a stream that stopped, for the given cause, without an end marker.
func endOfEvents(cause error, stray []byte, r *Reply) error {
	if err := failureIn(stray); err != nil {
		return err
	}
	e, _ := errors.AsType[*llm.Error](cause)
	switch {
	case errors.Is(cause, sse.ErrTooLarge):
		return Errorf(llm.Malformed, "%v%s", cause, askForLess)
	case e != nil && e.Kind == llm.Cancelled:
		return cause
	case r.complete():
		return nil // The answer is whole and paid for. At most its usage is lost.
	case errors.Is(cause, io.EOF) && len(stray) > 0 && len(r.drafts) == 0:
		return Errorf(llm.Malformed, "the reply is neither JSON nor an event stream: %s", plainText(stray))
	}
	return cause
}

func failure(err error, r *Reply) *llm.Error {
	e, ok := errors.AsType[*llm.Error](err)
	if !ok {
		e = &llm.Error{Kind: llm.Truncated, Message: "the reply broke off before it was finished", Err: err}
	}
	if resp := r.response(); len(resp.Message.Parts) > 0 || resp.Usage != nil || resp.RawFinish != "" {
		e.Response = resp
	}
	return e
}
