# asking FILE: writes a job whose check is the script in jobs.md that asks a person.
asking() {
  sed -n '/^#!/,/^```/{/^```/q;p}' "$CHECKOUT/docs/jobs.md" >ask.sh
  echo '[{id: publish, prompt: Hello, models: ollama/llama3.2, contract: sh ask.sh}]' >"$1"
}
ID() {
  until command llm-kit jobs status "$(RUN)" | grep -q sign-off; do sleep 0.05; done
  command llm-kit jobs status "$(RUN)" | grep -oE '"id": *"[0-9a-f]{12}"' | field id
}
