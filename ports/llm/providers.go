package llm

import "slices"

// Providers lists the kinds of HTTP service. A compatible service needs a row
// here and no code.
var Providers = []Provider{
	{
		Kind: "openai", Dialect: DialectChat, BaseURL: "https://api.openai.com/v1", KeyEnv: "OPENAI_API_KEY",
		CapField: "max_completion_tokens", Effort: EffortTopLevel, NativeSchema: true,
	},
	{
		Kind: "openai-responses", Dialect: DialectResponses, BaseURL: "https://api.openai.com/v1", KeyEnv: "OPENAI_API_KEY",
		CapField: "max_completion_tokens", Effort: EffortTopLevel, NativeSchema: true,
	},
	{
		Kind: "anthropic", Dialect: DialectMessages, BaseURL: "https://api.anthropic.com/v1", KeyEnv: "ANTHROPIC_API_KEY",
		Effort: EffortTopLevel, NativeSchema: true, CacheMarkers: true,
	},
	{
		Kind: "gemini", Dialect: DialectGemini, BaseURL: "https://generativelanguage.googleapis.com/v1beta", KeyEnv: "GEMINI_API_KEY",
		Effort: EffortTopLevel, NativeSchema: true,
	},
	{
		Kind: "openrouter", Dialect: DialectChat, BaseURL: "https://openrouter.ai/api/v1", KeyEnv: "OPENROUTER_API_KEY",
		CapField: "max_completion_tokens", Effort: EffortTopLevel, NativeSchema: true, CacheMarkers: true,
		KeyPath: "key", ReportsCost: true,
	},
	{
		Kind: "xai", Dialect: DialectChat, BaseURL: "https://api.x.ai/v1", KeyEnv: "XAI_API_KEY",
		CapField: "max_tokens", UncappedReasoning: true, Effort: EffortTopLevel, NativeSchema: true, ReportsCost: true,
	},
	{
		Kind: "deepseek", Dialect: DialectChat, BaseURL: "https://api.deepseek.com", KeyEnv: "DEEPSEEK_API_KEY",
		CapField: "max_tokens", Effort: EffortThinking, JSONMode: true, NeedsReasoning: true,
	},
	{
		Kind: "kimi", Dialect: DialectChat, BaseURL: "https://api.moonshot.ai/v1", KeyEnv: "MOONSHOT_API_KEY",
		CapField: "max_completion_tokens", Effort: EffortThinking, JSONMode: true, NeedsReasoning: true,
	},
	{
		Kind: "glm", Dialect: DialectChat, BaseURL: "https://api.z.ai/api/paas/v4", KeyEnv: "ZAI_API_KEY",
		CapField: "max_tokens", Effort: EffortThinking, JSONMode: true,
	},
	{
		Kind: "ollama", Dialect: DialectChat, BaseURL: "http://localhost:11434/v1", KeyEnv: "OLLAMA_API_KEY",
		SelfHosted: true, CapField: "max_tokens", Effort: EffortTopLevel, NativeSchema: true, NoToolChoice: true,
	},
	{
		Kind: "lm-studio", Dialect: DialectChat, BaseURL: "http://localhost:1234/v1", KeyEnv: "LM_API_TOKEN",
		SelfHosted: true, CapField: "max_tokens", NativeSchema: true,
	},
	{
		Kind: "vllm", Dialect: DialectChat, BaseURL: "http://localhost:8000/v1", KeyEnv: "VLLM_API_KEY",
		SelfHosted: true, CapField: "max_completion_tokens", Effort: EffortTopLevel, NativeSchema: true,
	},
	{
		Kind: "llama.cpp", Dialect: DialectChat, BaseURL: "http://127.0.0.1:9931/v1", KeyEnv: "LLAMA_API_KEY",
		SelfHosted: true, CapField: "max_tokens", NativeSchema: true,
	},
	{
		Kind: "openai-compatible", Dialect: DialectChat, CapField: "max_tokens", NativeSchema: true,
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
