module github.com/llm-kit-go/llm-kit/adapters/keychain

go 1.26.0

require (
	github.com/godbus/dbus/v5 v5.2.2
	github.com/llm-kit-go/llm-kit/ports v0.0.0-00010101000000-000000000000
	github.com/zalando/go-keyring v0.2.8
)

require (
	github.com/danieljoos/wincred v1.2.3 // indirect
	golang.org/x/sys v0.27.0 // indirect
)

replace github.com/llm-kit-go/llm-kit/contracts => ../../contracts

replace github.com/llm-kit-go/llm-kit/ports => ../../ports
