source "${BASH_SOURCE%/*}/asking.sh"
asking ask.yaml
# The question that the page answers is asked once its first run is done.
llm-kit() {
  command llm-kit "$@"
  if [[ $* == "jobs run jobs.yaml" ]]; then exits 4 command llm-kit jobs run ask.yaml; fi
}
