package studio

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

const markup = `<img id="planted" src="x" onerror="document.title='planted'"><script>document.title='planted'</script><b>bold</b>`

// coder writes markup into a file and then says it, once release is closed. It never answers the prompt "stall".
func coder(release <-chan struct{}) modelserver.Script {
	return func(req modelserver.Request) modelserver.Reply {
		switch {
		case strings.Contains(req.Prompt, "stall"):
			return modelserver.Reply{Hang: true}
		case len(req.Tools) == 0:
			return sorter(req)
		case len(req.Results) == 0:
			return priced(modelserver.CallTool("write", object{"path": "page.html", "content": markup + "\n"}))
		}
		select {
		case <-release:
		case <-req.Context.Done():
		}
		return priced(modelserver.Reply{Text: markup})
	}
}

func TestAPersonRunsWorkInTheBrowser(t *testing.T) {
	b, release := newBrowser(t), make(chan struct{})
	r := newRig(t, coder(release))
	r.Write("page.html", "old words\n")
	r.Write("night.yaml", `max_parallel: 2
defaults: {models: [m], workspace: {isolate: true}, tools: workspace, sandbox: host, contract: sh ask.sh}
jobs: [{id: header, prompt: go}, {id: footer, prompt: go}]`)
	r.Write("slow.yaml", `jobs: [{id: slow, models: [m], prompt: stall, contract: "true"}]`)
	r.writePipeline()
	r.CommitAll(".")
	start := func(file string) {
		b.press("n")
		b.sees("dialog", "New run")
		b.press(file + kb.Enter)
	}
	const onlyText = `!document.querySelector("#planted, main img, main script, dd i") && !document.title.includes("planted")`

	// The link signs in, and leaves the address.
	b.open(r.link)
	b.sees("main", "No runs yet")
	b.until(`location.hash === "#/runs"`)

	// A run is started by keyboard, and watched as it goes.
	start("absent.yaml")
	b.sees("dialog .fault", `no file "absent.yaml"`)
	b.press(kb.Escape)
	b.until(`!document.querySelector("dialog")`)
	start("night.yaml")
	b.sees("h1", "night.yaml", "Running")
	b.sees(".timeline", "write", "Running")
	b.click(".timeline summary", "write")
	close(release)
	b.sees(".timeline", markup, "1,000 in, 500 out", "$0.007")
	b.sees(".figure", "$0.028")
	b.sees("#waiting", "2")
	b.sees("details[open]", "page.html") // What was unfolded has outlasted the refreshes.
	b.until(onlyText)
	b.snap("run")

	// One gate is approved, through the form of its schema, and the other rejected.
	b.click("a.notice", "Review")
	const header, footer = "[data-unit=header] ", "[data-unit=footer] "
	b.sees(header, "Ship <i>this</i>?", "-old words", "+"+markup, "3 tests passed")
	b.sees(footer, "3 tests passed")
	b.until(onlyText)
	b.fill(header+"select", "s")
	b.fill(header+"input", "2")
	b.snap("inbox")
	b.click(header+"button", "Send answer")
	b.sees("#waiting", "1")
	b.until(`document.querySelectorAll(".question").length === 1`)
	b.click(footer+"button", "Reject")
	b.sees("dialog", "Reject footer?")
	b.press("Too loud" + kb.Enter)
	b.sees("main", "All clear")

	b.press("r")
	b.sees(".runs", "2 of 2")
	b.press("j" + kb.Enter)
	b.sees(".units a", "Accepted", "Operator rejected")
	b.sees(".timeline", "by tester (Studio)", `{"copies":2,"target":"staging"}`, "Passed")
	b.click("section button", "Changes")
	b.sees("dialog", "page.html", "+"+markup)
	b.until(onlyText)
	b.snap("changes")
	b.click("dialog button", "Close")
	b.click(".units a", "footer")
	b.sees(".timeline", "Rejected", "Too loud")

	// A run is cancelled in the middle of a call.
	start("slow.yaml")
	b.sees("h1", "slow.yaml")
	b.sees(".timeline", "Running")
	b.click("main button", "Cancel")
	b.click("dialog button", "Cancel run")
	b.sees("h1", "Cancelled")
	b.sees("main", "cancelled by tester (Studio)")
	b.until(`!document.querySelector("dialog")`)

	// The dialog tells a pipeline by its file.
	start("triage.yaml")
	b.sees(".figure", "3 of 3", "1 failed")
	b.sees("td", "/label")
	b.snap("pipeline")
	b.press("s")
	b.sees("main", "$0.049 in 30 days", "By model", "Runs (no key)")
	b.snap("spend")

	// No page is wider than a phone, and the theme switches.
	const background = "getComputedStyle(document.body).backgroundColor"
	b.until(background + ` === "rgb(246, 247, 249)"`)
	b.click("#theme", "")
	b.until(background + ` === "rgb(15, 17, 22)"`)
	b.do(chromedp.EmulateViewport(375, 740))
	for _, page := range []struct{ name, link, text string }{{"list", "Runs", "slow.yaml"}, {"run", "night.yaml", "Export"}, {"spend", "Spend", "By key"}} {
		b.click("a", page.link)
		b.sees("main", page.text)
		b.until("document.documentElement.scrollWidth <= 375")
		b.snap("phone-" + page.name)
	}

	// The link is spent, and a token that only reads is offered nothing else.
	b.click("button", "Sign out")
	b.sees("h1", "Sign in")
	b.until(`location.href = "` + r.link + `"`)
	b.sees("main", "This link has been used")
	b.fill("input", r.token("viewer", "read").secret+kb.Enter)
	b.sees(".runs", "night.yaml")
	b.until(`document.querySelector("#new-run").hidden`)
}
