module github.com/llm-kit-go/llm-kit/tools

go 1.26.0

require (
	github.com/llm-kit-go/llm-kit/adapters v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/adapters/openai v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/adapters/sqlite v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/contracts v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/domain v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/ports v0.0.0-00010101000000-000000000000
)

replace github.com/llm-kit-go/llm-kit/contracts => ../contracts

replace github.com/llm-kit-go/llm-kit/ports => ../ports

replace github.com/llm-kit-go/llm-kit/domain => ../domain

replace github.com/llm-kit-go/llm-kit/adapters => ../adapters

replace github.com/llm-kit-go/llm-kit/adapters/openai => ../adapters/openai

replace github.com/llm-kit-go/llm-kit/adapters/sqlite => ../adapters/sqlite

tool github.com/llm-kit-go/llm-kit/tools/dev
