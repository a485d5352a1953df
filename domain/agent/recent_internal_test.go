package agent

import (
	"strconv"
	"testing"
)

func TestRecentDropsTheOldestSessions(t *testing.T) {
	var r Recent
	put := func(id string, bytes int) { r.put(kept{id: id, history: &history{bytes: bytes}}) }
	has := func(id string) bool { return r.take(id, viewLimits{}).history != nil }
	for i := range 5 {
		put(strconv.Itoa(i), maxRecentBytes/4)
	}
	if has("0") || !has("1") || !has("4") {
		t.Error("five quarters of the limit did not drop just the first")
	}
	if has("4") {
		t.Error("a session was given out twice")
	}
	if put("huge", 2*maxRecentBytes); has("3") || !has("huge") || r.bytes != 0 {
		t.Errorf("a session over the limit was not kept alone, and %d bytes are left", r.bytes)
	}
}
