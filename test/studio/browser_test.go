package studio

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/llm-kit-go/llm-kit/tools/chromium"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// browser is a tab in Chromium, used as a person would: by what the page says.
type browser struct {
	t   *testing.T
	ctx context.Context //nolint:containedctx // It is chromedp's handle on the tab.
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	program := testenv.Program(t, "LLM_KIT_TEST_CHROMIUM", "Chromium")
	// The deadline only keeps a broken test from hanging.
	ctx, expire := context.WithTimeout(context.WithoutCancel(t.Context()), 8*time.Minute)
	t.Cleanup(expire)
	ctx, quit := chromium.Open(ctx, program, testenv.Env(t))
	t.Cleanup(quit)
	b := &browser{t, ctx}
	b.do()

	// The browser reports here what a script threw, and what the content policy refused.
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if text := fmt.Sprintf("%+v", m); err == nil && !strings.Contains(text, "Failed to load resource") {
				t.Errorf("the console says: %s", text)
			}
		}
	}()
	t.Cleanup(func() { quit(); <-done })
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// until waits for a JavaScript expression to be true.
func (b *browser) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			b.t.Fatalf("gave up waiting for %s (%v). The page says:\n%s", expression, err, text)
		}
	}
}

// find is the expression for the first visible element that matches and has the text.
func find(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].find(e => e.checkVisibility() && e.innerText.includes(%s))", strconv.Quote(selector), strconv.Quote(text))
}

func (b *browser) sees(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(find(selector, text))
	}
}

func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.sees(selector, text)
	b.do(chromedp.Click(chromedp.JSPath(find(selector, text))))
}

// press types into whatever has the focus. As on a real keyboard, a key's character comes
// with its press: sent apart, it could land in the dialog that a shortcut has just opened.
func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
		for _, key := range keys {
			events := kb.Encode(key)
			down, up := *events[0], *events[len(events)-1]
			down.Text, down.UnmodifiedText = events[1].Text, events[1].UnmodifiedText
			for _, event := range []input.DispatchKeyEventParams{down, up} {
				if _, err := cdp.Call(ctx, tab, input.DispatchKeyEvent, event); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

func (b *browser) fill(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// snap keeps a picture of the page, which `go test -artifacts` leaves behind.
func (b *browser) snap(name string) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o600)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}
