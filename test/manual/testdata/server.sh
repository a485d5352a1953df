cp "$CHECKOUT"/apps/examples/pipeline/* .
sed -i 's#replay/answers.jsonl#ollama/llama3.2#' triage.yaml
# test/server has PostgreSQL. Here the store is SQLite.
llm-kit-server() {
  unset LLM_KIT_STORE
  command llm-kit-server "$@" &
  curl http://127.0.0.1:8700/healthz
}
llm-kit() {
  if [[ $2 == fetch ]]; then
    until command llm-kit runs show "$3" | grep -q completed; do sleep 0.05; done
  fi
  command llm-kit "$@"
}
