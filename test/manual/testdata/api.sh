source "${BASH_SOURCE%/*}/asking.sh"
asking night.yaml
echo 'model: ollama/llama3.2' >llm_config.yaml
finally() { until llm-kit runs | grep -q completed; do sleep 0.05; done; }
