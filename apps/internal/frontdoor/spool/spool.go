// Package spool keeps the front door's latest usage records where a killed process
// leaves them, until the store has them.
//
// The files are mapped into memory, so a record costs no system call, and the kernel
// writes it out whatever becomes of the process. A power cut can still lose it.
package spool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/edsrzf/mmap-go"
	"github.com/gofrs/flock"

	"github.com/llm-kit-go/llm-kit/ports/meter"
)

// leastSize holds the records of a tenth of a second on a busy machine.
const leastSize = 256 << 10

// Spool is a meter's spool in a directory, which any number of processes may share.
// It has two files: one for the batch being committed, and one for the next.
type Spool struct {
	// base is the path that its files' names start with.
	base   string
	lock   *flock.Flock
	sheets [2]sheet
	entry  []byte
	warn   func(error)
	failed bool
}

// sheet holds one batch, followed by what is left of earlier ones.
type sheet struct {
	path string
	data mmap.MMap
	seq  int64
	used int
}

// Open starts a spool. Warn hears if it stops taking records.
func Open(dir string, warn func(error)) (*Spool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := at(filepath.Join(dir, rand.Text()))
	s.warn = warn
	// The lock comes first, as it tells others that the files are in use.
	if err := s.lock.Lock(); err != nil {
		return nil, err
	}
	if err := errors.Join(s.sheets[0].grow(leastSize), s.sheets[1].grow(leastSize)); err != nil {
		return nil, errors.Join(err, s.Close(true))
	}
	return s, nil
}

func at(base string) *Spool {
	s := &Spool{base: base, lock: flock.New(base + ".lock")}
	for i := range s.sheets {
		s.sheets[i].path = base + "." + strconv.Itoa(i)
	}
	return s
}

// Writer returns the name under which its batches must be committed.
func (s *Spool) Writer() string { return filepath.Base(s.base) }

// Keep adds a record to a batch, in place of the batch before the last.
func (s *Spool) Keep(seq int64, r *meter.Request) {
	s.entry = appendEntry(s.entry[:0], seq, r)
	err := s.sheets[seq%2].add(seq, s.entry)
	if err != nil && !s.failed {
		s.warn(fmt.Errorf("a kill would now lose the latest usage records: %w", err))
	}
	s.failed = s.failed || err != nil
}

func (s *sheet) add(seq int64, entry []byte) (err error) {
	if s.seq != seq {
		s.seq, s.used = seq, 0
	}
	if need := s.used + len(entry); need > len(s.data) {
		if err := s.grow(2 * need); err != nil {
			return err
		}
	}
	// Where a file system copies on write, a full disk shows as a fault in memory.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%s cannot be written: its disk may be full", s.path)
		}
	}()
	s.used += copy(s.data[s.used:], entry)
	return nil
}

// grow writes the new part out, since a hole could find the disk full later.
func (s *sheet) grow(size int) error {
	file, err := os.OpenFile(s.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.WriteAt(make([]byte, size-len(s.data)), int64(len(s.data))); err != nil {
		return err
	}
	data, err := mmap.MapRegion(file, size, mmap.RDWR, 0, 0)
	if err != nil {
		return &fs.PathError{Op: "map", Path: s.path, Err: err}
	}
	err = s.unmap()
	s.data = data
	return err
}

func (s *sheet) unmap() error {
	if s.data == nil {
		return nil
	}
	return s.data.Unmap()
}

// Close removes the files if the store has every record, and otherwise leaves them for [Recover].
func (s *Spool) Close(stored bool) error {
	err := errors.Join(s.sheets[0].unmap(), s.sheets[1].unmap())
	if !stored {
		return errors.Join(err, s.lock.Unlock())
	}
	// The first sheet goes last, as Recover finds a spool by it.
	return errors.Join(err, remove(s.sheets[1].path), remove(s.sheets[0].path), s.lock.Unlock(), remove(s.lock.Path()))
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Recover commits what dead processes left in dir. The store ignores a batch that it has.
func Recover(ctx context.Context, dir string, store meter.Store) (err error) {
	entries, _ := os.ReadDir(dir) // Most often no front door has run here.
	for _, entry := range entries {
		if writer, ok := strings.CutSuffix(entry.Name(), ".0"); ok {
			err = errors.Join(err, at(filepath.Join(dir, writer)).adopt(ctx, store))
		}
	}
	if err != nil {
		return fmt.Errorf("the last usage records of a killed front door are still in %s: %w", dir, err)
	}
	return nil
}

func (s *Spool) adopt(ctx context.Context, store meter.Store) (err error) {
	if dead, err := s.lock.TryLock(); !dead {
		return err
	}
	defer func() { err = errors.Join(err, s.Close(err == nil)) }()
	var batches [2]meter.Batch
	for i := range batches {
		data, err := os.ReadFile(s.sheets[i].path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		batches[i] = readBatch(s.Writer(), data)
	}
	if batches[0].Seq > batches[1].Seq {
		batches[0], batches[1] = batches[1], batches[0]
	}
	for _, batch := range batches {
		if len(batch.Requests) > 0 && err == nil {
			err = store.Record(ctx, batch)
		}
	}
	return err
}
