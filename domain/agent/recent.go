package agent

import (
	"container/list"
	"sync"

	"github.com/llm-kit-go/llm-kit/domain/durable"
)

// maxRecentBytes bounds the conversations in a [Recent]. With their encodings they take about twice that.
const maxRecentBytes = 32 << 20

// Recent holds the stored sessions that took a turn last, so that their next need
// not read the whole journal. One is used only if no other owner has had its run
// since. The zero value is ready, and safe for concurrent use.
type Recent struct {
	mu    sync.Mutex
	byID  map[string]*list.Element
	order list.List // Of kept, oldest first.
	bytes int
}

// kept is a history whose latest turn is done, and the end of its journal.
type kept struct {
	id      string
	history *history
	end     durable.Bookmark
	// shownFor is what the history's view was cut and clipped for, which no journal says.
	shownFor viewLimits
}

type viewLimits struct{ window, turns int }

func (a *Agent) viewLimits() viewLimits {
	return viewLimits{a.contextWindow(), a.cfg.Compaction.MaxTurns}
}

// take gives the caller a session's history for its own, or else the zero value.
func (r *Recent) take(id string, limits viewLimits) kept {
	r.mu.Lock()
	defer r.mu.Unlock()
	if k := r.remove(r.byID[id]); k.shownFor == limits {
		return k
	}
	return kept{}
}

// put keeps a session however large it is, until another needs the room.
func (r *Recent) put(k kept) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remove(r.byID[k.id])
	for r.order.Len() > 0 && r.bytes+k.history.bytes > maxRecentBytes {
		r.remove(r.order.Front())
	}
	if r.byID == nil {
		r.byID = map[string]*list.Element{}
	}
	r.byID[k.id], r.bytes = r.order.PushBack(k), r.bytes+k.history.bytes
}

func (r *Recent) remove(e *list.Element) (k kept) {
	if e != nil {
		k, _ = r.order.Remove(e).(kept)
		r.bytes -= k.history.bytes
		delete(r.byID, k.id)
	}
	return k
}
