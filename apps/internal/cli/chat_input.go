package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/term"
)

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
		r.terminal = term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{&r.pastes, out}, "")
	} else {
		r.lines = bufio.NewScanner(in)
		r.lines.Buffer(nil, maxPrompt)
	}
	return r
}

func (r *lineReader) interactive() bool { return r.terminal != nil }

// read returns the next line, or [io.EOF]. If ctx ends first, the reader must not be used again.
func (r *lineReader) read(ctx context.Context, prompt string) (string, error) {
	next := r.scan
	if r.interactive() {
		// Raw only while a line is typed, so that Ctrl-C is a signal during a turn.
		cooked, err := term.MakeRaw(int(r.in.Fd()))
		if err != nil {
			return "", err
		}
		defer term.Restore(int(r.in.Fd()), cooked) //nolint:errcheck // The terminal is gone.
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
}

func (p *pastes) Read(into []byte) (int, error) {
	const start, end, short = "\x1b[200~", "\x1b[201~", 200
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
	p.pending = p.pending[n:]
	return n, nil
}
