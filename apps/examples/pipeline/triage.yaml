# Sorts five made-up tickets:
#
#   llm-kit pipeline run apps/examples/pipeline/triage.yaml
#
# Then correct a label in triaged.csv, and run it again.
version: 1
input: tickets.csv
key: id
output: triaged.csv
# Answers recorded from SmolLM2-360M-Instruct on llama.cpp. --model runs it live.
models: [replay/answers.jsonl]
budget: 0.25

steps:
  - id: triage
    system: You sort support tickets. Use billing for money, bug for a fault in the app, and other for the rest.
    prompt: "Ticket: ${text}"
    schema:
      type: object
      required: [label]
      additionalProperties: false
      properties:
        label: {enum: [billing, bug, other]}
