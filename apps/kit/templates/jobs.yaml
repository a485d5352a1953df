# Each job gets a git worktree of this repository's last commit. Work that passes
# the job's contract becomes a branch, and your own files are never changed.
max_parallel: 2
budget: 5                     # dollars for the whole run
defaults:
  # models: [claude/sonnet]   # in order of preference. Left out, your registry's default
  directory: .
  workspace: {isolate: true}
  tools: workspace            # lets an HTTP model read, edit and run
  # The commands run in a Docker image that is on this machine and has your toolchain.
  # With "sandbox: host" they run here instead, with all your rights.
  sandbox: {image: "golang:1.26"}
  prove: true                 # the contract must fail before the work
  max_attempts: 2
jobs:
  - id: first-fix
    prompt: ""                # what is wrong, and which test shows it
    contract: go test ./...   # a command that exits 0 once it is fixed
