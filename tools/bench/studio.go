package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/llm-kit-go/llm-kit/tools/chromium"
)

// studioPage is a page, and a text that it has only once it shows its data.
type studioPage struct {
	name string
	on   func(*site) (path, text string)
	// small, if set, also sets it against the small site, and says what that has.
	small string
}

func studioPages() []studioPage {
	allRows := func(s *site) string { return grouped(s.rows) + " of " + grouped(s.rows) }
	return []studioPage{
		{"list with 10,000 runs", func(s *site) (string, string) { return "/runs", allRows(s) }, "With 50 runs"},
		{"page of a million-row run", func(s *site) (string, string) { return "/runs/rows", allRows(s) }, "Of 1,000 rows"},
		{name: "page of 2,000 jobs", on: func(s *site) (string, string) { return s.jobsRun, "j49" }},
		{name: "timeline of 1,000 calls", on: func(*site) (string, string) { return "/runs/long", "earlier calls" }},
		{name: "inbox of 200 questions", on: func(*site) (string, string) { return "/inbox", "Send answer" }},
		{name: "spend of 1.2 million calls", on: func(*site) (string, string) { return "/spend", "key-4" }},
	}
}

// benchStudio times each of Studio's pages in Chromium, from the start of a load until
// it shows its data, on a large store and on one with a tenth as much of everything.
func benchStudio(ctx context.Context, r *rig, kind storeKind) error {
	ctx, stop := context.WithTimeout(ctx, 20*time.Minute)
	defer stop()
	return withSites(ctx, r, kind, []siteSize{largeSite, usualSite, smallSite}, func(sites []*site) error {
		tab, quit := chromium.Open(ctx, os.Getenv("LLM_KIT_TEST_CHROMIUM"), os.Environ())
		defer quit()
		for _, s := range sites {
			if err := signIn(tab, s); err != nil {
				return err
			}
		}
		for _, page := range studioPages() {
			var loads []func() (float64, error)
			against := []string{"On a tenth", page.small}
			if page.small == "" {
				against = against[:1]
			}
			for _, s := range sites[:1+len(against)] {
				path, text := page.on(s)
				loads = append(loads, func() (float64, error) { return loadPage(tab, s.home+"#"+path, text) })
			}
			m, err := medians(9, loads...)
			if err != nil {
				return fmt.Errorf("%s: %w", page.name, err)
			}
			for i, other := range against {
				row{measure: kind.name + ", Studio's " + page.name + ", ms", ours: m[0], against: other, theirs: m[1+i], lessIsBetter: true, target: 0.67}.print()
			}
		}
		return nil
	})
}

func signIn(tab context.Context, s *site) error {
	if _, err := loadPage(tab, s.home, "paste a token"); err != nil {
		return err
	}
	if err := chromedp.Do(tab, chromedp.KeyEvent(s.secret+"\r")); err != nil {
		return err
	}
	_, err := awaitText(tab, "rows.csv")
	return err
}

// loadPage returns the milliseconds until a freshly loaded page has the text.
func loadPage(tab context.Context, url, text string) (float64, error) {
	if err := chromedp.Do(tab, chromedp.Navigate("about:blank"), chromedp.Navigate(url)); err != nil {
		return 0, err
	}
	return awaitText(tab, text)
}

// awaitText also waits until no card of the inbox lacks its evidence.
func awaitText(tab context.Context, text string) (float64, error) {
	const shown = `!document.querySelector(".question:not(:has(form))") && document.body.innerText.includes(%q) && performance.now()`
	return chromedp.Run(tab, chromedp.Poll[float64](fmt.Sprintf(shown, text), chromedp.WithPollingMutation()))
}

// grouped writes a number as the pages do.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
