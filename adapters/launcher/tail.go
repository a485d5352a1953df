package launcher

import (
	"sync"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/ports/process"
)

const defaultMaxOutput = 1 << 20

// tail keeps the last bytes written to it.
type tail struct {
	limit int

	mu      sync.Mutex
	ring    []byte // Grows to limit, then wraps around.
	oldest  int
	dropped bool
}

func newTail(limit int) *tail {
	if limit <= 0 {
		limit = defaultMaxOutput
	}
	return &tail{limit: limit}
}

func (t *tail) Write(p []byte) (int, error) {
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

func (t *tail) output() process.Output {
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
