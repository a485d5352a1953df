package disktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/llm-kit-go/llm-kit/ports/receipt"
)

// Scan implements [receipt.Tree].
func (t Tree) Scan(ctx context.Context, earlier receipt.Snapshot) (receipt.Snapshot, error) {
	names, err := t.list(ctx, ".", nil)
	if err != nil {
		return nil, err
	}
	return t.read(ctx, names, earlier)
}

// ScanOnly implements [receipt.Tree].
func (t Tree) ScanOnly(ctx context.Context, names []string) (receipt.Snapshot, error) {
	var present []string
	for _, name := range names {
		if _, err := t.File(name); err == nil {
			present = append(present, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return t.read(ctx, present, nil)
}

// list appends the regular files under dir to names.
func (t Tree) list(ctx context.Context, dir string, names []string) ([]string, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	entries, err := os.ReadDir(filepath.Join(t.dir, dir))
	if err != nil && (dir == "." || !errors.Is(err, fs.ErrNotExist)) {
		return nil, named(dir, err)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if entry.Type().IsRegular() {
			names = append(names, name)
		} else if entry.IsDir() {
			if names, err = t.list(ctx, name, names); err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}

// read hashes the named files on every core.
func (t Tree) read(parent context.Context, names []string, earlier receipt.Snapshot) (receipt.Snapshot, error) {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	snapshot, stamps := make(receipt.Snapshot, len(names)), newStamper(t.dir)
	var (
		workers sync.WaitGroup
		mu      sync.Mutex
		taken   atomic.Int64
	)
	for range min(runtime.GOMAXPROCS(0), len(names)) {
		workers.Go(func() {
			buf := make([]byte, 128<<10)
			for i := int(taken.Add(1)) - 1; i < len(names) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				state, err := stamps.state(ctx, filepath.Join(t.dir, names[i]), earlier[names[i]], buf)
				if err == nil {
					mu.Lock()
					snapshot[names[i]] = state
					mu.Unlock()
				} else if !errors.Is(err, fs.ErrNotExist) { // An editor's scratch file may come and go.
					fail(named(names[i], err))
				}
			}
		})
	}
	workers.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return snapshot, nil
}

// state returns a file's state, which is was if the stamps agree. A size and a
// modification time would not do, since both can survive a rewrite.
func (s *stamper) state(ctx context.Context, path string, was receipt.State, buf []byte) (receipt.State, error) {
	if was.Stamp != [2]uint64{} {
		if info, err := os.Lstat(path); err == nil && s.stamp(info) == was.Stamp {
			return was, nil
		}
	}
	f, err := os.OpenFile(path, openFlags, 0)
	if err != nil {
		return receipt.State{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return receipt.State{}, err
	}
	if !info.Mode().IsRegular() {
		return receipt.State{}, errors.New("it stopped being a regular file during the scan")
	}
	state, sum := receipt.State{Modified: info.ModTime(), Stamp: s.stamp(info)}, sha256.New()
	for err == nil && state.Size < info.Size() && ctx.Err() == nil {
		var n int
		n, err = f.Read(buf)
		sum.Write(buf[:n])
		state.Size += int64(n)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	sum.Sum(state.SHA256[:0])
	return state, err
}
