package wire

import "github.com/llm-kit-go/llm-kit/ports/llm"

// Effort returns the effort that a request carries to p, or "" for none.
func Effort(p llm.Provider, req llm.Request) string {
	switch {
	case p.Effort == "" || p.Effort == llm.EffortUnsupported:
		return ""
	case p.Effort == llm.EffortNinfer && req.Effort == "high":
		return "xhigh"
	}
	return req.Effort
}

// ThinkingBudget returns an effort in tokens, for older models that take no level.
func ThinkingBudget(effort string) (int, error) {
	switch effort {
	case "none":
		return 0, nil
	case "minimal", "low":
		return 1024, nil
	case "medium":
		return 8192, nil
	case "high":
		return 16384, nil
	case "xhigh", "max":
		return 24576, nil
	}
	return 0, Unsendable("the effort %q is unknown: use none, minimal, low, medium, high, xhigh or max", effort)
}
