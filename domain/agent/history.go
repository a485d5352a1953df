package agent

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// history is all that a session knows. Tool calls enter it only together with
// their results, so it is valid at every moment.
type history struct {
	// transcript is never trimmed.
	transcript []*llm.Message
	// shown is the transcript with oversized results clipped, and tokens[i] the
	// estimated size of shown[:i+1].
	shown  []*llm.Message
	tokens []int
	// bytes is about how much memory the transcript takes.
	bytes int
	// prompts holds the index at which each turn starts.
	prompts []int
	cut     cut
	// states holds each plugin's state, by its name.
	states map[string]json.RawMessage
	// latest is the last turn that began, or nil.
	latest *turn
}

// cut is where the model's view of the transcript starts. Its JSON form is a
// stored format.
type cut struct {
	From int `json:"from"`
	// Summary stands for what came before From.
	Summary string `json:"summary,omitempty"`
}

// cutSuffix follows the key of the step for which a cut was made.
const cutSuffix = ".cut"

func (h *history) add(messages ...*llm.Message) {
	for _, m := range messages {
		h.tokens = append(h.tokens, h.size(0, len(h.shown))+estimate(m))
		h.transcript, h.shown, h.bytes = append(h.transcript, m), append(h.shown, m), h.bytes+weigh(m)
	}
}

// weigh estimates a message's memory, in which images and a provider's state count by their bytes.
func weigh(m *llm.Message) int {
	const overhead = 512
	bytes := overhead + estimate(m)*bytesPerToken
	for _, p := range m.Parts {
		if p.Image != nil {
			bytes += len(p.Image.Data)
		}
		if p.State != nil {
			bytes += len(p.State.Data)
		}
	}
	return bytes
}

// size estimates the tokens of shown[from:to].
func (h *history) size(from, to int) int {
	switch {
	case from >= to:
		return 0
	case from == 0:
		return h.tokens[to-1]
	}
	return h.tokens[to-1] - h.tokens[from-1]
}

// show replaces a message in the model's view.
func (h *history) show(i int, m *llm.Message) {
	change := estimate(m) - h.size(i, i+1)
	h.shown[i] = m
	for ; i < len(h.tokens); i++ {
		h.tokens[i] += change
	}
}

// begin starts a turn, and ends the one before it where it stands. A prompt
// that got no reply is taken back, so that asking again does not say it twice.
func (h *history) begin(start opening) *turn {
	number := 1
	if t := h.latest; t != nil {
		number = t.number + 1
		if t.round != nil {
			h.add(t.round.messages()...)
		} else if n := len(h.transcript) - 1; t.unanswered() {
			h.transcript, h.shown, h.tokens, h.prompts = h.transcript[:n], h.shown[:n], h.tokens[:n], h.prompts[:len(h.prompts)-1]
		}
	}
	h.prompts = append(h.prompts, len(h.transcript))
	h.add(start.Prompt)
	h.latest = &turn{opening: start, history: h, number: number}
	return h.latest
}

// snapshot returns the transcript as the next turn would find it.
func (h *history) snapshot() []*llm.Message {
	messages := slices.Clone(h.transcript)
	switch t := h.latest; {
	case t != nil && t.round != nil:
		return append(messages, t.round.messages()...)
	case t != nil && t.unanswered():
		return messages[:len(messages)-1]
	}
	return messages
}

// CheckHistory says why a provider would refuse a conversation, if one would:
// it must start with the user, and each tool call must be followed at once by
// exactly one result.
func CheckHistory(messages []*llm.Message) error {
	if len(messages) > 0 && messages[0].Role != llm.RoleUser {
		return fmt.Errorf("message 1 is from the %s, not the user", messages[0].Role)
	}
	var open []string
	for i, m := range messages {
		for _, p := range m.Parts {
			if p.Result == nil {
				continue
			}
			at := slices.Index(open, p.Result.CallID)
			if at < 0 {
				return fmt.Errorf("message %d holds a result for %s, which is no open call", i+1, p.Result.CallID)
			}
			open = slices.Delete(open, at, at+1)
		}
		if len(open) > 0 {
			break
		}
		for _, call := range m.Calls() {
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("call %s has no result", open[0])
	}
	return nil
}
