package llm

import "slices"

// Providers lists the kinds of HTTP service. A compatible service needs a row
// here and no code.
var Providers = []Provider{
	{
		Kind: "openai-compatible", Dialect: DialectChat, CapField: "max_tokens", NativeSchema: true,
	},
	{
		Kind: "openai", Dialect: DialectChat, BaseURL: "https://api.openai.com/v1", KeyEnv: "OPENAI_API_KEY",
		CapField: "max_completion_tokens", Effort: EffortTopLevel, NativeSchema: true,
	},
	{
		Kind: "llama.cpp", Dialect: DialectChat, BaseURL: "http://127.0.0.1:9931/v1", KeyEnv: "LLAMA_API_KEY",
		SelfHosted: true, CapField: "max_tokens", NativeSchema: true,
	},
}

// LookupProvider returns the row of a kind.
func LookupProvider(kind string) (Provider, bool) {
	i := slices.IndexFunc(Providers, func(p Provider) bool { return p.Kind == kind })
	if i < 0 {
		return Provider{}, false
	}
	return Providers[i], true
}
