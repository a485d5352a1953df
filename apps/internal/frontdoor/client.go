package frontdoor

import (
	"net/http"
	"strconv"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// stallLimit is how long, in all, one answer may wait for its client to read. It
// is a total, so that reading a little now and then does not keep a slot.
const stallLimit = time.Minute

// client writes one answer.
type client struct {
	w http.ResponseWriter
	// out is what has not been sent yet.
	out *buffer
	// shown means that the answer is a stream, and that it is too late for another try.
	shown, started bool
	stalled        time.Duration
}

// flush sends what is waiting of a stream that has begun.
func (c *client) flush() error {
	if !c.shown || len(c.out.data) == 0 {
		return nil
	}
	began := time.Now()
	err := c.write(began)
	if err == nil {
		err = http.NewResponseController(c.w).Flush()
	}
	if c.stalled += time.Since(began); err != nil {
		return wire.Errorf(llm.Cancelled, "the client left, or stopped reading")
	}
	return nil
}

// finish leaves the last write to the server, which joins it with the end of the body.
func (c *client) finish() {
	_ = c.write(time.Now()) // A client that has left cannot be told.
}

func (c *client) write(now time.Time) error {
	if header := c.w.Header(); !c.started && c.shown {
		header["Content-Type"], header["Cache-Control"] = []string{"text/event-stream"}, []string{"no-cache"}
		header["X-Accel-Buffering"] = []string{"no"} // Or a proxy in front would hold the stream back.
	} else if !c.started {
		header["Content-Type"], header["Content-Length"] = []string{"application/json"}, []string{strconv.Itoa(len(c.out.data))}
	}
	c.started = true
	_ = http.NewResponseController(c.w).SetWriteDeadline(now.Add(stallLimit - c.stalled)) // It fails only where the write will.
	_, err := c.w.Write(c.out.data)
	c.out.data = c.out.data[:0]
	return err
}
