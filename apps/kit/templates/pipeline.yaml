version: 1
input: %[1]s
output: %[2]s
%[3]s
# models: [openai/gpt-5-mini]   # in fallback order. Left out, your registry's default
budget: 5                       # dollars a run
steps:
  - id: classify
    system: You sort rows into categories. Answer with the one that fits best.
    # A prompt may use %[4]s
    prompt: %[5]s
    max_tokens: 1000
    schema:
      type: object
      required: [%[6]s]
      properties:               # each becomes a column of the output
        %[6]s: {enum: [positive, negative, other]}
