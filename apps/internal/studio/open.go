package studio

import (
	"errors"
	"fmt"
	"html"
	"os"

	"github.com/pkg/browser"
)

// Open shows a link in the person's browser, and calls failed if it cannot. It goes
// by way of a private file, which remove deletes, because every account on a machine
// can read a program's arguments, and the link signs in whoever has it first.
func Open(link string, failed func(error)) (remove func()) {
	page, err := os.CreateTemp("", "llm-kit-studio-*.html")
	if err != nil {
		failed(err)
		return func() {}
	}
	_, err = fmt.Fprintf(page, `<!doctype html><meta http-equiv="refresh" content="0;url=%s"><a href="%[1]s">Open Studio</a>`, html.EscapeString(link))
	err = errors.Join(err, page.Close())
	go func() { // Some openers return only when the browser ends.
		if err == nil {
			browser.Stdout = os.Stderr // Ours has the link alone.
			err = browser.OpenFile(page.Name())
		}
		if err != nil {
			failed(err)
		}
	}()
	return func() { _ = os.Remove(page.Name()) } // Its link lapses by itself.
}
