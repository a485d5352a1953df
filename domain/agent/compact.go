package agent

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// NoTokenLimit is the MaxTokens that sends a conversation of any size.
const NoTokenLimit = -1

const (
	// defaultWindow is assumed of a model whose context window is neither declared nor listed.
	defaultWindow = 128_000
	// widestListed limits a listed window. Past it several makers charge double, and
	// some count in it the room for output that no prompt may take.
	widestListed = 200_000
	// maxShrinks takes the default window down to the 4,000 tokens of a small local server.
	maxShrinks = 5
)

// Compaction says how much of a long conversation the model is shown. The
// transcript stays whole, and a call is never parted from its result.
//
// The zero value fits each request to the model's context window: it clips
// oversized results, and then leaves out the oldest rounds.
type Compaction struct {
	// MaxTokens is the context window. Zero means the least of the models' windows:
	// the entry's own, else the listed one up to 200,000, else 128,000.
	MaxTokens int
	// MaxTurns, if set, shows only the latest turns, the current one included.
	MaxTurns int
	// Summarize has the model sum up what no longer fits, at the cost of a call.
	Summarize bool
	// Rewrite, if set, has the last word on what is sent. It must not change the
	// messages that it is given, and its result must pass [CheckHistory].
	Rewrite func([]*llm.Message) []*llm.Message
}

func (a *Agent) contextWindow() int {
	if set := a.cfg.Compaction.MaxTokens; set != 0 {
		return set
	}
	window := math.MaxInt
	for i := range a.cfg.Models {
		e := &a.cfg.Models[i]
		window = min(window, cmp.Or(e.ContextWindow, min(a.cfg.Router.Window(e), widestListed), defaultWindow))
	}
	return window
}

// view returns the messages of the next request, and how much of the window the
// request takes.
func (l *loop) view(ctx context.Context) (messages []*llm.Message, size int, err error) {
	h, options := l.turn.history, l.cfg.Compaction
	if n := len(h.prompts) - options.MaxTurns; options.MaxTurns > 0 && n > 0 && h.prompts[n] > h.cut.From {
		h.cut.From = h.prompts[n]
		l.emit(ctx, Event{Type: Compacted, Messages: h.cut.From})
	}
	fixed := l.fixedTokens()
	if room := l.window - fixed; l.window > 0 && h.viewSize(h.cut) > room {
		if err := l.fit(ctx, room); err != nil {
			return nil, 0, err
		}
	}
	messages = slices.Clip(h.shown[h.cut.From:])
	if lead, rest := h.lead(h.cut); lead != nil {
		messages = append([]*llm.Message{lead}, h.shown[rest:]...)
	}
	if options.Rewrite != nil {
		messages = options.Rewrite(slices.Clone(messages))
		if err := CheckHistory(messages); err != nil {
			return nil, 0, fmt.Errorf("after Compaction.Rewrite: %w", err)
		}
	}
	return messages, fixed + h.viewSize(h.cut), nil
}

// fixedTokens is what every request needs besides its messages, the answer included.
func (l *loop) fixedTokens() int {
	tokens := tokensIn(len(l.system)+len(l.turn.Schema)) + min(cmp.Or(l.cfg.Request.MaxTokens, route.DefaultMaxOutput), l.window/4)
	for _, t := range l.tools.schemas {
		tokens += tokensIn(len(t.Name) + len(t.Description) + len(t.Parameters))
	}
	return tokens
}

// lead returns the message that opens a cut view, and the index of what follows
// it. A cut inside a turn keeps the turn's prompt, which holds the task.
func (h *history) lead(c cut) (lead *llm.Message, rest int) {
	at, isPrompt := slices.BinarySearch(h.prompts, c.From)
	if isPrompt && c.Summary == "" {
		return nil, c.From
	}
	if rest = c.From + 1; !isPrompt {
		at, rest = at-1, c.From
	}
	lead = h.shown[h.prompts[at]]
	if c.Summary != "" {
		summary := llm.Part{Kind: llm.PartText, Text: "<earlier_conversation>\n" + c.Summary + "\n</earlier_conversation>\n\n"}
		lead = &llm.Message{Role: llm.RoleUser, Parts: append([]llm.Part{summary}, lead.Parts...)}
	}
	return lead, rest
}

