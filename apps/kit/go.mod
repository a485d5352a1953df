module github.com/llm-kit-go/llm-kit/apps/kit

go 1.26.6

require (
	charm.land/catwalk v0.52.1
	github.com/gofrs/flock v0.13.2
	github.com/google/jsonschema-go v0.4.3
	github.com/llm-kit-go/llm-kit/adapters v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/adapters/openai v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/adapters/tablefile v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/contracts v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/domain v0.0.0-00010101000000-000000000000
	github.com/llm-kit-go/llm-kit/ports v0.0.0-00010101000000-000000000000
	github.com/mattn/go-shellwords v1.0.18
	github.com/natefinch/atomic v1.0.1
	gopkg.in/yaml.v3 v3.0.1
)

require (
	github.com/agnivade/levenshtein v1.2.2 // indirect
	github.com/bmatcuk/doublestar/v4 v4.10.7 // indirect
	github.com/charmbracelet/x/etag v0.2.0 // indirect
	github.com/coder/websocket v1.8.15 // indirect
	github.com/go-json-experiment/json v1.27.2 // indirect
	github.com/openai/openai-go/v3 v3.105.0 // indirect
	github.com/richardlehane/mscfb v1.0.9 // indirect
	github.com/richardlehane/msoleps v1.0.6 // indirect
	github.com/tidwall/gjson v1.20.1 // indirect
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.2.1 // indirect
	github.com/tidwall/sjson v1.2.5 // indirect
	github.com/tiendc/go-deepcopy v1.7.2 // indirect
	github.com/xuri/efp v0.0.3-0.20260924042702-217b81952dec // indirect
	github.com/xuri/excelize/v2 v2.11.1 // indirect
	github.com/xuri/nfp v0.0.2-0.20250530014748-2ddeb826f9a9 // indirect
	golang.org/x/crypto v0.58.0 // indirect
	golang.org/x/net v0.62.0 // indirect
	golang.org/x/sys v0.49.0 // indirect
	golang.org/x/text v0.44.0 // indirect
)

replace github.com/llm-kit-go/llm-kit/contracts => ../../contracts

replace github.com/llm-kit-go/llm-kit/ports => ../../ports

replace github.com/llm-kit-go/llm-kit/domain => ../../domain

replace github.com/llm-kit-go/llm-kit/adapters => ../../adapters

replace github.com/llm-kit-go/llm-kit/adapters/openai => ../../adapters/openai

replace github.com/llm-kit-go/llm-kit/adapters/tablefile => ../../adapters/tablefile
