# Your models. KIND/MODEL, as in ollama/llama3.2 or openai/gpt-5-mini, needs no entry.
# Remove the # from the lines that you want, and check them with: llm-kit doctor
version: 1
# default: hosted
models:
  # Any server that speaks OpenAI's API. Store its key with: llm-kit credential set env:ACME_KEY
  # hosted:
  #   base_url: https://llm.acme.example/v1
  #   model: acme-8b
  #   key_env: ACME_KEY
  #   price: {input: 0.15, output: 0.60}   # dollars per million tokens, which a cap needs

  # A server of your own, which costs nothing.
  # local:
  #   base_url: http://127.0.0.1:8000/v1
  #   model: acme-8b
  #   billing: {mode: unmetered, owner: self}
