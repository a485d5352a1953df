package schema

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

// MaxEdits is the most brackets, commas and quotes that one repair changes.
const MaxEdits = 24

// Status is what [Schema.Repair] made of an answer.
type Status string

// The statuses.
const (
	Valid         Status = "valid"         // It was JSON already. It may not fit the schema.
	Repaired      Status = "repaired"      // Exactly one repair fits the schema.
	Ambiguous     Status = "ambiguous"     // Several do, so any would be a guess.
	Unrecoverable Status = "unrecoverable" // None does, or the search gave up.
)

// Repair is the result of [Schema.Repair].
type Repair struct {
	Status Status `json:"status"`
	// Text is the repaired JSON, or else the answer as it was.
	Text  string `json:"text"`
	Edits []Edit `json:"edits"`
	// Reason says why an answer was not repaired.
	Reason string `json:"reason"`
}

// Edit is one change to an answer.
//
//	Op       Token
//	strip    fence, leading, trailing   text outside the value
//	insert   [ ] { } , "                the quote closes a key
//	delete   [ ] { } ,
//	replace  :                          in place of a comma after a key
type Edit struct {
	Op    string `json:"op"`
	Token string `json:"token"`
	// Offset is the place in the answer as it was, in code points.
	Offset int `json:"offset"`
}

// Repair makes JSON of an answer that has text around it or slips in its
// punctuation, if exactly one way of doing so fits the schema. It never changes
// a key or a value, and never closes an answer that was cut off. Its time is
// linear in the answer's length: past a fixed effort per byte it gives up.
func (s *Schema) Repair(answer string) Repair {
	if _, err := canon.Decode([]byte(answer)); err == nil {
		return Repair{Status: Valid, Text: answer, Edits: []Edit{}}
	}
	decline := func(status Status, reason string) Repair {
		return Repair{Status: status, Text: answer, Edits: []Edit{}, Reason: reason}
	}

	search := newSearch(s.root, len(answer))
	blocks, unclosed := fencedBlocks(answer)
	switch {
	case blocks == nil:
		search.in(block{body: answer, fence: -1})
	case unclosed:
		return decline(Unrecoverable, "the answer ends inside a code fence")
	}
	for _, b := range blocks {
		search.in(b)
	}

	switch found := search.found; {
	case search.ambiguous:
		return decline(Ambiguous, "more than one repair fits the schema")
	case search.effort < 0:
		return decline(Unrecoverable, "there are too many possible repairs to try")
	case found == nil:
		return decline(Unrecoverable, fmt.Sprintf("no repair of up to %d edits fits the schema", MaxEdits))
	default:
		return Repair{Status: Repaired, Text: found.text, Edits: found.block.report(answer, found.edits)}
	}
}

// A block is a part of the answer that may hold the value.
type block struct {
	body         string
	start, fence int // where the body and its fence, if any, begin in the answer
}

// fencedBlocks returns the answer's closed code fences, and whether one is left
// open. A fence ends its line, so backticks in a JSON string are never one.
func fencedBlocks(answer string) (blocks []block, unclosed bool) {
	var open block
	end := 0
	for line := range strings.Lines(answer) {
		start := end
		end += len(line)
		line = strings.TrimRight(line, space)
		at := strings.LastIndex(line, "```")
		switch {
		case at < 0:
		case unclosed && at+3 == len(line):
			body := strings.TrimRight(answer[open.start:start+len(strings.TrimRight(line, "`"))], " \t")
			open.body = strings.TrimSuffix(strings.TrimSuffix(body, "\n"), "\r")
			blocks, unclosed = append(blocks, open), false
		case !unclosed && !strings.ContainsAny(line[at:], "\" \t{["):
			open, unclosed = block{start: end, fence: start + at}, true
		}
	}
	return blocks, unclosed
}

// edited returns text from start on with edits, which are in order and count
// bytes, applied. An insertion goes before any space at its offset.
func edited(text string, start int, edits []Edit) string {
	var out []byte
	for _, e := range edits {
		if e.Token == "leading" {
			continue
		}
		out, start = append(out, text[start:e.Offset]...), e.Offset
		switch {
		case e.Op == "strip":
			return string(out)
		case e.Op == "delete":
			start++
		case e.Op == "replace":
			out, start = append(out, e.Token...), start+1
		case e.Token == `"`: // Space before it belongs to the key.
			out = append(out, e.Token...)
		default:
			out = slices.Insert(out, len(bytes.TrimRight(out, space)), e.Token[0])
		}
	}
	return string(out) + text[start:]
}

// report lists strips, then quotes, then the rest, and turns byte offsets in the
// block into code points in the answer.
func (b block) report(answer string, edits []Edit) []Edit {
	if b.fence >= 0 {
		edits = slices.Insert(edits, 0, Edit{"strip", "fence", b.fence - b.start})
	}
	for i := range edits {
		edits[i].Offset = canon.Len(answer[:b.start+edits[i].Offset])
	}
	rank := func(e Edit) int {
		switch {
		case e.Op == "strip":
			return 0
		case e.Token == `"`:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(edits, func(a, b Edit) int { return rank(a) - rank(b) })
	return edits
}
