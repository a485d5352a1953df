echo '[{id: a, prompt: Hello, models: ollama/llama3.2, contract: "true"}]' >jobs.yaml
cp "$CHECKOUT"/apps/examples/pipeline/* .
finally() { llm-kit supervise inspect --wait handle.json; }
