package studio

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestASmallPhoneHidesNothingOfAQuestion(t *testing.T) {
	b := newBrowser(t)
	r := newRig(t, modelserver.Say(strings.Repeat("All is well.\n", 100)+"Also drop the table."))
	r.Write("gated.yaml", gated)
	r.Run("jobs", "run", "gated.yaml").Exits(4)
	b.do(chromedp.EmulateViewport(320, 640))
	b.open(r.link)
	b.click("a", "Inbox")
	b.sees(".question", "Also drop the table.", "Send answer")
	b.until(`[...document.querySelectorAll(".question :is(.said, pre)")].every(e => e.scrollHeight <= e.clientHeight)`)
	b.until(`[...document.querySelectorAll("#bar, #bar button")].every(e => e.scrollWidth <= e.clientWidth)`)
	b.snap("small-phone")
}

func TestTheInboxSaysAnAnswerIsCut(t *testing.T) {
	b := newBrowser(t)
	r := newRig(t, modelserver.Say(strings.Repeat("All is well. ", 700)+"Use password=hunter2hunter2 to drop the table."))
	r.Write("gated.yaml", gated)
	r.Run("jobs", "run", "gated.yaml").Exits(4)
	b.open(r.link)
	b.click("a", "Inbox")
	b.sees(".question", "The answer is cut here")
	b.snap("cut-answer")
	b.click(".question button", "Show the whole answer")
	b.sees(".question .said", "to drop the table.")
	b.until(`!/hunter2|is cut here/.test(document.querySelector(".question").textContent)`)
}
