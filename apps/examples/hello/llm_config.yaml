# Any id from 'llm-kit models', or KIND/MODEL. Without it, your default is used.
# model: ollama/llama3.2
plugins: []
max_tool_call_depth: 3
api:
  kind: completions
