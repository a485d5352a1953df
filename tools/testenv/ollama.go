package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Ollama starts an Ollama server that has the model of [Llama], and returns its
// OpenAI-style base URL, which ends in /v1. The server stops when the test ends.
// Env adds to its environment.
func Ollama(t testing.TB, env ...string) string {
	t.Helper()
	program := Program(t, "LLM_KIT_TEST_OLLAMA", "Ollama")
	model := Need(t, "LLM_KIT_TEST_GGUF", "an instruct model in GGUF format")
	host := "127.0.0.1:" + freePort(t)
	env = Env(t, append(env, "OLLAMA_HOST="+host, "OLLAMA_NO_CLOUD=1")...)

	server := exec.CommandContext(t.Context(), program, "serve")
	server.Env = env
	server.Cancel = func() error { return server.Process.Signal(os.Interrupt) } // So that it ends the processes of its models.
	startServer(t, server, "http://"+host+"/api/version")

	recipe := filepath.Join(t.TempDir(), "Modelfile")
	if err := os.WriteFile(recipe, []byte("FROM "+model+"\nPARAMETER num_thread 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	create := exec.CommandContext(t.Context(), program, "create", LlamaModel, "--file", recipe)
	create.Env = env
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, out)
	}
	return "http://" + host + "/v1"
}
