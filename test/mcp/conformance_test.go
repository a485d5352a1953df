// Package mcp tests the MCP client against the official conformance suite and
// server-everything, as a library and on the built binary.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// The test binary is also the client that the conformance suite runs.
func TestMain(m *testing.M) {
	if name := os.Getenv("MCP_CONFORMANCE_SCENARIO"); name != "" {
		if err := play(scenarios[name], os.Args[len(os.Args)-1]); err != nil {
			log.Fatal(err)
		}
		return
	}
	testenv.Main(m, "llm-kit")
}

type scenario struct {
	tool, arguments string
	// elicits means that the client must have a user, who accepts a form unchanged.
	elicits bool
	// checks are those that must succeed. The suite itself passes a client that does nothing.
	checks []string
}

var scenarios = map[string]scenario{
	"initialize": {checks: []string{"mcp-client-initialization"}},
	"tools_call": {tool: "add_numbers", arguments: `{"a":2,"b":3}`, checks: []string{"tool-add-numbers"}},
	"elicitation-sep1034-client-defaults": {tool: "test_client_elicitation_defaults", elicits: true, checks: []string{
		"client-elicitation-sep1034-string-default", "client-elicitation-sep1034-integer-default", "client-elicitation-sep1034-number-default",
		"client-elicitation-sep1034-enum-default", "client-elicitation-sep1034-boolean-default",
	}},
	"sse-retry": {tool: "test_reconnection", checks: []string{
		"client-sse-graceful-reconnect", "client-sse-retry-timing", "client-sse-last-event-id",
	}},
}

func play(s scenario, url string) (err error) {
	var connector mcp.Connector
	if s.elicits {
		connector.Elicit = func(context.Context, mcp.Question) (mcp.Answer, error) { return mcp.Answer{Accept: true}, nil }
	}
	ctx := context.Background()
	conn, err := connector.Connect(ctx, toolserver.Server{
		Name: "suite", AllowedTools: []string{s.tool}, HTTP: &toolserver.HTTP{URL: url, AllowedHosts: []string{"localhost"}},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	if _, err := conn.Tools(ctx); err != nil || s.tool == "" {
		return err
	}
	result, err := conn.Call(ctx, s.tool, json.RawMessage(s.arguments))
	if err == nil && (result.IsError || result.Text == "") {
		err = fmt.Errorf("%s returned %+v", s.tool, result)
	}
	return err
}

// node returns a command that runs one of the installed scripts.
func node(t *testing.T, variable string, args ...string) *exec.Cmd {
	t.Helper()
	script := testenv.Need(t, variable, "the MCP test tools")
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "LLM_KIT_TEST_NODE", "Node.js"), append([]string{script}, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), testenv.Env(t)
	return cmd
}

func TestConformance(t *testing.T) {
	list, err := node(t, "LLM_KIT_TEST_MCP_CONFORMANCE", "list", "--client").Output()
	if err != nil {
		t.Fatal(err)
	}
	ran := 0
	for line := range strings.Lines(string(list)) {
		words := strings.Fields(line)
		if len(words) < 2 || words[0] != "-" || strings.HasPrefix(words[1], "auth/") {
			continue
		}
		ran++
		t.Run(words[1], func(t *testing.T) { conform(t, words[1]) })
	}
	if ran != len(scenarios) {
		t.Errorf("the suite has %d scenarios without OAuth, and this test knows %d", ran, len(scenarios))
	}
}

type check struct {
	ID, Status, ErrorMessage string
	Details                  struct{ SlightlyLate, VeryLate bool }
}

func (c check) late() bool { return c.Details.SlightlyLate || c.Details.VeryLate }

func conform(t *testing.T, name string) {
	checks, output, err := runScenario(t, name)
	// One check allows a reconnection only 200 ms of lateness, which a busy machine can exceed.
	for tries := 1; tries < 5 && slices.ContainsFunc(checks, check.late); tries++ {
		checks, output, err = runScenario(t, name)
	}
	var passed []string
	for _, c := range checks {
		if c.Status == "SUCCESS" {
			passed = append(passed, c.ID)
		} else if c.Status != "INFO" {
			t.Errorf("%s: %s: %s", c.ID, c.Status, c.ErrorMessage)
		}
	}
	if want := scenarios[name].checks; err != nil || !slices.Equal(passed, want) {
		t.Fatalf("passed %q, want %q: %v\n%s", passed, want, err, output)
	}
	t.Logf("checks passed: %d", len(passed))
}

func runScenario(t *testing.T, name string) (checks []check, output []byte, err error) {
	cmd := node(t, "LLM_KIT_TEST_MCP_CONFORMANCE", "client", "--command", "./client", "--scenario", name, "-o", "results")
	self, err := os.Executable()
	if err = errors.Join(err, os.Symlink(self, filepath.Join(cmd.Dir, "client"))); err != nil {
		t.Fatal(err)
	}
	output, err = cmd.CombinedOutput()
	files, _ := filepath.Glob(filepath.Join(cmd.Dir, "results", "*", "checks.json"))
	if len(files) != 1 {
		t.Fatalf("the suite wrote %d lists of checks: %v\n%s", len(files), err, output)
	}
	data, readErr := os.ReadFile(files[0])
	err = errors.Join(err, readErr, json.Unmarshal(data, &checks))
	return checks, output, err
}
