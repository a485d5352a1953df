module github.com/llm-kit-go/llm-kit/contracts

go 1.26.0
