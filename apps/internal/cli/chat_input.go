package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// errLineDropped is Ctrl-C in place of a line. To a question it is no answer, as Ctrl-D is.
var errLineDropped = fmt.Errorf("the line was dropped: %w", io.EOF)

// lineReader reads what a person types, with editing and history, or else plain lines.
type lineReader struct {
	in, out *os.File
	pastes  pastes
	// One of these is set.
	terminal *term.Terminal
	lines    *bufio.Scanner
}

func newLineReader(in, out *os.File) *lineReader {
	r := &lineReader{in: in, out: out, pastes: pastes{in: in}}
	if isTerminal(in) && isTerminal(out) {
		r.resetEditor()
	} else {
		r.lines = bufio.NewScanner(in)
		r.lines.Buffer(nil, maxPrompt)
	}
	return r
}

// resetEditor forgets the keys that were read and not yet used, and keeps the history.
func (r *lineReader) resetEditor() {
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&r.pastes, r.out}, "")
	if r.terminal != nil {
		editor.History = r.terminal.History
	}
	r.terminal, r.pastes.pending, r.pastes.interrupted = editor, nil, false
}

func (r *lineReader) interactive() bool { return r.terminal != nil }

// read returns the next line, or [io.EOF]. If ctx ends first, the reader must not be used again.
func (r *lineReader) read(ctx context.Context, prompt string) (string, error) {
	return r.next(ctx, prompt, false)
}

// ask is read for a question. What was typed before it appeared is no answer to it.
func (r *lineReader) ask(ctx context.Context, question string) (string, error) {
	return r.next(ctx, question, true)
}

func (r *lineReader) next(ctx context.Context, prompt string, isQuestion bool) (string, error) {
	next := r.scan
	if r.interactive() {
		// Raw only while a line is typed, so that Ctrl-C is a signal during a turn.
		cooked, err := term.MakeRaw(int(r.in.Fd()))
		if err != nil {
			return "", err
		}
		defer term.Restore(int(r.in.Fd()), cooked) //nolint:errcheck // The terminal is gone.
		if isQuestion {
			r.resetEditor()
			if err := dropTypeahead(r.in); err != nil {
				return "", err
			}
		}
		if columns, rows, err := term.GetSize(int(r.out.Fd())); err == nil && columns > 0 {
			_ = r.terminal.SetSize(columns, rows)
		}
		r.terminal.SetPrompt(prompt)
		r.terminal.SetBracketedPasteMode(true)
		defer r.terminal.SetBracketedPasteMode(false)
		next = r.edit
	}
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = next()
		done <- err
	}()
	select {
	case err := <-done:
		if r.interactive() && errors.Is(err, io.EOF) {
			if r.pastes.interrupted {
				err = errLineDropped
			}
			r.resetEditor() // It would report the same key for ever.
		}
		return line, err
	case <-ctx.Done():
		return "", exit(exitInterrupted, nil)
	}
}

func (r *lineReader) scan() (string, error) {
	if !r.lines.Scan() {
		return "", cmp.Or(r.lines.Err(), io.EOF)
	}
	return readText(strings.NewReader(r.lines.Text()), "stdin")
}

func (r *lineReader) edit() (string, error) {
	line, err := r.terminal.ReadLine()
	if err != nil {
		fmt.Fprint(r.out, "\r\n")
	}
	return strings.NewReplacer(r.pastes.held...).Replace(line), err
}

// pastes stands between a terminal and the line editor, which would send a paste
// a line at a time and drop all past 4,096 characters. A long paste, or one of
// several lines, reaches the editor as a label.
type pastes struct {
	in      io.Reader
	pending []byte
	// held is each label, followed by its text.
	held []string
	// interrupted says that Ctrl-C was passed on, which the editor reports as it does Ctrl-D.
	interrupted bool
}

func (p *pastes) Read(into []byte) (int, error) {
	const start, end, short, ctrlC = "\x1b[200~", "\x1b[201~", 200, 3
	for chunk := make([]byte, 4096); len(p.pending) == 0 || bytes.Contains(p.pending, []byte(start)); {
		before, rest, _ := bytes.Cut(p.pending, []byte(start))
		if pasted, after, whole := bytes.Cut(rest, []byte(end)); whole {
			text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(pasted))
			if len(text) > short || strings.ContainsFunc(text, unicode.IsControl) {
				label := fmt.Sprintf("[paste %d: %d bytes]", len(p.held)/2+1, len(text))
				p.held, text = append(p.held, label, text), label
			}
			p.pending = slices.Concat(before, []byte(text), after)
			continue
		}
		n, err := p.in.Read(chunk)
		if err != nil {
			return 0, err
		}
		p.pending = append(p.pending, chunk[:n]...)
	}
	n := copy(into, p.pending)
	p.pending, p.interrupted = p.pending[n:], p.interrupted || slices.Contains(into[:n], ctrlC)
	return n, nil
}
