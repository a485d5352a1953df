package responses

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const betweenSummaries = "\n\n"

// item is one piece of a model's output.
type item struct {
	Type      string    `json:"type"`
	ID        wire.Text `json:"id"`
	CallID    wire.Text `json:"call_id"`
	Name      string    `json:"name"`
	Arguments wire.Text `json:"arguments"`
	Phase     string    `json:"phase"`
	Encrypted string    `json:"encrypted_content"`
	Summary   []content `json:"summary"`
	Content   []content `json:"content"`
}

type content struct {
	Text    wire.Text `json:"text"`
	Refusal wire.Text `json:"refusal"`
}

// readItem returns the kind "" for an item that we have no use for.
func readItem(raw json.RawMessage) (it item, kind llm.PartKind) {
	_ = wire.Unmarshal(raw, &it) // It is part of JSON that has been parsed.
	switch it.Type {
	case "message":
		kind = llm.PartText
	case "reasoning":
		kind = llm.PartReasoning
	case "function_call":
		kind = llm.PartToolCall
	}
	return it, kind
}

// name is how events refer to the item. Some servers give a call only its call id.
func (it *item) name() wire.Text { return cmp.Or(it.ID, it.CallID) }

func join(parts []content, separator string) wire.Text {
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = string(p.Text + p.Refusal)
	}
	return wire.Text(strings.Join(texts, separator))
}

// items matches events to parts. Compatible servers leave out indexes or ids,
// and some give a new id with every event.
type items struct {
	reply   *wire.Reply
	byName  map[place[wire.Text]]*wire.Draft
	byIndex map[place[wire.Count]]*wire.Draft
	all     map[llm.PartKind][]*wire.Draft
	settled map[*wire.Draft]bool
}

type place[T comparable] struct {
	kind llm.PartKind
	at   T
}

func newItems(reply *wire.Reply) items {
	return items{
		reply: reply, byName: map[place[wire.Text]]*wire.Draft{}, byIndex: map[place[wire.Count]]*wire.Draft{},
		all: map[llm.PartKind][]*wire.Draft{}, settled: map[*wire.Draft]bool{},
	}
}

func (s *items) open(kind llm.PartKind, index wire.Count, name wire.Text) *wire.Draft {
	d := s.reply.Open(kind)
	s.reply.Hold(len(name))
	s.all[kind] = append(s.all[kind], d)
	s.byIndex[place[wire.Count]{kind, index}] = d
	if name != "" {
		s.byName[place[wire.Text]{kind, name}] = d
	}
	return d
}

// find returns the part that an event is about, and opens one that was not announced.
func (s *items) find(kind llm.PartKind, index wire.Count, name wire.Text) *wire.Draft {
	d := cmp.Or(s.byName[place[wire.Text]{kind, name}], s.byIndex[place[wire.Count]{kind, index}])
	if all := s.all[kind]; d == nil && !index.Known && len(all) > 0 {
		d = all[len(all)-1]
	}
	if d == nil || s.settled[d] && s.byName[place[wire.Text]{kind, name}] == nil && name != "" {
		d = s.open(kind, index, name)
	}
	return d
}

// start takes the announcement of an item, whose content is yet to come.
func (s *items) start(raw json.RawMessage, index wire.Count) {
	if it, kind := readItem(raw); kind != "" {
		s.open(kind, index, it.name()).Name = it.Name
		s.reply.Hold(len(it.Name))
	}
}

// settle takes a finished item.
func (s *items) settle(raw json.RawMessage, index wire.Count) {
	if it, kind := readItem(raw); kind != "" {
		s.fill(s.find(kind, index, it.name()), it, raw)
	}
}

// settleAll takes the list at the end of a reply, which repeats what was streamed.
func (s *items) settleAll(output []json.RawMessage) {
	seen := map[llm.PartKind]int{}
	for _, raw := range output {
		it, kind := readItem(raw)
		if kind == "" {
			continue
		}
		n := seen[kind]
		seen[kind]++
		if n == len(s.all[kind]) {
			s.open(kind, wire.Count{}, "")
		}
		s.fill(cmp.Or(s.byName[place[wire.Text]{kind, it.name()}], s.all[kind][n]), it, raw)
	}
}

func (s *items) fill(d *wire.Draft, it item, raw json.RawMessage) {
	s.settled[d] = true
	s.reply.Hold(len(it.ID) + len(it.Name) + len(it.Phase))
	d.Name = cmp.Or(it.Name, d.Name)
	if whole := cmp.Or(it.Arguments, join(it.Content, ""), join(it.Summary, betweenSummaries)); whole != "" {
		s.reply.Settle(d, whole)
	}
	for _, c := range it.Content {
		if c.Refusal != "" {
			s.reply.Refuse()
		}
	}
	switch {
	case d.Kind != llm.PartReasoning:
		if it.ID != "" || it.Phase != "" {
			d.State = replay{ID: string(it.ID), Phase: it.Phase}
		}
	case it.Encrypted != "" || len(it.Content) > 0: // A bare id would name what the server never kept.
		d.State = replay{Item: raw}
		s.reply.Hold(len(raw))
	}
}
