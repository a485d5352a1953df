package server

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"
)

// relay stands between workers and PostgreSQL.
type relay struct {
	net.Listener
	// While cuts is above zero, a connection is dropped in place of the reply to an append.
	cuts atomic.Int64
	// lose, if set, does the same to the next statement that holds [lostWord].
	lose atomic.Bool
	// meanwhile, if set, runs after such a statement has committed, and before its sender hears of the cut.
	meanwhile atomic.Pointer[func()]
	// detour, if set, takes the next statement that holds [slowWord], whose sender is cut off.
	detour atomic.Pointer[detour]
}

const (
	slowWord = "delayed on its way"
	lostWord = "unanswered"
)

// detour delivers a statement once release is closed, and closes answered when the database has.
type detour struct{ release, answered chan struct{} }

func newRelay(t *testing.T, database string) *relay {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	ok(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r := &relay{Listener: listener}
	go func() {
		for client, err := r.Accept(); err == nil; client, err = r.Accept() {
			go func() {
				defer client.Close()
				if server, err := new(net.Dialer).DialContext(t.Context(), "tcp", database); err == nil {
					r.carry(client, server)
				}
			}()
		}
	}()
	return r
}

func (r *relay) carry(client, server net.Conn) {
	defer server.Close()
	var (
		late atomic.Pointer[detour]
		lost atomic.Bool
	)
	go func() {
		for buffer := make([]byte, 32<<10); ; {
			n, err := client.Read(buffer)
			if err != nil {
				_ = server.Close()
				return
			}
			if bytes.Contains(buffer[:n], []byte(slowWord)) {
				late.Store(r.detour.Swap(nil))
			}
			if bytes.Contains(buffer[:n], []byte(lostWord)) && r.lose.Swap(false) {
				lost.Store(true)
			}
			if d := late.Load(); d != nil {
				_ = client.Close()
				<-d.release
				_, _ = server.Write(buffer[:n])
				return
			}
			_, _ = server.Write(buffer[:n])
		}
	}()
	// A row of one column that holds a zero of four bytes, which is how an append succeeds.
	appended := []byte("D\x00\x00\x00\x0e\x00\x01\x00\x00\x00\x04\x00\x00\x00\x00")
	for buffer := make([]byte, 32<<10); ; {
		n, err := server.Read(buffer)
		switch d := late.Load(); {
		case d != nil:
			close(d.answered)
			return
		case err != nil:
			return
		case lost.Load(), r.cuts.Load() > 0 && bytes.Contains(buffer[:n], appended) && r.cuts.Add(-1) >= 0:
			if meanwhile := r.meanwhile.Load(); meanwhile != nil {
				(*meanwhile)()
			}
			return
		}
		_, _ = client.Write(buffer[:n])
	}
}
