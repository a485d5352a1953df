// Package tail keeps the end of a program's output.
package tail

import (
	"sync"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/ports/process"
)

const defaultMaxOutput = 1 << 20

// Buffer keeps the last bytes written to it. It is safe for concurrent use.
type Buffer struct {
	limit int

	mu      sync.Mutex
	ring    []byte // Grows to limit, then wraps around.
	oldest  int
	dropped bool
}

// New returns a Buffer of limit bytes. Zero means 1 MiB.
func New(limit int) *Buffer {
	if limit <= 0 {
		limit = defaultMaxOutput
	}
	return &Buffer{limit: limit}
}

func (t *Buffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fits := min(len(p), t.limit-len(t.ring))
	t.ring = append(t.ring, p[:fits]...)
	for rest := p[fits:]; len(rest) > 0; {
		n := copy(t.ring[t.oldest:], rest)
		rest, t.oldest, t.dropped = rest[n:], (t.oldest+n)%t.limit, true
	}
	return len(p), nil
}

// Output returns what is kept, from the start of a character.
func (t *Buffer) Output() process.Output {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.ring[t.oldest:]) + string(t.ring[:t.oldest])
	if t.dropped {
		for range utf8.UTFMax - 1 {
			if text != "" && !utf8.RuneStart(text[0]) {
				text = text[1:]
			}
		}
	}
	return process.Output{Text: text, Truncated: t.dropped}
}
