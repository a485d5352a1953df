// Package replay records a model's calls in a file and serves them again, so
// that work which uses a model can be tested offline.
//
// A recording is JSON Lines: a header with the format's version, then one line
// for each call that got a reply. Each [Create] starts a new take. Where several
// takes hold the same request, only the latest is served, so recording again
// replaces old answers while a resumed run adds to them.
package replay

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const (
	format  = "llm-kit.recording"
	version = 1
	header  = `{"format":"llm-kit.recording","version":1}` + "\n"

	// maxLine is well above what any provider accepts in one request.
	maxLine = 256 << 20
)

// entry is one recorded call.
type entry struct {
	Take     int           `json:"take"`
	Request  *llm.Request  `json:"request"`
	Response *llm.Response `json:"response"`
	// Keys are further fingerprints that the request answers to, if redaction changed it.
	Keys []string `json:"keys,omitempty"`
}

// openFile opens a regular file. Opening a pipe could block for ever.
func openFile(path string, flag int) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.OpenFile(path, flag, 0o600)
}

// read passes each entry of f to visit. It returns the length of the sound
// part, which leaves out a last line that a crash tore.
func read(f *os.File, visit func(entry) error) (sound int64, err error) {
	r := bufio.NewReader(f)
	if sound, err = readHeader(r); err != nil {
		return 0, fmt.Errorf("%s: %w", f.Name(), err)
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	lines.Split(splitAfterNewline)
	number := 2
	for ; lines.Scan(); number++ {
		line := lines.Bytes()
		if isTorn(line) {
			break
		}
		if len(bytes.TrimSpace(line)) > 0 {
			e, err := parse(line)
			if err == nil {
				err = visit(e)
			}
			if err != nil {
				return 0, fmt.Errorf("%s:%d: the recording is damaged; mend or delete this line: %w", f.Name(), number, err)
			}
		}
		sound += int64(len(line))
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return 0, fmt.Errorf("%s:%d: the line is over the limit of %d MiB", f.Name(), number, maxLine>>20)
	}
	return sound, lines.Err()
}

// readHeader returns the header's length, or 0 if it was never written whole.
func readHeader(r *bufio.Reader) (int64, error) {
	line, err := r.ReadSlice('\n')
	if errors.Is(err, io.EOF) && strings.HasPrefix(header, string(line)) {
		return 0, nil
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return 0, err
	}
	var h struct {
		Format  string
		Version int
	}
	if json.Unmarshal(bytes.TrimPrefix(line, []byte("\ufeff")), &h) != nil || h.Format != format {
		return 0, errors.New("this file is not a recording of model calls")
	}
	if h.Version != version {
		return 0, fmt.Errorf("the recording has format version %d, and this llm-kit reads version %d", h.Version, version)
	}
	return int64(len(line)), nil
}

func splitAfterNewline(data []byte, atEOF bool) (int, []byte, error) {
	n := bytes.IndexByte(data, '\n') + 1
	if n == 0 && atEOF {
		n = len(data)
	}
	if n == 0 {
		return 0, nil, nil
	}
	return n, data[:n], nil
}

// isTorn tells a write that was cut short from a whole line that an editor left unended.
func isTorn(line []byte) bool {
	if bytes.HasSuffix(line, []byte("\n")) {
		return false
	}
	// After a power cut, what was not yet on disk may read as zeros.
	line = bytes.TrimRight(line, "\x00")
	err := json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

func parse(line []byte) (e entry, err error) {
	if err := json.Unmarshal(line, &e); err != nil {
		return e, err
	}
	if e.Request == nil || e.Response == nil || e.Response.Message == nil || e.Response.Finish == "" {
		return e, errors.New("it lacks a request, or a response with a message and a finish")
	}
	for _, p := range e.Response.Message.Parts {
		if p.Kind == llm.PartToolCall && p.Call == nil {
			return e, errors.New("a tool_call part has no call")
		}
	}
	return e, nil
}

// encode returns v as one line, with <, > and & left readable.
func encode(v any) ([]byte, error) {
	line, err := canon.AppendReadable(nil, v)
	return append(line, '\n'), err
}
