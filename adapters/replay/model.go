package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Model is an [llm.Model] that answers from a recording.
//
// A request must equal a recorded one in all but User and NoStream, though one
// with no MaxTokens also matches one that had a cap. Identical requests get
// their answers in the recorded order, and then the last one again.
type Model struct {
	path    string
	answers map[string][]answer // By fingerprint.

	mu     sync.Mutex
	queues map[question][]answer // What is left for each question asked so far.
}

type question struct {
	fingerprint string
	maxTokens   int
}

type answer struct {
	take, maxTokens int
	// response stays encoded, so that each caller gets a copy of its own.
	response []byte
}

// Open reads the recording at path. It never changes the file, and passes over
// a last line that a crash tore.
func Open(path string) (*Model, error) {
	file, err := openFile(path, os.O_RDONLY)
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	defer file.Close()
	m := &Model{path: path, answers: map[string][]answer{}, queues: map[question][]answer{}}
	if _, err := read(file, m.add); err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	return m, nil
}

func (m *Model) add(e entry) error {
	own, err := fingerprint(*e.Request)
	if err != nil {
		return err
	}
	response, err := encode(e.Response)
	for _, key := range append(e.Keys, own) {
		m.answers[key] = append(m.answers[key], answer{e.Take, e.Request.MaxTokens, response})
	}
	return err
}

// Stream implements [llm.Model]. Each part of the answer comes as one delta. A
// request that was not recorded fails with an [llm.BadRequest].
func (m *Model) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return func(yield func(llm.Event, error) bool) {
		if err := ctx.Err(); err != nil {
			yield(llm.Event{}, &llm.Error{Kind: llm.Cancelled, Message: err.Error(), Unbilled: true, Err: err})
			return
		}
		resp, err := m.respond(req)
		if err != nil {
			yield(llm.Event{}, &llm.Error{Kind: llm.BadRequest, Message: err.Error(), Unbilled: true})
			return
		}
		for _, p := range resp.Message.Parts {
			ev := llm.Event{Text: p.Text}
			if p.Kind == llm.PartReasoning {
				ev = llm.Event{Reasoning: p.Text}
			}
			if p.Text != "" && !req.NoStream && !yield(ev, nil) {
				return
			}
		}
		yield(llm.Event{Response: resp}, nil)
	}
}

func (m *Model) respond(req llm.Request) (resp *llm.Response, err error) {
	key, err := fingerprint(req)
	if err != nil {
		return nil, fmt.Errorf("the request is not valid: %w", err)
	}
	if a, ok := m.next(question{key, req.MaxTokens}); ok {
		err = json.Unmarshal(a.response, &resp)
		return resp, err
	}
	hint := ""
	if len(m.answers[key]) > 0 {
		hint = fmt.Sprintf(" with max_tokens %d", req.MaxTokens)
	}
	return nil, fmt.Errorf("this request was not recorded%s in %s: %s; to record it, run on a live model with --record %[2]s",
		hint, m.path, preview(req))
}

func (m *Model) next(q question) (answer, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	queue, asked := m.queues[q]
	if !asked {
		queue = choose(m.answers[q.fingerprint], q.maxTokens)
	}
	if len(queue) == 0 {
		return answer{}, false
	}
	m.queues[q] = queue[min(1, len(queue)-1):]
	return queue[0], true
}

// choose returns the answers of the latest take that suits the cap. Within a
// take, those with the very same cap are preferred.
func choose(answers []answer, maxTokens int) []answer {
	otherCap := func(a answer) bool { return a.maxTokens != maxTokens }
	var latest []answer
	for _, a := range answers {
		switch {
		case maxTokens != 0 && otherCap(a):
		case len(latest) == 0 || a.take > latest[0].take:
			latest = []answer{a}
		case a.take == latest[0].take:
			latest = append(latest, a)
		}
	}
	if exact := slices.DeleteFunc(slices.Clone(latest), otherCap); len(exact) > 0 {
		return exact
	}
	return latest
}

// preview quotes the start of the latest prompt. It ends between words,
// as a key cut in half would get past a redactor.
func preview(req llm.Request) string {
	const limit = 80
	prompt := req.System
	for _, message := range req.Messages {
		if message != nil && message.Role == llm.RoleUser {
			prompt = message.Text()
		}
	}
	if len(prompt) > limit {
		start := strings.TrimRightFunc(strings.ToValidUTF8(prompt[:limit], ""), func(r rune) bool { return r > ' ' && r <= '~' })
		prompt = start + "..."
	}
	return fmt.Sprintf("%q (messages: %d)", prompt, len(req.Messages))
}
