package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/tools/chromium"
)

// benchStudio times two of Studio's pages in Chromium, from the start of a load
// until they show their data, on a large store and on a small one.
func benchStudio(ctx context.Context, r *rig) (err error) {
	ctx, stop := context.WithTimeout(ctx, 10*time.Minute)
	defer stop()
	tab, quit := chromium.Open(ctx, os.Getenv("LLM_KIT_TEST_CHROMIUM"), os.Environ())
	defer quit()
	var loads []func() (float64, error)
	for _, size := range []struct {
		runs, rows int
		shown      string
	}{{10_000, 1_000_000, "1,000,000 of 1,000,000"}, {50, 1000, "1,000 of 1,000"}} {
		path := filepath.Join(r.dir, fmt.Sprint(size.runs, ".db"))
		if err := fillStore(ctx, path, size.runs, size.rows); err != nil {
			return err
		}
		cmd := r.command(ctx, r.llmKit, "studio", "serve", "--port", "0", "--store", path)
		out, _ := cmd.StdoutPipe() // It fails only for a command that has started.
		if err := cmd.Start(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, cmd.Process.Signal(os.Interrupt), cmd.Wait()) }()
		link, err := bufio.NewReader(out).ReadString('\n')
		if err == nil {
			_, err = loadPage(tab, strings.TrimSpace(link), size.shown)
		}
		if err != nil {
			return err
		}
		home, _, _ := strings.Cut(link, "#")
		for _, page := range []string{"#/runs", "#/runs/rows"} {
			loads = append(loads, func() (float64, error) { return loadPage(tab, home+page, size.shown) })
		}
	}
	m, err := medians(9, loads...)
	if err != nil {
		return err
	}
	row{measure: "Studio's list with 10,000 runs, ms", ours: m[0], against: "With 50 runs", theirs: m[2], lessIsBetter: true, target: 0.67}.print()
	row{measure: "Studio's page of a million-row run, ms", ours: m[1], against: "Of 1,000 rows", theirs: m[3], lessIsBetter: true, target: 0.67}.print()
	return nil
}

// loadPage returns the milliseconds until a freshly loaded page has the text.
func loadPage(tab context.Context, url, text string) (float64, error) {
	if err := chromedp.Do(tab, chromedp.Navigate("about:blank"), chromedp.Navigate(url)); err != nil {
		return 0, err
	}
	return chromedp.Run(tab, chromedp.Poll[float64](fmt.Sprintf("document.body.innerText.includes(%q) && performance.now()", text), chromedp.WithPollingMutation()))
}

// fillStore writes finished runs straight into a store, since to run them would take
// minutes. The newest is a pipeline with a charge for every row, the most it can have.
func fillStore(ctx context.Context, path string, runs, rows int) (err error) {
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	now := time.Now()
	charge := []store.Charge{{Model: "m", At: now, Totals: store.Totals{Spent: money.Dollar / 10_000}}}
	for n := range runs {
		run := store.Run{ID: fmt.Sprint("run-", n), Kind: "job-kit", Definition: []byte(`{"path":"jobs.yaml"}`), CreatedAt: now}
		facts := store.Facts{
			Units: []store.Unit{{ID: "job", State: "accepted", UpdatedAt: now}}, Charges: charge,
			Standing: &store.Standing{Status: store.Completed, Cap: money.Unlimited},
		}
		if n == runs-1 {
			run.ID, run.Kind, facts.Charges = "rows", "pipeline", slices.Repeat(charge, rows)
			facts.Values = []store.Value{{Key: "bulletin/rows", Body: fmt.Appendf(nil, `{"total":%d,"done":%[1]d}`, rows)}}
		}
		lease, err := db.Create(ctx, run, facts)
		if err == nil {
			err = lease.Release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
