module github.com/llm-kit-go/llm-kit/test

go 1.26.0

require (
	github.com/llm-kit-go/llm-kit/adapters v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/contracts v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/domain v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/ports v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/tools v0.0.0-00010101000000-000000000000
)

require github.com/google/jsonschema-go v0.4.3 // indirect

replace github.com/llm-kit-go/llm-kit/contracts => ../contracts

replace github.com/llm-kit-go/llm-kit/ports => ../ports

replace github.com/llm-kit-go/llm-kit/domain => ../domain

replace github.com/llm-kit-go/llm-kit/adapters => ../adapters

replace github.com/llm-kit-go/llm-kit/tools => ../tools

replace github.com/llm-kit-go/llm-kit/adapters/sqlite => ../adapters/sqlite
