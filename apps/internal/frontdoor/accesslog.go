package frontdoor

import (
	"bufio"
	"errors"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/ports/meter"
)

// appendAccess appends a request's line in the access log. It names an error by
// its kind alone, since a provider's message may quote the prompt.
func appendAccess(line []byte, r *meter.Request, x *exchange) []byte {
	name := func(name string) []byte { return append(append(append(line, `,"`...), name...), `":`...) }
	text := func(field, value string) { line = jsonscan.Quote(name(field), value) }
	number := func(field string, value int64) { line = strconv.AppendInt(name(field), value, 10) }

	line = append(r.At.UTC().AppendFormat(append(line, `{"ts":"`...), time.RFC3339Nano), '"')
	text("key", r.Key)
	text("user", x.user)
	text("route", x.api.path)
	text("group", r.Group)
	if t := x.outcome.Tier; t != nil {
		text("deployment", t.ID)
		text("api_base", t.BaseURL)
		text("model", t.Model)
		number("order", int64(t.Order))
	}
	number("status", int64(r.Status))
	number("latency_ms", r.Latency.Milliseconds())
	number("prompt_tokens", r.Usage.Prompt())
	number("completion_tokens", r.Usage.Output)
	number("spent_nano_usd", int64(r.Spent))
	number("held_nano_usd", int64(r.Held))
	if line = strconv.AppendBool(name("stream"), x.stream); r.Failure != "" {
		text("error", string(r.Failure))
	}
	return append(line, "}\n"...)
}

// logFile is an access log on disk, written within a second. It is safe for concurrent use.
type logFile struct {
	path string
	warn func(error)

	mu   sync.Mutex
	file *os.File
	out  *bufio.Writer
	due  bool
}

// openLog opens a private file to append to. Warn hears of lines that were lost.
func openLog(path string, warn func(error)) (*logFile, error) {
	l := &logFile{path: path, warn: warn}
	return l, l.reopen()
}

// reopen starts on the file that is now at the log's path, after a rotation.
func (l *logFile) reopen() error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		err = errors.Join(l.out.Flush(), l.file.Close())
	}
	l.file, l.out = file, bufio.NewWriterSize(file, 64<<10)
	return err
}

// Write takes one line. It never splits one between writes, so processes can share a file.
func (l *logFile) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(line) > l.out.Available() {
		l.flush()
	}
	if !l.due {
		l.due = true
		time.AfterFunc(time.Second/4, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.due = false
			l.flush()
		})
	}
	return l.out.Write(line)
}

func (l *logFile) flush() {
	if err := l.out.Flush(); err != nil {
		l.out.Reset(l.file) // Or it would fail for good.
		l.warn(err)
	}
}

// Close writes what is waiting.
func (l *logFile) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Join(l.out.Flush(), l.file.Close())
}
