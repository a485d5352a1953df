package overflow

import (
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// LeastTokens returns fewer tokens than any model makes of a request. It leaves
// out what some chat templates do: reasoning, a message that calls tools, and schemas.
func LeastTokens(req llm.Request) int64 {
	n := pieces(req.System)
	for _, m := range req.Messages {
		if len(m.Calls()) > 0 {
			continue
		}
		for _, p := range m.Parts {
			switch {
			case p.Result != nil:
				n += pieces(p.Result.Content)
			case p.Kind == llm.PartText && m.Role == llm.RoleAssistant:
				n += pieces(p.Text[max(0, strings.LastIndex(p.Text, "</think>")):])
			case p.Kind == llm.PartText:
				n += pieces(p.Text)
			}
		}
	}
	if req.ToolChoice != llm.NoTools {
		for _, t := range req.Tools {
			n += pieces(t.Description)
		}
	}
	return n - n/10 // For the few tokens that do span two pieces.
}

// pieces counts the stretches of text that tokenizers keep apart: words, numbers,
// and punctuation that no word takes as its first character.
func pieces(text string) (n int64) {
	const ideographsInAToken = 4 // Ordinary text has fewer than two.
	var letters, ideographs, marks int
	for _, r := range text {
		switch {
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) || r == '\'' && letters > 0:
			if unicode.Is(unicode.Han, r) {
				ideographs++
			}
			if letters == 0 || ideographs > ideographsInAToken {
				n, ideographs = n+1, min(ideographs, 1)
			}
			if marks == 1 {
				n--
			}
			letters, marks = letters+1, 0
		case unicode.IsSpace(r) || strings.ContainsRune("<>/", r): // Some models have one token for a whole HTML tag.
			letters, ideographs, marks = 0, 0, 0
		default:
			if marks == 0 {
				n++
			}
			letters, ideographs, marks = 0, 0, marks+1
		}
	}
	return n
}
