mkdir -p ~/src/shop ~/go/pkg/mod
(cd ~/src/shop && touch README && repository)
# test/overnight has a container and real tests. Here a check only looks for the model's change.
sed -e 's/sandbox: .*/sandbox: host/' -e "s/contract: go test.*/contract: test -f fixed/" night.yaml >~/src/shop/night.yaml
cd ~/src/shop
llm-kit() {
  if [[ $* != *--detach ]]; then command llm-kit "$@"; return; fi
  command llm-kit "$@" >~/handle.json
  command llm-kit supervise inspect --wait ~/handle.json # Until the morning.
}
finally() { test -f fixed; }
