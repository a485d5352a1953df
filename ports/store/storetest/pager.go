package storetest

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Paged is a store that can be read in pages.
type Paged interface {
	store.Store
	store.Pager
}

// Pager runs the suite for [store.Pager] on an empty store.
func Pager(t *testing.T, s Paged) {
	t.Run("runs", func(t *testing.T) { runPages(t, s) })
	t.Run("units and events", func(t *testing.T) { unitPages(t, s) })
	t.Run("records", func(t *testing.T) { lastRecords(t, s) })
}

func runPages(t *testing.T, s Paged) {
	for _, r := range []struct {
		id, kind string
		status   store.Status
	}{{"d", "job", store.Waiting}, {"a", "chat", store.Waiting}, {"c", "job", store.Completed}, {"b", "job", store.Waiting}} {
		run := store.Run{ID: r.id, Kind: r.kind, Definition: []byte("{}"), CreatedAt: noon}
		lease := must(s.Create(t.Context(), run, store.Facts{Standing: &store.Standing{Status: r.status}}))(t)
		t.Cleanup(func() { _ = lease.Release() })
	}
	if run := must(s.RunHead(t.Context(), "c"))(t); run.Status != store.Completed || !run.Owned || len(run.Definition) > 0 {
		t.Errorf("RunHead() = %+v, want it completed, owned and without its definition", run)
	}
	if _, err := s.RunHead(t.Context(), "unknown"); !errors.Is(err, store.ErrNoRun) {
		t.Errorf("RunHead() of an unknown run: %v, want ErrNoRun", err)
	}
	for filter, want := range map[store.RunFilter]string{
		{Limit: 9}:                        "bcad",
		{Limit: 2}:                        "bc",
		{Limit: 2, After: "c"}:            "ad",
		{Limit: 2, After: "d"}:            "",
		{Limit: 2, After: "unknown"}:      "",
		{Limit: 9, Kind: "job"}:           "bcd",
		{Limit: 2, Status: store.Waiting}: "ba",
		{Limit: 9, Kind: "job", Status: store.Waiting, After: "c"}: "d",
	} {
		var got []string
		for _, run := range must(s.RunPage(t.Context(), filter))(t) {
			if got = append(got, run.ID); len(run.Definition) > 0 || !run.Owned {
				t.Errorf("RunPage(%+v) has %+v, want it owned and without its definition", filter, run)
			}
		}
		if strings.Join(got, "") != want {
			t.Errorf("RunPage(%+v) = %q, want %q", filter, got, want)
		}
	}
}

func unitPages(t *testing.T, s Paged) {
	said := event.Event{Identity: event.Identity{RunID: "r"}, Name: "test:said", At: event.At(noon), Source: event.Source{Plugin: "test"}}
	first := store.Facts{Events: slices.Repeat([]event.Event{said}, 3)}
	for _, id := range []string{"z", "x", "y"} {
		first.Units = append(first.Units, store.Unit{ID: id, State: "pending", UpdatedAt: noon})
	}
	create(t, s, "other", store.Facts{Units: first.Units[1:]})
	later := store.Facts{Events: first.Events, Pack: "z"}
	for _, state := range []string{"running", "done", "done"} { // Neither one that is left nor a repeat may count.
		later.Units = append(later.Units, store.Unit{ID: "z", State: state, UpdatedAt: noon})
	}
	if err := s.Append(t.Context(), []store.Write{{Run: "r", Epoch: create(t, s, "r", first).Epoch, Facts: later}}); err != nil {
		t.Fatal(err)
	}
	for filter, want := range map[store.UnitFilter]string{
		{}: "zx", {After: "z"}: "xy", {After: "x"}: "y", {After: "y"}: "", {After: "unknown"}: "",
		{State: "pending"}: "xy", {State: "pending", After: "x"}: "y", {ID: "y"}: "y", {ID: "unknown"}: "",
	} {
		var got []string
		filter.Limit = 2
		for _, u := range must(s.UnitPage(t.Context(), "r", filter))(t) {
			got = append(got, u.ID)
		}
		if strings.Join(got, "") != want {
			t.Errorf("UnitPage(%+v) = %q, want %q", filter, got, want)
		}
	}
	if got := must(s.UnitCounts(t.Context(), "r"))(t); !maps.Equal(got, map[string]int{"pending": 2, "done": 1}) {
		t.Errorf("UnitCounts() = %v, want 2 pending and 1 done", got)
	}
	for run, want := range map[string]int64{"r": 6, "other": 0, "unknown": 0} {
		if got := must(s.EventCount(t.Context(), run))(t); got != want {
			t.Errorf("EventCount(%q) = %d, want %d", run, got, want)
		}
	}
}

// lastRecords cuts a journal inside packs, between them and after them, while
// another unit's records lie among its own.
func lastRecords(t *testing.T, s Paged) {
	epoch := create(t, s, "long", store.Facts{}).Epoch
	var journal []store.Record
	for _, batch := range []struct {
		records int
		pack    string
	}{{300, "u"}, {400, "u"}, {0, "u"}, {5, ""}} {
		facts := store.Facts{Pack: batch.pack}
		for range batch.records {
			key := strconv.Itoa(len(journal))
			journal = append(journal, store.Record{Unit: "u", Key: key, Phase: store.Result, Body: []byte("body " + key)})
			facts.Records = append(facts.Records, journal[len(journal)-1], store.Record{Unit: "other", Key: key, Phase: store.Result})
		}
		if err := s.Append(t.Context(), []store.Write{{Run: "long", Epoch: epoch, Facts: facts}}); err != nil {
			t.Fatal(err)
		}
	}
	for _, n := range []int{1, 5, 6, 193, 194, 449, 705, 1000} {
		got := must(s.LastRecords(t.Context(), "long", "u", n))(t)
		if len(got) < min(n, len(journal)) || len(got) > len(journal) || !reflect.DeepEqual(got, journal[len(journal)-len(got):]) {
			t.Errorf("LastRecords(%d) gave %d records, which are not the journal's end", n, len(got))
		}
	}
}
