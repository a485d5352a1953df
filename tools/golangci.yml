version: "2"

run:
  relative-path-mode: gitroot
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
  uniq-by-line: false

formatters:
  enable: [gofmt]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and printing

  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      context-background: true
      context-todo: true

    # Imports run contracts <- ports <- {domain, adapters} <- apps <- test.
    # A strict rule permits only what it lists. In a lax one the longest match wins.
    depguard:
      rules:
        contracts:
          files: ["${base-path}/contracts/**"]
          list-mode: strict
          allow: [$gostd, github.com/llm-kit-go/llm-kit/contracts]

        ports:
          files: ["${base-path}/ports/**"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/llm-kit-go/llm-kit/contracts
            - github.com/llm-kit-go/llm-kit/ports

        domain:
          files: ["${base-path}/domain/**"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/llm-kit-go/llm-kit/contracts
            - github.com/llm-kit-go/llm-kit/ports
            - github.com/llm-kit-go/llm-kit/domain
            # Libraries that do no I/O for us.
            - github.com/agnivade/levenshtein
            - github.com/go-json-experiment/json
            - github.com/google/jsonschema-go
            - github.com/santhosh-tekuri/jsonschema
            - golang.org/x/sync
            - golang.org/x/text

        pure-domain:
          files: ["${base-path}/domain/**", "!$test"]
          list-mode: lax
          allow: [net/netip, net/url]
          deny:
            - {pkg: database/sql, desc: &pure "the domain does its I/O through ports"}
            - {pkg: io/ioutil, desc: *pure}
            - {pkg: net, desc: *pure}
            - {pkg: os, desc: *pure}
            - {pkg: syscall, desc: *pure}

        adapters:
          files: ["${base-path}/adapters/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/llm-kit-go/llm-kit/domain, desc: "what an adapter needs of the domain belongs in ports"}
            - {pkg: github.com/llm-kit-go/llm-kit/apps, desc: "apps import adapters, never the reverse"}

        root-adapters:
          files:
            - ${base-path}/adapters/**
            # Each adapter with third-party code is a module of its own.
            - "!${base-path}/adapters/{docker,keychain,mcp,openai,postgres,sqlite,supervisor,tablefile}/**"
          list-mode: strict
          allow:
            - $gostd
            - github.com/llm-kit-go/llm-kit/contracts
            - github.com/llm-kit-go/llm-kit/ports
            - github.com/llm-kit-go/llm-kit/adapters
            # The standard library's encoding/json/v2, for Go 1.26.
            - github.com/go-json-experiment/json
          deny:
            - {pkg: github.com/llm-kit-go/llm-kit/adapters/docker, desc: &heavy "it would bring its third-party code along"}
            - {pkg: github.com/llm-kit-go/llm-kit/adapters/keychain, desc: *heavy}
            - {pkg: github.com/llm-kit-go/llm-kit/adapters/mcp, desc: *heavy}
            - {pkg: github.com/llm-kit-go/llm-kit/adapters/openai, desc: *heavy}
            - {pkg: github.com/llm-kit-go/llm-kit/adapters/postgres, desc: *heavy}
            - {pkg: github.com/llm-kit-go/llm-kit/adapters/sqlite, desc: *heavy}
            - {pkg: github.com/llm-kit-go/llm-kit/adapters/supervisor, desc: *heavy}
            - {pkg: github.com/llm-kit-go/llm-kit/adapters/tablefile, desc: *heavy}

        released:
          files: ["${base-path}/{adapters,apps}/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/llm-kit-go/llm-kit/test, desc: &unreleased "a released module cannot require one that is never released"}
            - {pkg: github.com/llm-kit-go/llm-kit/tools, desc: *unreleased}

        fx:
          files: ["${base-path}/{adapters,apps/kit,test,tools}/**"]
          list-mode: lax
          deny:
            - {pkg: go.uber.org/dig, desc: &fx "only the commands wire with fx; library users must not link it"}
            - {pkg: go.uber.org/fx, desc: *fx}

        dev:
          files: ["${base-path}/tools/{dev,testenv}/**"]
          list-mode: strict
          allow: [$gostd, github.com/llm-kit-go/llm-kit/tools/testenv]
