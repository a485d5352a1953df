package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Recorder appends model calls to a recording. It is safe for concurrent use,
// but a file takes one Recorder at a time.
type Recorder struct {
	redact redactor
	take   int

	mu    sync.Mutex
	file  *os.File
	size  int64 // Where the last whole line ends.
	lost  int   // How many calls could not be written,
	cause error // and why the first could not.
}

// Create opens the recording at path for a new take, making it if need be. It
// refuses a file that is damaged or is no recording, and leaves it as it was.
//
// All text passes through redact, unless that is nil, and is replayed as it came
// out. A request that redact changes is stored with a SHA-256 of the original,
// against which a short secret could be guessed.
func Create(path string, redact func(string) string) (*Recorder, error) {
	if redact == nil {
		redact = func(s string) string { return s }
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	file, err := openFile(path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	r := &Recorder{redact: redact, take: 1, file: file}
	if err := r.prepare(); err != nil {
		file.Close()
		return nil, fmt.Errorf("record: %w", err)
	}
	return r, nil
}

// prepare checks the file, and leaves it private and ending in a whole line.
func (r *Recorder) prepare() (err error) {
	r.size, err = read(r.file, func(e entry) error {
		r.take = max(r.take, e.Take+1)
		return nil
	})
	if err != nil {
		return err
	}
	if err := errors.Join(r.file.Chmod(0o600), r.file.Truncate(r.size)); err != nil {
		return err
	}
	if r.size == 0 {
		return r.write([]byte(header))
	}
	var last [1]byte
	if _, err := r.file.ReadAt(last[:], r.size-1); err != nil || last[0] == '\n' {
		return err
	}
	return r.write([]byte("\n"))
}

// Wrap returns a model that is m, with each of its replies recorded before the
// caller gets it. Failed calls are not recorded. A reply is delivered even if it
// cannot be written, since it is paid for; Close then reports the loss.
func (r *Recorder) Wrap(m llm.Model) llm.Model { return recorded{m, r} }

type recorded struct {
	model    llm.Model
	recorder *Recorder
}

func (m recorded) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return func(yield func(llm.Event, error) bool) {
		for ev, err := range m.model.Stream(ctx, req) {
			if ev.Response != nil {
				m.recorder.record(req, ev.Response)
			}
			if !yield(ev, err) {
				return
			}
		}
	}
}

func (r *Recorder) record(req llm.Request, resp *llm.Response) {
	line, err := r.line(req, resp)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		err = r.write(line)
	}
	if err != nil {
		if r.lost++; r.cause == nil {
			r.cause = err
		}
	}
}

func (r *Recorder) line(req llm.Request, resp *llm.Response) ([]byte, error) {
	if resp.Message == nil || resp.Finish == "" {
		return nil, errors.New("a response has no message or no finish")
	}
	e, err := r.redact.entry(req, resp)
	if err != nil {
		return nil, err
	}
	e.Take = r.take
	line, err := encode(e)
	if len(line) >= maxLine {
		return nil, fmt.Errorf("a call is over the limit of %d MiB", maxLine>>20)
	}
	return line, err
}

// write appends line, or nothing at all.
func (r *Recorder) write(line []byte) error {
	// Writing on would overwrite the other's lines.
	if end, err := r.file.Seek(0, io.SeekEnd); err != nil {
		return err
	} else if end != r.size {
		return errors.New("something else is writing to the file")
	}
	if _, err := r.file.Write(line); err != nil {
		return errors.Join(err, r.file.Truncate(r.size))
	}
	r.size += int64(len(line))
	return nil
}

// Close flushes the recording to disk. Check its error: it is how a call that
// could not be written is reported.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := errors.Join(r.file.Sync(), r.file.Close())
	if errors.Is(err, os.ErrClosed) {
		err = nil
	}
	if r.lost > 0 {
		return errors.Join(fmt.Errorf("the recording %s lacks %d of its calls: %w", r.file.Name(), r.lost, r.cause), err)
	}
	return err
}
