package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// Variables, by prefix, that take a run off the user's subscription or may do
// so. "claude auth status" overlooks some, such as the base URL.
var (
	otherProviders = []string{
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
		"CLAUDE_CODE_USE_ANTHROPIC_", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_GATEWAY",
	}
	otherBilling = []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS",
		"ANTHROPIC_UNIX_SOCKET", "ANTHROPIC_VERTEX_PROJECT_ID", "AWS_BEARER_TOKEN_BEDROCK",
	}
)

const apiKey = "ANTHROPIC_API_KEY"

// Probe implements [harness.Runner]. A key in the project's settings does not
// count, because runs never load those.
func (r *Runner) Probe(ctx context.Context, dir string) harness.Billing {
	env := r.env(harness.Request{})
	out, err := r.program.Query(ctx, dir, env, "--setting-sources=user", "auth", "status")
	if err != nil {
		return codingcli.Billing(harness.Unavailable, "%v", err)
	}
	var status struct {
		Method    string `json:"authMethod"`
		Provider  string `json:"apiProvider"`
		KeySource string `json:"apiKeySource"`
		Plan      string `json:"subscriptionType"`
	}
	err = json.Unmarshal([]byte(out.Stdout.Text), &status)
	doubt := doubtAboutBilling(env)
	switch {
	case status.Method == "none":
		return codingcli.Billing(harness.Unavailable, `not logged in: run "claude auth login" or set ANTHROPIC_API_KEY`)
	case env.Get(apiKey) != "" && doubtAboutBilling(env.Without(apiKey)) == "" && status.KeySource == apiKey:
		return harness.Billing{Class: harness.Metered, Reason: doubt, Account: harness.Account{Kind: "anthropic", KeyEnv: apiKey}}
	case doubt != "":
		return codingcli.Billing(harness.Metered, "%s", doubt)
	case err != nil || out.ExitCode != 0:
		return codingcli.Billing(harness.Metered, `billing is unverified: "claude auth status" gave no report`)
	case status.Provider != "firstParty":
		return codingcli.Billing(harness.Metered, "Claude Code uses the provider %q", status.Provider)
	case status.KeySource != "":
		return codingcli.Billing(harness.Metered, "Claude Code has an API key from %q", status.KeySource)
	case status.Method == "claude.ai" && status.Plan != "":
		return codingcli.Billing(harness.Subscription, "logged in to Claude with a %s plan", status.Plan)
	case status.Method == "oauth_token" && env.Get("CLAUDE_CODE_OAUTH_TOKEN") != "":
		return codingcli.Billing(harness.Subscription, "CLAUDE_CODE_OAUTH_TOKEN holds a subscription's token")
	}
	return codingcli.Billing(harness.Metered, "billing is unverified: the login method is %q, with no plan", status.Method)
}

// doubtAboutBilling looks through the environment, and through what the
// settings files of the user and of an administrator add to it.
func doubtAboutBilling(env codingcli.Env) string {
	suspects := slices.Concat(otherProviders, otherBilling)
	if name := env.FirstSet(suspects...); name != "" {
		return name + " is set"
	}
	for _, path := range []string{
		filepath.Join(env.ClaudeDir(), "settings.json"),
		"/etc/claude-code/managed-settings.json",
		"/Library/Application Support/ClaudeCode/managed-settings.json",
		`C:\Program Files\ClaudeCode\managed-settings.json`,
	} {
		added, err := settingsEnv(path)
		if err != nil {
			return fmt.Sprintf("billing is unverified: cannot read %s", path)
		}
		if name := added.FirstSet(suspects...); name != "" {
			return fmt.Sprintf("%s sets %s", path, name)
		}
	}
	return ""
}

func settingsEnv(path string) (codingcli.Env, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var settings struct {
		Env map[string]any `json:"env"`
	}
	if err := cmp.Or(err, json.Unmarshal(data, &settings)); err != nil {
		return nil, err
	}
	var env codingcli.Env
	for name, value := range settings.Env {
		env = append(env, fmt.Sprintf("%s=%v", name, value))
	}
	slices.Sort(env)
	return env, nil
}
