package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Body writes the JSON object of one request. Cached pieces are appended as
// they are, and never parsed again. The first error is kept for [Body.Close].
type Body struct {
	buf    []byte
	extras map[string]json.RawMessage // Those still to be written.
	err    error
}

// NewBody starts the body of req at the end of dst, and checks the fields of
// req that are the same in every dialect.
func NewBody(dst []byte, req llm.Request) (*Body, error) {
	if err := checkRequest(req); err != nil {
		return nil, Unsendable("%v", err)
	}
	return &Body{buf: append(dst, '{'), extras: maps.Clone(req.Extras)}, nil
}

// Set writes a field.
func (b *Body) Set(name string, value any) { b.Raw(name, JSON(value)) }

// Raw writes a field whose value is already JSON. If the value and an extra of
// that name are both objects, the extra adds its fields to the value.
func (b *Body) Raw(name string, value []byte) {
	if extra, ok := b.extras[name]; ok {
		delete(b.extras, name)
		value = b.merge(name, value, extra)
	}
	b.separate()
	b.buf = append(append(append(append(b.buf, '"'), name...), `":`...), value...)
}

// HasExtra reports whether the request has an extra of that name, still to be written.
func (b *Body) HasExtra(name string) bool { return b.extras[name] != nil }

// Reserve refuses extras with the given names, which would undo what was written.
func (b *Body) Reserve(names ...string) {
	for _, name := range names {
		if _, ok := b.extras[name]; ok {
			b.clash(name)
		}
	}
}

// List writes a field whose value is an array, which items fills.
func (b *Body) List(name string, items func()) {
	b.Reserve(name)
	b.Raw(name, nil)
	b.Nest("[", "]", items)
}

// Nest writes an item that wraps further ones between two pieces of JSON.
func (b *Body) Nest(before, after string, items func()) {
	b.separate()
	b.buf = append(b.buf, before...)
	items()
	b.buf = append(b.buf, after...)
}

// Item writes one or more items of an array. It skips an empty encoding.
func (b *Body) Item(data []byte) {
	if len(data) > 0 {
		b.separate()
		b.buf = append(b.buf, data...)
	}
}

// Message returns the encoding of the message at index i. The message is
// checked and encoded only if it holds no encoding under key.
func (b *Body) Message(i int, m *llm.Message, key string, encode func(*llm.Message) []byte) []byte {
	return cached(b, &m.Wire, key, "message", i, m, checkMessage, encode)
}

// Turns writes messages as items, for a dialect in which a turn is an object that
// ends in a list of blocks. Neighbours of one role share a turn, because all the
// results of a round must. Open gives a turn's JSON up to its first block.
func (b *Body) Turns(messages []*llm.Message, key string, open func(llm.Role) string, blocks func(*llm.Message) []byte) {
	for i := 0; i < len(messages); {
		role, empty := messages[i].Role, len(b.buf)
		written := false
		b.Nest(open(role), "]}", func() {
			for ; i < len(messages) && messages[i].Role == role; i++ {
				data := b.Message(i, messages[i], key, blocks)
				b.Item(data)
				written = written || len(data) > 0
			}
		})
		if !written { // Providers refuse a turn without blocks.
			b.buf = b.buf[:empty]
		}
	}
}

// Tools writes tools as items, with the same caching as [Body.Message].
func (b *Body) Tools(tools []*llm.Tool, key string, encode func(*llm.Tool) []byte) {
	for i, t := range tools {
		b.Item(cached(b, &t.Wire, key, "tool", i, t, checkTool, encode))
	}
}

func cached[T any](b *Body, memo *llm.Memo, key, noun string, i int, v T, check func(T) error, encode func(T) []byte) []byte {
	data := memo.Get(key, func() []byte {
		if check(v) != nil {
			return nil
		}
		return encode(v)
	})
	if len(data) == 0 {
		if err := check(v); err != nil {
			b.fail(fmt.Errorf("%s %d: %w", noun, i+1, err))
		}
	}
	return data
}

// Close writes the remaining extras and returns the body, after what was in dst.
func (b *Body) Close() ([]byte, error) {
	if len(b.extras) > 0 {
		for _, name := range slices.Sorted(maps.Keys(b.extras)) {
			b.Item(slices.Concat(JSON(name), []byte(":"), JSON(b.extras[name])))
		}
	}
	if b.err != nil {
		return nil, Unsendable("%v", b.err)
	}
	return append(b.buf, '}'), nil
}

func (b *Body) separate() {
	if last := b.buf[len(b.buf)-1]; last != '{' && last != '[' && last != ':' {
		b.buf = append(b.buf, ',')
	}
}

func (b *Body) merge(path string, ours, extra []byte) []byte {
	if !isObject(ours) || !isObject(extra) {
		b.clash(path)
		return ours
	}
	merged := members(ours)
	for _, m := range members(extra) {
		if i := merged.index(m.name); i >= 0 {
			merged[i].value = b.merge(path+"."+m.name, merged[i].value, m.value)
		} else {
			merged = append(merged, m)
		}
	}
	return merged.encode()
}

func (b *Body) clash(name string) {
	b.fail(fmt.Errorf("the extra %q names a field that the request already decides", name))
}

func (b *Body) fail(err error) { b.err = cmp.Or(b.err, err) }
