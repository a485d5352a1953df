package httpcall

import (
	"context"
	"io"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Exchange makes a request that is no model call, and gives read the body of its
// reply. A nil body sends none.
func (c *Client) Exchange(ctx context.Context, method, ref string, body []byte, read func(io.Reader) error) error {
	var sent *payload
	if body != nil {
		sent = &payload{data: body}
		sent.hold() // For good, so that the caller's bytes never reach the pool.
	}
	x, err := c.open(ctx, method, ref, sent, false)
	if err == nil {
		defer x.close()
		err = read(x)
	}
	return c.scrub(err)
}

// JSON is Exchange for a reply in JSON.
func (c *Client) JSON(ctx context.Context, method, ref string, body []byte, into any) error {
	return c.Exchange(ctx, method, ref, body, func(reply io.Reader) error {
		data, err := wire.ReadAll(reply)
		if err != nil {
			return err
		}
		return wire.Unmarshal(data, into)
	})
}

// Scrub makes a failure that came inside a reply fit to show.
func (c *Client) Scrub(e *llm.Error) { e.Message = wire.Scrub(e.Message, c.endpoint) }
