package sqlite

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

func (s *Store) count(t *testing.T, text string) (n int) {
	t.Helper()
	if err := s.writer.scan(text, nil, &n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestValuesAreTheLatestWhicheverTiersHoldThem(t *testing.T) {
	s := mustOpen(t, filepath.Join(t.TempDir(), "store.db"))
	keys := []string{"", "\xff\xff\xff\xff\xff", "pipeline/a", "pipeline/b"}
	for i := range 300 {
		keys = append(keys, fmt.Sprintf("%.16s", sha256.Sum256(fmt.Append(nil, i))))
	}
	random, want := rand.New(rand.NewPCG(1, 2)), map[string][]byte{}
	for turn := range int64(300) {
		values := make([]store.Value, 30)
		for i := range values {
			if values[i].Key = keys[random.IntN(len(keys))]; i%10 != 0 {
				values[i].Body = fmt.Append(nil, turn, i)
			}
			want[values[i].Key] = values[i].Body
		}
		if err := s.writer.transact(func() error { return errors.Join(s.writer.values(values), s.writer.sink(turn)) }); err != nil {
			t.Fatal(err)
		}
		got, err := s.Values(t.Context(), keys...)
		if err != nil {
			t.Fatal(err)
		}
		for i, key := range keys {
			if !bytes.Equal(got[i], want[key]) {
				t.Fatalf("after turn %d, %q holds %q, want %q", turn, key, got[i], want[key])
			}
		}
	}
	if n := s.count(t, `SELECT count(DISTINCT tier) FROM tiered WHERE tier > 0`); n != lastTier {
		t.Errorf("keys sank to %d tiers, want %d", n, lastTier)
	}
	if bodies, keys := s.count(t, `SELECT count(*) FROM bodies`), s.count(t, `SELECT count(*) FROM tiered`); bodies != keys {
		t.Errorf("%d bodies are left for %d keys", bodies, keys)
	}
}

func TestWritesSinkKeysAndDeleteFindsThem(t *testing.T) {
	s := mustOpen(t, filepath.Join(t.TempDir(), "store.db"))
	var facts store.Facts
	for i := range turnKeys + 10 {
		facts.Values = append(facts.Values, store.Value{Key: fmt.Sprint("page/", i%turnKeys), Body: []byte("text")})
	}
	lease, err := s.Create(t.Context(), store.Run{ID: "r"}, facts)
	if err != nil {
		t.Fatal(err)
	}
	if n := s.count(t, `SELECT count(*) FROM tiered WHERE tier = 0`); n != 10 {
		t.Errorf("tier 0 holds %d keys, want the last 10", n)
	}
	if keys, err := s.ValueKeys(t.Context(), "page/0", 3); err != nil || fmt.Sprint(keys) != "[page/1 page/10 page/100]" {
		t.Errorf("ValueKeys() = %q, %v, want those of both tiers in order, once each", keys, err)
	}
	if err := errors.Join(s.Delete(t.Context(), "r", lease.Epoch, store.Keys{Prefixes: []string{"page/"}}), lease.Release()); err != nil {
		t.Fatal(err)
	}
	if n := s.count(t, `SELECT count(*) FROM bodies`); n != 0 {
		t.Errorf("%d bodies outlived their keys", n)
	}
}
