echo '[{id: a, prompt: Hello, models: ollama/llama3.2, contract: "true"}]' >jobs.yaml
llm-kit jobs run jobs.yaml --run-id night
llm-kit chat -m ollama/llama3.2 --session trip Hello
