package frontdoor

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener without a network, so that a test can skip time.
type pipes struct {
	conns chan net.Conn
	done  <-chan struct{}
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.done:
		return nil, net.ErrClosed
	}
}
func (pipes) Close() error   { return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

// connect sends the start of a request to a new server.
func connect(t *testing.T, start string, handler http.HandlerFunc) net.Conn {
	ours, theirs := net.Pipe()
	p := pipes{make(chan net.Conn, 1), t.Context().Done()}
	p.conns <- theirs
	go func() { _ = NewServer(handler).quiet().Run(t.Context(), t.Context(), p) }()
	t.Cleanup(func() { _ = ours.Close() })
	if _, err := io.WriteString(ours, start); err != nil {
		t.Fatal(err)
	}
	return ours
}

func TestASlowSenderIsCutOff(t *testing.T) {
	for start, limit := range map[string]time.Duration{
		"POST / HTTP/1.1\r\nHost: x\r\n":                           headerTimeout,
		"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{": readTimeout,
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			_, _ = connect(t, start, func(w http.ResponseWriter, r *http.Request) {
				if _, err := new(bodies).read(r); err != nil {
					faultOf(err).write(w, serverOf(r))
				}
			}).Read(make([]byte, 1024))
			if time.Since(began) != limit {
				t.Errorf("after %q it waited %s, want %s", start, time.Since(began), limit)
			}
		})
	}
}

func TestReadingNowAndThenDoesNotKeepAStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		streaming, ended := context.WithTimeout(t.Context(), time.Hour)
		defer ended()
		conn := connect(t, "GET / HTTP/1.1\r\nHost: x\r\n\r\n", func(w http.ResponseWriter, _ *http.Request) {
			defer ended()
			c := client{w: w, out: &buffer{[]byte("first")}, shown: true}
			for c.flush() == nil {
				c.out.data = append(c.out.data, "more"...)
			}
			if time.Since(began) != stallLimit {
				t.Errorf("it waited %s, want %s", time.Since(began), stallLimit)
			}
		})
		for streaming.Err() == nil {
			time.Sleep(25 * time.Second)
			_, _ = conn.Read(make([]byte, 1024))
		}
		if errors.Is(streaming.Err(), context.DeadlineExceeded) {
			t.Error("the stream was kept for an hour")
		}
	})
}

func TestBodiesShareOneLimit(t *testing.T) {
	var bs bodies
	read := func() (*buffer, error) {
		return bs.read(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("123456")))
	}
	bs.held.Store(maxBodies - 10)
	first, err1 := read()
	second, err2 := read()
	bs.free(first)
	bs.free(second)
	if _, err3 := read(); err1 != nil || !errors.Is(err2, errNoRoom) || err3 != nil {
		t.Errorf("got %v, %v, %v; want room for one at a time", err1, err2, err3)
	}
}
