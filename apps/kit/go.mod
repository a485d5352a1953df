module github.com/llm-kit-go/llm-kit/apps/kit

go 1.26.6

require (
	github.com/llm-kit-go/llm-kit/adapters v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/adapters/openai v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/contracts v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/domain v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/ports v0.0.0-00010101000000-000000000000
)

require (
	charm.land/catwalk v0.52.1 // indirect
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/charmbracelet/x/etag v0.2.0 // indirect
	github.com/mattn/go-shellwords v1.0.18 // indirect
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/natefinch/atomic v1.0.1 // indirect
	github.com/prometheus/client_golang v1.24.1 // indirect
	github.com/prometheus/client_model v0.6.2 // indirect
	github.com/prometheus/common v0.70.1 // indirect
	github.com/prometheus/procfs v0.21.1 // indirect
	github.com/subosito/gotenv v1.6.0 // indirect
	golang.org/x/sys v0.47.0 // indirect
	golang.org/x/text v0.40.0 // indirect
	google.golang.org/protobuf v1.36.11 // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)

replace github.com/llm-kit-go/llm-kit/contracts => ../../contracts

replace github.com/llm-kit-go/llm-kit/ports => ../../ports

replace github.com/llm-kit-go/llm-kit/domain => ../../domain

replace github.com/llm-kit-go/llm-kit/adapters => ../../adapters

replace github.com/llm-kit-go/llm-kit/adapters/openai => ../../adapters/openai
