# Made-up logins, which the scripted model takes in place of the makers' services.
unset ANTHROPIC_API_KEY OPENAI_API_KEY
export CLAUDE_CODE_OAUTH_TOKEN=dummy-claude npm_config_registry=http://127.0.0.1:8000
mkdir -p ~/.codex ~/.local/share/opencode
echo '{"OPENAI_API_KEY": "dummy-codex"}' >~/.codex/auth.json
echo '{"anthropic": {"type": "api", "key": "dummy-opencode"}}' >~/.local/share/opencode/auth.json
llm-kit() { command llm-kit "$@" </dev/null | grep -x Blue.; }
