package cli

import (
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func describeCap(limit money.USD) string {
	if limit == money.Unlimited {
		return "no cap"
	}
	return "cap " + limit.String()
}

// higherCap is the cap to suggest when one is used up.
func higherCap(limit money.USD) money.USD { return min(max(2*limit, limit+money.Dollar), money.Max-1) }

func describeCounts(counts map[string]int, order []string) string {
	var parts []string
	for _, state := range order {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.Join(parts, ", ")
}

func describeTokens(u llm.Usage) string {
	s := fmt.Sprintf("%d in", u.Prompt())
	if u.CacheRead > 0 {
		s += fmt.Sprintf(" (%d cached)", u.CacheRead)
	}
	s += fmt.Sprintf(", %d out", u.Output)
	if u.Reasoning > 0 {
		s += fmt.Sprintf(" (%d reasoning)", u.Reasoning)
	}
	return s + " tokens"
}

func describeCost(res *route.Result) string {
	cost := res.Total()
	switch {
	case cost.Total() > 0:
		return describeSpend(cost)
	case res.CostSource == "":
		return "cost unknown"
	case res.Class == route.Local || res.Class == route.Subscription:
		return "$0.00 (" + string(res.Class) + ")"
	}
	return "$0.00"
}

func describeSpend(cost budget.Cost) string {
	if cost.Held > 0 {
		return fmt.Sprintf("%s spent, %s held", cost.Spent, cost.Held)
	}
	return cost.Spent.String()
}

// commandOn returns a command about a run in this store, ready to paste.
func (a *app) commandOn(group, verb, id string) string {
	command := "llm-kit " + group + " " + verb + " " + id
	if a.settings.Store != "" {
		command += " --store " + shellWord(a.settings.Store)
	}
	return command
}
