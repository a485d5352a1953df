# Reads three invoices out of emails. A schema and a program check each answer,
# and the model is told why a rejected one would not do.
budget: 0.25
max_parallel: 3

defaults:
  # Answers recorded from SmolLM2-360M-Instruct on llama.cpp. --model runs it live.
  models: [replay/answers.jsonl]
  system: Read the email. Give the company that sent it, the total to pay, and the due date as YYYY-MM-DD.
  schema:
    type: object
    required: [company, total, due]
    additionalProperties: false
    properties:
      company: {type: string}
      total: {type: number}
      due: {type: string, pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"}
  contract:
    command: go run check/main.go
    directory: .
  max_attempts: 3

jobs:
  - id: hosting
    prompt: "From: Acme Hosting. Your servers cost $240.50 this month. Please pay by March 15, 2027."
  - id: printing
    prompt: "From: Example Print. The flyers are ready. You owe us 89 dollars, due on April 12, 2027."
  - id: cleaning
    prompt: "From: Sample Cleaners. Office cleaning comes to $1,200 and payment is due February 28th, 2027."
