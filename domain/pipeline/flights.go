package pipeline

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
)

// flights sees to it that identical requests are paid for once. Rows take turns
// at a request, and a row reads its note again if another has had a turn since
// the two were looked up.
type flights struct {
	mu     sync.Mutex
	active map[string]*flight

	writes atomic.Uint64
	// landed holds the count of writes at the latest turn of any request that falls
	// in each place. Requests that share a place cost only a needless read.
	landed [1 << 15]atomic.Uint64
}

type flight struct {
	turn sync.Mutex
	rows int
}

// board waits for a turn at a request, and returns the function that ends it.
// If it has to wait, it calls waiting first.
func (f *flights) board(request string, waiting func()) (land func()) {
	f.mu.Lock()
	own := f.active[request]
	if own == nil {
		own = &flight{}
		f.active[request] = own
	}
	own.rows++
	f.mu.Unlock()

	if !own.turn.TryLock() {
		waiting()
		own.turn.Lock()
	}
	return func() {
		f.mu.Lock()
		f.place(request).Store(f.writes.Add(1))
		if own.rows--; own.rows == 0 {
			delete(f.active, request)
		}
		f.mu.Unlock()
		own.turn.Unlock()
	}
}

func (f *flights) landedSince(request string, writes uint64) bool {
	return f.place(request).Load() > writes
}

func (f *flights) place(request string) *atomic.Uint64 {
	return &f.landed[int(binary.BigEndian.Uint16([]byte(request)))%len(f.landed)]
}
