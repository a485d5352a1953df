module github.com/llm-kit-go/llm-kit/apps

go 1.26.6

require (
	github.com/llm-kit-go/llm-kit/adapters v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/adapters/keychain v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/adapters/openai v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/adapters/sqlite v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/apps/kit v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/contracts v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/domain v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/ports v0.0.0-00010101000000-000000000000
)

require (
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/spf13/cobra v1.10.2 // indirect
	github.com/spf13/pflag v1.0.9 // indirect
	go.uber.org/dig v1.19.0 // indirect
	go.uber.org/fx v1.24.0 // indirect
	go.uber.org/multierr v1.11.0 // indirect
	go.uber.org/zap v1.26.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/term v0.48.0 // indirect
)

replace github.com/llm-kit-go/llm-kit/contracts => ../contracts

replace github.com/llm-kit-go/llm-kit/ports => ../ports

replace github.com/llm-kit-go/llm-kit/domain => ../domain

replace github.com/llm-kit-go/llm-kit/adapters => ../adapters

replace github.com/llm-kit-go/llm-kit/adapters/openai => ../adapters/openai

replace github.com/llm-kit-go/llm-kit/adapters/sqlite => ../adapters/sqlite

replace github.com/llm-kit-go/llm-kit/apps/kit => ./kit

replace github.com/llm-kit-go/llm-kit/adapters/keychain => ../adapters/keychain
