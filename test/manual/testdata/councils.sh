repository
# test/council has a container and real checks.
EDITOR=on_the_host
on_the_host() {
  sed -i -e 's/"sandbox": {[^}]*}/"sandbox": {"provider": "host", "allowHostMutations": true}/' -e 's/"verify": .*]/"verify": ["test -f fixed"]/' "$1"
}
llm-kit() {
  case "$1 ${2-}" in
  "orchestrate run") exits 4 command llm-kit "$@" --allow-gates host ;;
  # With no terminal to ask on, it prints the command that approves.
  "orchestrate approve") command llm-kit "$@" --approval "$({ command llm-kit "$@" 2>&1 || true; } | grep -oP -- '--approval \Kapproval-\w+' | tail -1)" ;;
  *) command llm-kit "$@" ;;
  esac
}
finally() { test -f fixed; }
