# Any id from 'llm-kit models', or KIND/MODEL. Without it, your default is used.
# model: ollama/llama3.2
system_prompt: You look after a shop's orders. Today is ${date}.
budget: 0.50 # for each session
