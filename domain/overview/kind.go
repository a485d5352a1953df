package overview

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// kind is what differs between the kinds of run.
type kind struct {
	// name is the one that people know, and stored the one in the store.
	name, stored string
	// success is the state in which a unit ends well.
	success string
}

func kinds() []kind {
	return []kind{
		{"jobs", job.Kind, job.Accepted},
		{"pipeline", pipeline.Kind, pipeline.OK},
		{"council", council.Kind, string(council.Complete)},
		{"chat", agent.RunKind, ""},
	}
}

// kindOf finds a kind by either name. A library user's own kind has only one.
func kindOf(name string) kind {
	for _, k := range kinds() {
		if name == k.name || name == k.stored {
			return k
		}
	}
	return kind{name: name, stored: name}
}

// maxTitles bounds the memory of titles, which then starts afresh.
const maxTitles = 10_000

// titles remembers what runs are called, as a definition can be megabytes and
// never changes.
type titles struct {
	mu    sync.Mutex
	byRun map[string]string
}

func (v *Viewer) title(ctx context.Context, run store.Run) (title string, err error) {
	t := &v.titles
	t.mu.Lock()
	title, known := t.byRun[run.ID]
	t.mu.Unlock()
	if known {
		return title, nil
	}
	if run.Definition == nil {
		if run, err = v.stored(ctx, run.ID); err != nil {
			return "", err
		}
	}
	var d struct{ ShownGoal, Path, Name string }
	_ = json.Unmarshal(run.Definition, &d) // A run whose definition says nothing goes by its id.
	file := cmp.Or(d.Path, d.Name)
	title = canon.Cut(v.Redactor.String(cmp.Or(d.ShownGoal, file[strings.LastIndexAny(file, `/\`)+1:], run.ID)), 200)

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byRun == nil || len(t.byRun) >= maxTitles {
		t.byRun = map[string]string{}
	}
	t.byRun[run.ID] = title
	return title, nil
}