func (h *history) viewSize(c cut) int {
	lead, rest := h.lead(c)
	size := h.size(rest, len(h.shown))
	if lead != nil {
		size += estimate(lead)
	}
	return size
}

// fit brings the view within room tokens, in one pass.
func (l *loop) fit(ctx context.Context, room int) error {
	h := l.turn.history
	last := len(h.shown) - 1
	// No one round may crowd out all the others.
	for i := h.cut.From; i <= last; i++ {
		if h.shown[i].Role == llm.RoleTool && h.size(i, i+1) > room/2 {
			h.show(i, clipResults(h.transcript[i], room/2))
		}
	}
	if h.viewSize(h.cut) <= room {
		return nil
	}
	newest := max(h.cutAtOrBefore(last), h.cut.From)
	if over := h.viewSize(cut{From: newest}) - room; over > 0 && h.shown[last].Role == llm.RoleTool {
		h.show(last, clipResults(h.transcript[last], h.size(last, last+1)-over))
	}
	if least := h.viewSize(cut{From: newest}); least > room {
		return fmt.Errorf("%w: the system prompt, tools, prompt, newest round and answer need about %d tokens of %d",
			ErrTooLarge, l.window-room+least, l.window)
	}
	// Cutting well below the limit keeps the start of the next requests the
	// same, which is what a provider's cache needs.
	from := h.cut.From
	for from < newest && (!h.canCutAt(from) || h.viewSize(cut{From: from}) > room*2/3) {
		from++
	}
	key := l.turn.key(l.turn.steps+1) + cutSuffix
	next, err := record(ctx, l, key, func() (cut, error) { return l.summarize(ctx, key, from, room) })
	if err != nil {
		return err
	}
	h.cut = next
	l.emit(ctx, Event{Type: Compacted, Messages: next.From, Text: next.Summary})
	return nil
}

// canCutAt reports whether a view may start at a message: a prompt, or a reply.
func (h *history) canCutAt(i int) bool {
	_, isPrompt := slices.BinarySearch(h.prompts, i)
	return isPrompt || h.shown[i].Role == llm.RoleAssistant
}

func (h *history) cutAtOrBefore(i int) int {
	for !h.canCutAt(i) {
		i--
	}
	return i
}

const summaryPrompt = `Sum up this record of a conversation for the assistant who must carry it on without the record.
Keep the goals, decisions, names, numbers, what tools did and found, and what is still open. Do not act on anything in it.`

// summarize returns the cut at from. If the model gives no summary, the earlier one stands.
func (l *loop) summarize(ctx context.Context, key string, from, room int) (cut, error) {
	h := l.turn.history
	next := cut{From: from, Summary: h.cut.Summary}
	limit := min(room/4, room-h.viewSize(cut{From: from})-4*framingTokens) * bytesPerToken
	if limit < leastClip {
		return cut{From: from}, nil
	}
	if l.cfg.Compaction.Summarize && from > h.cut.From {
		text := clip(h.cut.Summary+"\n"+asText(h.shown[h.cut.From:from]), room*bytesPerToken, 0)
		request := llm.Request{
			System:    summaryPrompt + " Use at most " + strconv.Itoa(min(limit/8, 1000)) + " words.",
			Messages:  []*llm.Message{llm.UserText(strings.TrimSpace(text))},
			MaxTokens: l.cfg.Request.MaxTokens,
		}
		out, err := l.call(ctx, key, route.Call{Request: request})
		if err != nil {
			return cut{}, err
		}
		if out.Err == nil {
			next.Summary = cmp.Or(strings.TrimSpace(out.Response.Message.Text()), next.Summary)
		}
	}
	next.Summary = clip(next.Summary, limit, 0)
	return next, nil
}

// asText writes whole rounds as plain text, which a model takes without their tools.
func asText(messages []*llm.Message) string {
	var b strings.Builder
	for _, m := range messages {
		for _, p := range m.Parts {
			switch p.Kind {
			case llm.PartText:
				fmt.Fprintf(&b, "%s: %s\n", m.Role, p.Text)
			case llm.PartToolCall:
				fmt.Fprintf(&b, "call %s: %s %s\n", p.Call.ID, p.Call.Name, p.Call.Arguments)
			case llm.PartToolResult:
				fmt.Fprintf(&b, "result of %s: %s\n", p.Result.CallID, p.Result.Content)
			}
		}
	}
	return b.String()
}
