package redact

import "strings"

// Stream is [Redactor.Known] for a text that comes in pieces, which may split a value.
// It is not safe for concurrent use.
type Stream struct {
	redactor *Redactor
	held     string
}

// Stream returns a stream at the start of a text.
func (r *Redactor) Stream() Stream { return Stream{redactor: r} }

// Next takes a piece and returns what can be shown. It holds back only an ending
// that could be the start of a value.
func (s *Stream) Next(piece string) string {
	if piece == "" {
		return ""
	}
	text := s.redactor.Known(s.held + piece)
	safe := s.redactor.openFrom(text)
	s.held = text[safe:]
	return text[:safe]
}

// Rest returns what is held back, once the text has ended.
func (s *Stream) Rest() (rest string) {
	rest, s.held = s.held, ""
	return rest
}

// openFrom returns the place of the longest ending of text that a long value starts with.
func (r *Redactor) openFrom(text string) int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	from := len(text)
	for _, v := range r.values {
		for i := max(len(text)-len(v.text), 0); v.long && i < from; i++ {
			if text[i] == v.text[0] && strings.HasPrefix(v.text, text[i:]) {
				from = i
			}
		}
	}
	return from
}
