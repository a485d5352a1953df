# Runs before each page's commands. PAGE.sh, beside this file, then sets up what
# that page takes for granted, and may replace any function here.
set -Eeuo pipefail
# The outermost line is the page's.
trap 'code=$? lines=("$LINENO" "${BASH_LINENO[@]}"); echo "$PAGE:${lines[-1]}: $BASH_COMMAND: exit $code" >&2' ERR

git config --global user.name Reader
git config --global user.email reader@example.com
git config --global init.defaultBranch main

# A reader waits until a server is up, and sees when it refuses.
curl() {
  local url
  url=$(grep -om1 'http://[^/ ]*' <<<"$*")
  until command curl --silent --output /dev/null "$url"; do sleep 0.05; done
  command curl --silent --show-error --fail-with-body "$@"
}

# Commands that test, time, install or release the checkout are only parsed.
go() {
  case "$1 $2" in
  "run ./apps/cmd/llm-kit") llm-kit "${@:3}" ;;
  "test "* | "tool dev" | "install "* | "run ./tools/"*) ;;
  *) command go "$@" ;;
  esac
}

# exits CODE COMMAND...: the command must end with that code.
exits() {
  local code=0
  "${@:2}" || code=$?
  [[ $code == "$1" ]]
}

# field NAME: the first text under that key in the JSON on stdin.
field() { grep -o "\"$1\": *\"[^\"]*" | sed -n '1s/.*"//p'; }

# repository: commits all that is here.
repository() { git init --quiet && git add . && git commit --quiet --allow-empty --message Start; }

# user_file NAME: saves stdin among the user's own files.
user_file() { mkdir -p ~/.config/llm-kit && cat >~/.config/llm-kit/"$1"; }

# What the words RUN and ID stand for: the latest run, and a page's own answer.
RUN() { command llm-kit runs --json | field id; }

# finally runs after the page's commands, to check what they did.
finally() { :; }

setup=${BASH_SOURCE%/*}/$(basename "$PAGE" .md).sh
if [[ -f $setup ]]; then source "$setup"; fi
