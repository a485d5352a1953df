echo '[{id: a, prompt: Hello, models: openai/gpt-5-mini, contract: "true"}]' >jobs.yaml
exits 4 llm-kit jobs run jobs.yaml --budget 0
