package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"go/build"
	"os"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/adapters/openai"
	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

const (
	storedTurns = 200
	pageBytes   = 1024
)

// benchSessions sets the disk that a stored session of 200 turns takes against
// its text: what it adds to a store, and the whole of a store that holds only it,
// empty tables included. Each turn brings 1 KB that no other has.
func benchSessions(ctx context.Context, r *rig) error {
	source, err := os.ReadFile(filepath.Join(build.Default.GOROOT, "src", "net", "http", "h2_bundle.go"))
	if err != nil {
		return err
	}
	var noise []byte
	for len(noise) < storedTurns*pageBytes {
		noise = append(noise, rand.Text()...)
	}
	for i, load := range []struct {
		name    string
		text    []byte
		prompts bool
	}{
		{name: "200 tool results of Go source", text: source},
		{name: "200 prompts and answers of Go source", text: source, prompts: true},
		{name: "200 tool results of random letters", text: noise},
	} {
		path := filepath.Join(r.dir, fmt.Sprint(i), "store.db")
		empty, err := diskAfter(ctx, path, func(*sqlite.Store) error { return nil })
		if err != nil {
			return err
		}
		text := 0
		size, err := diskAfter(ctx, path, func(db *sqlite.Store) (err error) {
			text, err = converse(ctx, db, load.text, load.prompts)
			return err
		})
		if err != nil {
			return err
		}
		report := func(what string, bytes int64) {
			row{
				measure: "Stored session, " + load.name + ": " + what + ", KB", ours: float64(bytes) / 1000,
				against: "1.5 times its text", theirs: 1.5 * float64(text) / 1000, lessIsBetter: true, target: 1,
			}.print()
		}
		report("added to a store", size-empty)
		report("whole store", size)
	}
	return nil
}

// diskAfter returns the bytes of a store's files, once it has been used and closed.
func diskAfter(ctx context.Context, path string, use func(*sqlite.Store) error) (size int64, err error) {
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return 0, err
	}
	if err := errors.Join(use(db), db.Close()); err != nil {
		return 0, err
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(path + suffix); err == nil {
			size += info.Size()
		}
	}
	return size, nil
}

// converse stores a session on a priced model, and returns the bytes of the text
// that can be read back from it.
func converse(ctx context.Context, db *sqlite.Store, text []byte, prompts bool) (total int, err error) {
	page := func(n int) string { return string(text[n*pageBytes : (n+1)*pageBytes]) }
	server := modelserver.Listen(&modelserver.Handler{NoLog: true, Script: func(req modelserver.Request) modelserver.Reply {
		switch {
		case prompts:
			return modelserver.Reply{Text: page(req.Number - 1)[pageBytes/4:]}
		case req.Number > storedTurns:
			return modelserver.Reply{Text: "done"}
		}
		return modelserver.CallTool("read", map[string]int{"Page": req.Number - 1})
	}})
	defer server.Close()
	provider, _ := llm.LookupProvider("openai")
	provider.BaseURL = server.URL + "/v1"
	a, err := agent.New(agent.Config{
		Model: openai.New(llm.Endpoint{Provider: provider, Model: "scripted"}), Price: &budget.Price{Input: money.Cent, Output: money.Cent},
		Store: db, MaxDepth: storedTurns, Budget: budget.DefaultCap,
		Tools: []agent.Tool{agent.NewTool("read", "Read a page.", func(_ context.Context, in struct{ Page int }) (string, error) {
			return page(in.Page), nil
		})},
	})
	if err != nil {
		return 0, err
	}
	if !prompts {
		_, err = a.Session("long").Query(ctx, "Read it all.")
	}
	for n := 0; prompts && n < storedTurns && err == nil; n++ {
		_, err = a.Session("long").Query(ctx, page(n)[:pageBytes/4])
	}
	messages, readErr := a.Session("long").Transcript(ctx)
	for _, m := range messages {
		for _, p := range m.Parts {
			if total += len(p.Text); p.Result != nil {
				total += len(p.Result.Content)
			}
		}
	}
	if err = errors.Join(err, readErr); err == nil && total < storedTurns*pageBytes {
		err = fmt.Errorf("only %d bytes of the session's text came back", total)
	}
	return total, err
}
