package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// An estimate of tokens errs high: prose takes about four bytes a token, and
// code and JSON about three.
const (
	bytesPerToken = 3
	framingTokens = 8
	imageTokens   = 1600
)

// leastClip is the size under which a clipped result would be of no use.
const leastClip = 256

func tokensIn(bytes int) int { return framingTokens + bytes/bytesPerToken }

func estimate(m *llm.Message) int {
	tokens := 0
	for i := range m.Parts {
		p := &m.Parts[i]
		n := len(p.Text)
		switch {
		case p.Image != nil:
			tokens += imageTokens
		case p.Call != nil:
			n += len(p.Call.Name) + len(p.Call.Arguments)
		case p.Result != nil:
			n += len(p.Result.Content)
		}
		tokens += tokensIn(n)
	}
	return tokens
}

// clean makes a result fit to send and to store. An error is often written with
// no thought of who reads it, so it is redacted in full. Data loses only our own keys.
func (a *Agent) clean(out *output) *output {
	limit := a.cfg.MaxResultBytes
	// The first cut spares the redactor a huge text, and leaves it whole secrets
	// in all that the second keeps.
	text := out.Text
	if len(text) > 2*limit+1<<16 {
		keep := limit + 1<<15
		text = text[:keep] + text[len(text)-keep:]
	}
	dropped := len(out.Text) - len(text)
	if out.Failed {
		text = a.redactor.String(text)
	} else {
		text = a.redactor.Known(text)
	}
	out.Text = strings.ToValidUTF8(clip(text, limit, dropped), "\uFFFD")
	return out
}

// clip takes the middle out of a text over limit bytes, since a log has its
// cause at the start and its verdict at the end. Gone is how much of the middle
// is out already.
func clip(text string, limit, gone int) string {
	if len(text) <= limit && gone == 0 {
		return text
	}
	const noteLength = 48
	keep := min(max(limit-noteLength, 0), len(text))
	head := strings.ToValidUTF8(text[:keep-keep/3], "")
	tail := strings.ToValidUTF8(text[len(text)-keep/3:], "")
	return fmt.Sprintf("%s\n[clipped: %d bytes left out]\n%s", head, gone+len(text)-keep, tail)
}

// clipResults returns a message of results in about so many tokens. Small
// results stay whole, and the large ones share what is left.
func clipResults(m *llm.Message, tokens int) *llm.Message {
	sizes := make([]int, len(m.Parts))
	for i, p := range m.Parts {
		sizes[i] = len(p.Result.Content)
	}
	slices.Sort(sizes)
	left, share := (tokens-len(sizes)*framingTokens)*bytesPerToken, 0
	for i, size := range sizes {
		if share = left / (len(sizes) - i); size > share {
			break
		}
		left -= size
	}
	clipped := &llm.Message{Role: m.Role, Parts: slices.Clone(m.Parts)}
	for i, p := range clipped.Parts {
		result := *p.Result
		result.Content = clip(result.Content, max(share, leastClip), 0)
		clipped.Parts[i].Result = &result
	}
	return clipped
}
