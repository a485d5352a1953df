# A job's check holds a container open while the page lists them.
echo "[{id: a, prompt: Hello, models: ollama/llama3.2, directory: ., sandbox: {image: $IMAGE}, contract: [sh, -c, 'touch begun; sleep 600']}]" >jobs.yaml
llm-kit jobs run jobs.yaml --run-id held &
until [[ -f begun ]]; do kill -0 $! && sleep 0.05; done
docker() { command docker "$@" | tee ~/listed; }
finally() {
  llm-kit jobs cancel held
  exits 1 wait $!
  [[ $(wc -l <~/listed) -gt 1 ]]
}
