package chat

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type callPiece struct {
	Index    wire.Count `json:"index"`
	ID       wire.Text  `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments wire.Text `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// calls assembles tool calls from pieces. Servers omit and reuse both ids and
// indexes, so neither alone says which call a piece belongs to.
type calls struct {
	latest  *call
	byIndex map[wire.Count]*call
	byID    map[wire.Text]*call
}

type call struct {
	*wire.Draft
	id wire.Text
}

func (cs *calls) add(r *wire.Reply, p callPiece, whole bool) {
	if p.ID == "" && p.Function.Name == "" && p.Function.Arguments == "" && !wire.Present(p.Extra) {
		return
	}
	c := cs.find(p)
	if c == nil || whole {
		c = &call{Draft: r.Open(llm.PartToolCall), id: p.ID}
		r.Hold(len(p.ID))
		if cs.latest == nil {
			cs.byIndex, cs.byID = map[wire.Count]*call{}, map[wire.Text]*call{}
		}
		cs.latest, cs.byID[p.ID] = c, c
		if p.Index.Known {
			cs.byIndex[p.Index] = c
		}
	}
	if c.Name == "" && p.Function.Name != "" {
		c.Name = p.Function.Name
		r.Hold(len(c.Name))
	}
	if wire.Present(p.Extra) {
		c.State = replay{Extra: p.Extra}
		r.Hold(len(p.Extra))
	}
	r.Write(c.Draft, p.Function.Arguments)
}

// find returns the call that p continues, or nil if p starts one.
func (cs *calls) find(p callPiece) *call {
	c, indexed := cs.byIndex[p.Index]
	if !indexed {
		c = cs.latest
	}
	switch {
	case p.ID == "" || c != nil && c.id == p.ID:
	case c != nil && c.id == "" && p.Function.Name == "": // The id came late.
		c.id, cs.byID[p.ID] = p.ID, c
	default:
		c = cs.byID[p.ID]
	}
	if c == nil || p.Function.Name == "" || c.Name == "" {
		return c
	}
	// A second name starts a call, unless the server repeats it on every piece.
	if p.Function.Name != c.Name || p.Index.Known && !indexed || restarts(c.Bytes(), p.Function.Arguments) {
		return nil
	}
	return c
}

// restarts reports whether more begins a new object after a whole one.
func restarts(args []byte, more wire.Text) bool {
	return strings.HasPrefix(string(more), "{") && bytes.HasSuffix(args, []byte("}")) && json.Valid(args)
}
