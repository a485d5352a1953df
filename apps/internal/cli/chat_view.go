package cli

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/llm-kit-go/llm-kit/domain/agent"
)

// turnView prints a turn: the model's words to stdout, and the rest to stderr.
type turnView struct {
	*app
	// spoke means that the latest reply came as deltas, and midLine that the last did not end a line.
	spoke, midLine bool
	result         *agent.Result
}

func (v *turnView) show(e agent.Event) error {
	switch e.Type {
	case agent.TextDelta:
		v.spoke = true
		return v.say(e.Text)
	case agent.CompletionStart:
		v.spoke = false
	case agent.CompletionEnd:
		return v.endLine()
	case agent.ToolCall:
		v.aside("→ " + e.Tool + " " + e.Text)
	case agent.ToolResult:
		if e.Error != "" {
			v.aside("✗ " + e.Tool + ": " + e.Error)
		} else {
			v.aside("← " + e.Tool + ": " + e.Text)
		}
	case agent.ToolInterrupted:
		v.notef("%s was running when the turn was interrupted, and may have taken effect", e.Tool)
	case agent.Compacted:
		v.aside(fmt.Sprintf("the first %d messages are no longer shown to the model", e.Messages))
	case agent.TurnEnd:
		return v.end(e)
	}
	return nil
}

func (v *turnView) end(e agent.Event) error {
	v.result = e.Result
	if !v.spoke && e.Stop.Settled() {
		if err := v.say(v.result.Text); err != nil {
			return err
		}
	}
	err := v.endLine()
	if v.result.Model != "" && e.Stop != agent.Waiting {
		tokens, cost := describeTokens(v.result.Usage), describeSpend(v.result.Cost)
		if v.result.Usage.Total() == 0 {
			tokens = "tokens not reported"
		}
		if v.result.Unpriced && v.result.Cost.Total() == 0 {
			cost = "cost unknown"
		}
		v.aside(strings.Join([]string{v.result.Model, tokens, cost, e.Duration.Round(time.Millisecond).String()}, " · "))
	}
	return err
}

func (v *turnView) say(text string) error {
	if isTerminal(v.stdout) {
		text = inert(text)
	}
	if text == "" {
		return nil
	}
	v.midLine = !strings.HasSuffix(text, "\n")
	_, err := io.WriteString(v.stdout, text)
	return err
}

func (v *turnView) endLine() error {
	if !v.midLine {
		return nil
	}
	return v.say("\n")
}

// aside writes one line to stderr, which on a terminal is dim and does not wrap.
func (a *app) aside(text string) {
	text = oneLine(a.settings.Redactor.String(text))
	if isTerminal(a.stderr) {
		if text = clip(text, width(a.stderr)); a.settings.Env.Get("NO_COLOR") == "" && a.settings.Env.Get("TERM") != "dumb" {
			text = "\x1b[2m" + text + "\x1b[0m"
		}
	}
	fmt.Fprintln(a.stderr, text)
}

// showApproval prints a call whole, with what a terminal would hide spelt out:
// a person must see all that they agree to.
func (a *app) showApproval(call agent.Approval) {
	var b strings.Builder
	for _, r := range a.settings.Redactor.Known(string(call.Arguments)) {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	fmt.Fprintf(a.stderr, "Approval needed: %s %s\n", call.Tool, &b)
}
