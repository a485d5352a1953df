package pipeline

import (
	"strconv"
	"testing"
)

func TestIDSetAgreesWithAMap(t *testing.T) {
	var set idSet
	want := map[rowID]bool{}
	for i := range 60_000 {
		id := idOf(strconv.Itoa(i * i % 50_021))
		if i%1000 == 0 {
			id = 0
		}
		if had, added := set.has(id), set.add(id); had != want[id] || added == had {
			t.Fatalf("id %d: has() = %t and add() = %t, but the map has it: %t", i, had, added, want[id])
		}
		want[id] = true
	}
	if set.size != len(want) {
		t.Errorf("size = %d, want %d", set.size, len(want))
	}
}

func TestForecastRemembersOnlySoManyRequests(t *testing.T) {
	var f forecaster
	for i := range maxAsked + 10 {
		if !f.isNew(digest(strconv.Itoa(i))) {
			t.Fatalf("request %d was taken for a repeat", i)
		}
	}
	if f.isNew(digest("0")) {
		t.Error("a repeat of an early request was counted")
	}
	if f.asked.size != maxAsked {
		t.Errorf("%d requests are remembered, want %d", f.asked.size, maxAsked)
	}
}
