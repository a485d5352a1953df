export ACME_KEY=dummy-acme
# In place of Claude Code, which test/harness runs.
sed -i 's/^  writer: .*/  sonnet: {kind: ollama, model: sonnet}/' ~/.config/llm-kit/model-endpoints.yaml
llm-kit() { if [[ $1 == credential ]]; then command llm-kit "$@" <<<dummy-typed; else command llm-kit "$@"; fi; }
