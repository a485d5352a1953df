# Any id from 'llm-kit models', or KIND/MODEL. Without it, your default is used.
# model: ollama/llama3.2
plugins:
  - time
  - name: calculate
    settings: {digits: 6}
max_tool_call_depth: 5
tool_timeout: 2
