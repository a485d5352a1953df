package kit

import (
	"math"
	"strings"
	"sync"
	"time"

	"charm.land/catwalk/pkg/embedded"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// catalogueNames holds the kinds whose prices are listed, by the catalogue's
// name for them. Subscription plans are left out, as they list no true price.
var catalogueNames = map[string]string{
	"openai": "openai", "openai-responses": "openai", "anthropic": "anthropic", "gemini": "gemini",
	"openrouter": "openrouter", "xai": "xai", "deepseek": "deepseek", "kimi": "moonshot", "glm": "zai",
}

type listing struct {
	price  budget.Price
	window int
}

// listings is read when first needed, since that takes longer than all the
// rest of starting up.
var listings = sync.OnceValue(func() map[[2]string]listing {
	all := map[[2]string]listing{}
	for _, provider := range embedded.GetAll() {
		for _, m := range provider.Models {
			// The catalogue also writes zero for a price that it does not know.
			if m.CostPer1MIn > 0 && m.CostPer1MOut > 0 || strings.HasSuffix(m.ID, ":free") {
				l := listing{priceOf(m.CostPer1MIn, m.CostPer1MOut, m.CostPer1MInCached, m.CostPer1MOutCached), int(m.ContextWindow)}
				all[[2]string{string(provider.ID), m.ID}] = l
				alias := [2]string{string(provider.ID), undated(m.ID)}
				if _, taken := all[alias]; !taken {
					all[alias] = l
				}
			}
		}
	}
	addSupplement(all)
	return all
})

// undated returns the alias of a snapshot such as claude-haiku-4-5-20251001. The
// reverse would not be safe: an old snapshot can cost more than its alias.
func undated(model string) string {
	i := strings.LastIndexByte(model, '-')
	if _, err := time.Parse("20060102", model[i+1:]); i < 0 || err != nil {
		return model
	}
	return model[:i]
}

// priceOf goes by size and not by field for cached tokens, because the catalogue's
// rows put them in either. A hit is cheaper than input and a write dearer.
func priceOf(input, output float64, cached ...float64) budget.Price {
	hit, write := 0.0, input
	for _, price := range cached {
		if price < input {
			hit = max(hit, price)
		} else if price != output {
			write = max(write, price)
		}
	}
	if hit == 0 {
		hit = input
	}
	usd := func(dollars float64) money.USD { return money.USD(math.Round(dollars * float64(money.Dollar))) }
	return budget.Price{Input: usd(input), Output: usd(output), CacheHit: usd(hit), CacheWrite: usd(write)}
}

// ListPrice returns a model's published price, or nil. Prices come from Charm's
// Catwalk catalogue (MIT), as of the version that this program was built with, and a short supplement.
func ListPrice(kind, model string) *budget.Price {
	if l, ok := listed(kind, model); ok {
		return &l.price
	}
	return nil
}

func listWindow(kind, model string) int {
	l, _ := listed(kind, model)
	return l.window
}

func listed(kind, model string) (l listing, ok bool) {
	if name, priced := catalogueNames[kind]; priced {
		l, ok = listings()[[2]string{name, strings.TrimPrefix(model, "models/")}]
	}
	return l, ok
}
