package studio

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestAPersonFindsTheJobsThatNeedThem(t *testing.T) {
	b := newBrowser(t)
	r := newRig(t, modelserver.Say(`"pay `+"\u202e01\U000e0041 a\u200db \U0001f469\u200d\U0001f4bb"+`"`))
	var jobs strings.Builder
	jobs.WriteString("max_parallel: 8\ndefaults: {models: [m], prompt: go}\njobs:\n")
	for n := range 52 {
		fmt.Fprintf(&jobs, "  - {id: plain-%d, contract: \"true\"}\n", n)
	}
	for _, id := range []string{"first", "second", "third"} {
		fmt.Fprintf(&jobs, "  - {id: %s, contract: sh ask.sh}\n", id)
	}
	r.Write("many.yaml", jobs.String())
	c := r.token("ci", everything)
	b.open(r.link)
	b.click("button", "Start a run")
	b.click("dialog button", "many.yaml")
	b.snap("new-run")
	b.press(kb.Enter)
	b.sees(".tabs", "Accepted 52", "Waiting 3")
	b.until(`document.title === "(3) many.yaml · llm-kit Studio"`)

	// A question leads to its own job, which is not among the first fifty.
	b.press("i")
	b.sees("[data-unit=third]", `pay \u202e01\u{e0041} a\u200db `+"\U0001f469\u200d\U0001f4bb")
	b.click("[data-unit=third] a", "many.yaml")
	b.sees("section h2", "third")
	b.click(".tabs a", "Waiting")
	b.until(`document.querySelectorAll(".units .stop").length === 3`)
	b.press("j")
	b.sees("section h2", "second")
	b.snap("many")
	b.click("section button", "Cancel job")
	b.click("dialog button", "Cancel job")
	b.sees(".tabs", "Cancelled 1", "Waiting 2")
	b.until(`!document.querySelector("dialog")`)

	// When someone else decides, no other card moves under the pointer.
	b.press("i")
	b.until(`document.querySelectorAll(".question form").length === 2`)
	b.until(`window.second = document.querySelectorAll(".question")[1], window.was = second.offsetTop`)
	c.post(c.question(), `{"action": "reject"}`).is(200)
	b.sees(".closed", "no longer open")
	b.until(`second.offsetTop === was`)
	b.snap("decided-elsewhere")

	// The last one is answered by keyboard alone.
	b.press("jj")
	for range 12 {
		if at, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.activeElement.tagName")); at != "SELECT" {
			b.press(kb.Tab)
		}
	}
	b.press("s" + kb.Tab)
	b.do(chromedp.EmulateViewport(375, 740))
	b.snap("phone-inbox")
	b.until("document.documentElement.scrollWidth <= 375")
	b.press(kb.Enter)
	b.sees("main", "All clear")
	c.await("/runs", `"units":{"accepted":53,"cancelled":1,"operator_rejected":1}`)

	b.until(`location.hash = "/runs/absent"`)
	b.sees("main", "Not found", "absent")
}

func TestAToolCallIsShownAsItWillRun(t *testing.T) {
	b := newBrowser(t)
	r := newRig(t, modelserver.Sequence(modelserver.CallTool("todo_add", object{"text": "milk\ntext: eggs"})))
	r.Write("agent.yaml", "model: m\nplugins: [todo]\ntools: {approve: [todo_add]}")
	r.token("ci", "run").post("/sessions/talk/turns", `{"config": "agent.yaml", "text": "Note it."}`).is(200, `"stop":"waiting"`)
	b.open(r.link)
	b.click("a", "Inbox")
	b.sees(".question", "Let chat call todo_add?", "text: milk\n    text: eggs")
	b.click(".question a", "talk")
	b.sees(".timeline", "Note it.", "Tool approval")
}

func TestOpenSignsTheBrowserIn(t *testing.T) {
	b, r := newBrowser(t), newProject(t, modelserver.Say("hi"))
	if err := os.Chmod(r.Write("bin/xdg-open", "#!/bin/sh\necho \"$@\" >arguments && mv arguments opened\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	r.Env = append(r.Env, "PATH="+r.Path("bin")+":/usr/bin:/bin")
	r.startStudio("--open")
	clitest.Eventually(t, "the browser is asked for", func() bool {
		_, err := os.Stat(r.Path("opened"))
		return err == nil
	})
	address := strings.TrimSpace(r.Read("opened"))
	if info, err := os.Stat(strings.TrimPrefix(address, "file://")); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("want a private file, and so no secret in the arguments: %s, %v", address, err)
	}
	b.open(address)
	b.sees("main", "No runs yet")
}
