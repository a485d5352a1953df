package storetest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

func keep(key string, body []byte) store.Facts {
	return store.Facts{Values: []store.Value{{Key: key, Body: body}}}
}

func values(t *testing.T, a, b store.Store) {
	const binary = "\x00\xff key"
	first := create(t, a, "first", keep(binary, []byte("\x00old")))
	second := create(t, b, "second", keep("empty", []byte{}))
	equal(t, "values", must(b.Values(t.Context(), "empty", binary, "absent", binary))(t),
		[][]byte{{}, []byte("\x00old"), nil, []byte("\x00old")})

	ok(t, b.Append(t.Context(), []store.Write{
		write("second", second, keep(binary, []byte("replaced"))),
		write("second", second, keep(binary, []byte("new"))),
		write("second", second, keep("empty", nil)),
	}))
	equal(t, "values after another run's writes", must(a.Values(t.Context(), binary, "empty"))(t), [][]byte{[]byte("new"), nil})

	first.Epoch--
	err := a.Append(t.Context(), []store.Write{write("second", second, keep("whole", []byte("1"))), write("first", first, keep(binary, nil))})
	if _, fenced := errors.AsType[*store.FencedError](err); !fenced {
		t.Errorf("a stale owner's write: error = %v, want it fenced", err)
	}
	equal(t, "values after a fenced batch", must(a.Values(t.Context(), binary, "whole"))(t), [][]byte{[]byte("new"), nil})
}

func manyValues(t *testing.T, a, b store.Store) {
	var facts store.Facts
	keys, want := make([]string, 1001), make([][]byte, 1001)
	for i := range keys {
		if keys[i] = fmt.Sprint("key ", i); i%3 != 0 {
			want[i] = fmt.Append(nil, i)
			facts.Values = append(facts.Values, store.Value{Key: keys[i], Body: want[i]})
		}
	}
	create(t, a, "r", facts)
	equal(t, "values", must(b.Values(t.Context(), keys...))(t), want)
	equal(t, "values of no keys", len(must(b.Values(t.Context()))(t)), 0)
}
