package faults

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// overtaken lets another process act after a reader has found a run, and before it reads the units.
type overtaken struct {
	store.Store
	act func()
}

func (s overtaken) Units(ctx context.Context, run string) ([]store.Unit, error) {
	s.act()
	return s.Store.Units(ctx, run)
}

// readers say whether the run "r" is at work, for each of the works that has one.
var readers = map[string]func(context.Context, store.Store) (bool, error){
	"jobs": func(ctx context.Context, s store.Store) (bool, error) {
		snapshot, err := job.Look(ctx, s, redact.New(), "r")
		return err == nil && snapshot.Jobs[1].EffectiveState == durable.Running, err
	},
	"orchestrate": func(ctx context.Context, s store.Store) (bool, error) {
		keys := kit.Keys{Redactor: redact.New()}
		run, err := kit.NewCouncilRunner(kit.Backends{Keys: keys, Registry: route.NewRegistry()}, durable.New(s, keys.Redactor), nil, nil, nil).Look(ctx, "r")
		return err == nil && run.Status == council.Running, err
	},
	"chat": func(ctx context.Context, s store.Store) (bool, error) {
		session, err := agent.ReadSession(ctx, s, "r")
		return err == nil && session.Latest.Stop == agent.Running, err
	},
}

func TestARunIsResumedOrDeletedWhileItIsRead(t *testing.T) {
	t.Parallel()
	for _, w := range works {
		running := readers[w.name]
		if running == nil {
			continue
		}
		t.Run(w.name, func(t *testing.T) {
			ctx, m, path := t.Context(), newMachine(t), filepath.Join(t.TempDir(), "store.db")
			m.Env = append(m.Env, "LLM_KIT_STORE="+path)
			w.files(m)
			p := w.midway(m)
			ok(t, p.Process.Kill())
			p.exits(-1)
			db, err := sqlite.Open(ctx, path)
			ok(t, err)
			defer db.Close()

			var lease store.Lease
			got, err := running(ctx, overtaken{db, func() {
				lease, err = db.Claim(ctx, "r")
				ok(t, err)
			}})
			if !got {
				t.Errorf("a run that was resumed is shown as one whose process died: %v", err)
			}
			ok(t, lease.Release())

			deleting := overtaken{db, func() {
				run, err := durable.New(db, redact.New()).Resume(ctx, "r")
				ok(t, err)
				ok(t, errors.Join(run.Delete(ctx, store.Keys{}), run.Close()))
			}}
			if _, err := running(ctx, deleting); !errors.Is(err, store.ErrNoRun) {
				t.Errorf("a run that was deleted: %v", err)
			}
		})
	}
}
