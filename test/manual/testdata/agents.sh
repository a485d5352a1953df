ln -s "$CHECKOUT" ../llm-kit
sed -n '/^package main/,/^```/{/^```/q;p}' "$CHECKOUT/$PAGE" >main.go
# With no network, the tests of our dependencies may lack some of theirs.
go() { if [[ $* == "mod tidy" ]]; then command go mod tidy -e; else command go "$@"; fi; }
finally() {
  go list -deps . | exits 1 grep -E 'sqlite|pgx|modelcontextprotocol|moby|uber.org/fx'
  go list -deps . >/dev/null
  # The same go.mod must serve an app that goes on to use kit.
  echo 'package main; import _ "github.com/llm-kit-go/llm-kit/apps/kit"' >app.go
  go mod tidy
  go list -deps . >/dev/null
}
llm-kit() { command llm-kit "$@" <<<Hello; }
