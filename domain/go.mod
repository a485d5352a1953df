module github.com/llm-kit-go/llm-kit/domain

go 1.26.0

require (
	github.com/agnivade/levenshtein v1.2.2
	github.com/go-json-experiment/json v1.27.2
	github.com/google/jsonschema-go v0.4.3
	github.com/llm-kit-go/llm-kit/contracts v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/ports v0.0.0-00010101000000-000000000000
)

replace github.com/llm-kit-go/llm-kit/contracts => ../contracts

replace github.com/llm-kit-go/llm-kit/ports => ../ports
