package overview

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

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

// title reads a definition only once, as it can be megabytes.
func (v *Viewer) title(ctx context.Context, head store.Run) (string, error) {
	return v.titles.get(runKey{id: head.ID, created: head.CreatedAt.UnixMicro()}, func() (string, error) {
		run, err := v.Store.Run(ctx, head.ID)
		var d struct{ ShownGoal, Path, Name string }
		_ = json.Unmarshal(run.Definition, &d) // A run whose definition says nothing goes by its id.
		file := cmp.Or(d.Path, d.Name)
		return canon.Cut(v.Redactor.String(cmp.Or(d.ShownGoal, file[strings.LastIndexAny(file, `/\`)+1:], run.ID)), 200), err
	})
}
