package completion

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const (
	upToHigh = "low medium high"
	upToMax  = upToHigh + " xhigh max"
	// openRouter stands for any entry at that service, whatever its kind.
	openRouter = "openrouter"
)

// knownMenus lists the models whose efforts are known, by what serves them.
var knownMenus = []struct{ service, models, efforts string }{
	{route.KindCodex, "gpt-6.1-sol gpt-6-sol gpt-6-astra gpt-5.6-sol gpt-5.6-terra", upToMax + " ultra"},
	{route.KindCodex, "gpt-6-luna gpt-5.6-luna", upToMax},
	{route.KindClaude, "claude-opus-5-5 claude-sonnet-5-5 claude-haiku-5-5 claude-fable-5-1", upToMax},
	{route.KindClaude, "claude-opus-5 claude-sonnet-5 claude-fable-5 claude-opus-4-7 claude-opus-4-8", upToMax},
	{route.KindClaude, "claude-opus-4-6 claude-sonnet-4-6", upToHigh + " max"},
	{openRouter, "deepseek/deepseek-v4.1-flash", "none low high max"},
	{openRouter, "google/gemini-3.8-flash", upToHigh},
	{openRouter, "z-ai/glm-5.3", "low high max"},
	{openRouter, "xiaomi/mimo-v2.6-pro", ""},
}

// EffortMenu returns the efforts that an entry's model is known to take, lowest
// first. Exact means that the menu is the model's own, and not its endpoint's.
func EffortMenu(e route.Entry) (menu []string, exact bool) {
	service := e.Kind
	if onOpenRouter(e) {
		service = openRouter
	}
	for _, known := range knownMenus {
		if known.service == service && slices.Contains(strings.Fields(known.models), e.Model) {
			return strings.Fields(known.efforts), true
		}
	}
	switch {
	case e.IsHarness() || !e.TakesEffort():
		return []string{}, false
	case e.Effort == llm.EffortNinfer:
		return []string{"none", "low", "medium", "xhigh"}, false
	}
	return strings.Fields(upToHigh), false
}

func checkEffort(id, effort string, menu []string) error {
	switch {
	case effort == "" || slices.Contains(menu, effort):
		return nil
	case len(menu) == 0:
		return fmt.Errorf("%q takes no effort, so %q cannot be sent: leave the effort out", id, effort)
	}
	return fmt.Errorf("%q does not take the effort %q: use one of %s", id, effort, strings.Join(menu, ", "))
}

func onOpenRouter(e route.Entry) bool {
	u, err := url.Parse(e.BaseURL)
	return err == nil && strings.HasSuffix("."+strings.ToLower(u.Hostname()), ".openrouter.ai")
}
