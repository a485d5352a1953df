package kit

// supplement holds what the catalogue lacks or understates, in dollars per million
// tokens. A row only ever raises a listed price, so one that is out of date cannot break a cap.
var supplement = []struct {
	provider, model           string
	input, output, hit, write float64
	window                    int
}{
	// DeepSeek's rates in its peak hours, since August and September 2026. At other times it charges half.
	{"deepseek", "deepseek-v4-pro", 1.32, 3.96, 0.044, 0, 1_000_000},
	{"deepseek", "deepseek-v4-flash", 0.30, 1.20, 0.006, 0, 1_000_000},
	{"deepseek", "deepseek-flash", 0.30, 1.20, 0.006, 0, 1_000_000},
	// The catalogue has introductory rates, which ended with 2026.
	{"gemini", "gemini-3.7-flash", 1.50, 7.50, 0.15, 0, 1_048_576},
	{"gemini", "gemini-3.8-flash", 1.50, 7.50, 0.15, 0, 1_048_576},
	// As in Catwalk v0.52.86, which needs a newer Go than we do.
	{"openai", "gpt-6-astra", 10, 50, 1, 12.5, 1_050_000},
	{"openai", "gpt-6-sol", 2, 10, 0.2, 2.5, 1_050_000},
	{"openai", "gpt-6-luna", 0.1, 0.5, 0.01, 0.125, 1_050_000},
	{"openai", "gpt-6.1-sol", 2, 10, 0.1, 2.5, 1_050_000},
	{"openai", "gpt-6.1-terra", 1, 5, 0.05, 1.25, 1_050_000},
	{"anthropic", "claude-fable-5-1", 10, 50, 0.25, 12.5, 1_000_000},
	{"anthropic", "claude-opus-5-5", 4, 20, 0.2, 5, 1_000_000},
	{"anthropic", "claude-sonnet-5-5", 2, 10, 0.1, 2.5, 1_000_000},
}

func addSupplement(all map[[2]string]listing) {
	for _, row := range supplement {
		key, floor := [2]string{row.provider, row.model}, priceOf(row.input, row.output, row.hit, row.write)
		l := all[key]
		l.price.Input, l.price.Output = max(l.price.Input, floor.Input), max(l.price.Output, floor.Output)
		l.price.CacheHit, l.price.CacheWrite = max(l.price.CacheHit, floor.CacheHit), max(l.price.CacheWrite, floor.CacheWrite)
		l.window = max(l.window, row.window)
		all[key] = l
	}
}
