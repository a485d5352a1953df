package codingcli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

const (
	// maxLine limits one event. The largest hold a tool's output or an image.
	maxLine = 64 << 20
	// maxStderr is how much to keep from the end of standard error.
	maxStderr = 64 << 10
	// maxTokens is far more than any run uses.
	maxTokens = 1 << 40
)

// Transcript is what a run's events have shown so far.
type Transcript struct {
	// Text is the answer, if the run were to end here.
	Text       string
	Structured json.RawMessage
	Model      string
	RawFinish  string
	Usage      *llm.Usage
	// Ended means that the CLI said that it was done.
	Ended bool
	// Failure is the CLI's own report that the run failed. Only an event that
	// the CLI marks as an error may set it, never the words of an answer.
	Failure *llm.Error
	// MayHaveSpent means that a model call may have gone through, so that a
	// later rejection does not make the run free.
	MayHaveSpent bool
	// Metered means that the CLI said that it was paying by use.
	Metered bool
	// Stop means that the CLI must be ended at once. Failure says why.
	Stop bool
}

// AddUsage counts one more model call.
func (t *Transcript) AddUsage(u llm.Usage) {
	if t.Usage == nil {
		t.Usage = &llm.Usage{}
	}
	// A count that is negative, or so large that sums overflow, would lower the bill.
	add := func(sum *int64, n int64) {
		t.Usage.Partial = t.Usage.Partial || n < 0
		*sum = min(*sum+min(max(n, 0), maxTokens), maxTokens)
	}
	add(&t.Usage.Input, u.Input)
	add(&t.Usage.CacheRead, u.CacheRead)
	add(&t.Usage.CacheWrite, u.CacheWrite)
	add(&t.Usage.Output, u.Output)
	add(&t.Usage.Reasoning, u.Reasoning)
	if u.Cost != nil {
		if t.Usage.Cost == nil {
			t.Usage.Cost = new(money.USD)
		}
		*t.Usage.Cost = min(*t.Usage.Cost+*u.Cost, money.Max)
	}
}

// Cost reads a CLI's estimate. It returns nil for none, and for zero, which is
// also what a CLI says of a model whose price it does not know.
func Cost(dollars json.Number) *money.USD {
	if cost, err := money.Parse(dollars.String()); err == nil && cost > 0 {
		return &cost
	}
	return nil
}

func (t *Transcript) response() *llm.Response {
	r := &llm.Response{Message: llm.AssistantText(t.Text), RawFinish: t.RawFinish, Model: t.Model, Usage: t.Usage}
	switch {
	case t.Failure == nil && t.Ended:
		r.Finish = llm.FinishStop
	case t.Failure != nil && t.Failure.Kind == llm.CutOff:
		r.Finish = llm.FinishLength
	case t.Failure != nil && t.Failure.Kind == llm.Refused:
		r.Finish = llm.FinishRefusal
	}
	if t.Usage != nil && r.Finish == "" {
		t.Usage.Partial = true
	}
	return r
}

// Decoder reads one CLI's output, for one run.
type Decoder struct {
	// Event folds one line of JSON into the transcript. Make it with [Events].
	Event func(t *Transcript, line []byte) error
	// Stderr, if set, explains a non-zero exit that no event did. It may return nil.
	Stderr func(text string) *llm.Error
}

// Events turns a function of decoded events into a [Decoder]'s Event.
func Events[E any](read func(*Transcript, *E)) func(*Transcript, []byte) error {
	return func(t *Transcript, line []byte) error {
		var event E
		err := json.Unmarshal(line, &event)
		// Events reuse a field's name with other types. The rest is still decoded.
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
			return err
		}
		read(t, &event)
		return nil
	}
}

// output decodes standard output as it comes, and holds only the current line.
type output struct {
	Transcript
	decoder Decoder
	line    []byte
	events  int
	err     error
}

func (o *output) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if o.err != nil {
			break
		}
		if len(o.line)+len(piece) > maxLine {
			o.err = fmt.Errorf("event %d is over the limit of %d MiB", o.events+1, maxLine>>20)
			break
		}
		o.line = append(o.line, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			o.err = o.decode()
		}
	}
	return len(p), o.err
}

// finish reads a last line that lacks its newline. If that is only part of an
// event, the run had more to say, whatever came before.
func (o *output) finish() {
	if o.err == nil && o.decode() != nil {
		o.Ended = false
	}
}

func (o *output) decode() error {
	line := bytes.TrimSpace(o.line)
	o.line = o.line[:0]
	if !bytes.HasPrefix(line, []byte("{")) {
		return nil // Wrapper scripts and version managers print banners.
	}
	o.events++
	if err := o.decoder.Event(&o.Transcript, line); err != nil {
		return fmt.Errorf("event %d: %w", o.events, err)
	}
	if o.Stop {
		return o.Failure
	}
	return nil
}
