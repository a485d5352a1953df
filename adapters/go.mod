module github.com/llm-kit-go/llm-kit/adapters

go 1.26.0

require (
	github.com/go-json-experiment/json v1.27.2
	github.com/llm-kit-go/llm-kit/contracts v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/ports v0.0.0-00010101000000-000000000000
)

replace github.com/llm-kit-go/llm-kit/contracts => ../contracts

replace github.com/llm-kit-go/llm-kit/ports => ../ports
