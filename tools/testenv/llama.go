package testenv

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"
)

// LlamaModel is the model name that the server of [Llama] answers to.
const LlamaModel = "small"

// Llama starts llama.cpp's server with a small instruct model and returns its
// OpenAI-style base URL, which ends in /v1. The server stops when the test ends.
// Flags are added to its command line, and override the defaults.
func Llama(t testing.TB, flags ...string) string {
	t.Helper()
	server := Program(t, "LLM_KIT_TEST_LLAMA_SERVER", "llama.cpp's llama-server")
	model := Need(t, "LLM_KIT_TEST_GGUF", "an instruct model in GGUF format")
	port := freePort(t)

	// Beside other tests, threads that wait for each other make it many times slower.
	threads := cmp.Or(os.Getenv("LLM_KIT_TEST_THREADS"), "1")
	args := []string{"--model", model, "--alias", LlamaModel, "--host", "127.0.0.1", "--port", port, "--jinja", "--threads", threads, "--flash-attn", "off"}
	cmd := exec.CommandContext(t.Context(), server, append(args, flags...)...)
	cmd.Env = Env(t, "OMP_NUM_THREADS="+threads)
	url := "http://127.0.0.1:" + port
	startServer(t, cmd, url+"/health")
	return url + "/v1"
}

// startServer starts a command that ends with the test, and waits until url answers.
func startServer(t testing.TB, cmd *exec.Cmd, url string) {
	t.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	running, exited := context.WithCancelCause(context.WithoutCancel(t.Context()))
	go func() { exited(cmd.Wait()) }()
	t.Cleanup(func() { <-running.Done() })

	loading, cancel := context.WithTimeout(running, 2*time.Minute)
	defer cancel()
	if err := awaitOK(loading, url); err != nil {
		_ = cmd.Process.Kill() // it may have exited already
		<-running.Done()
		t.Fatalf("%s did not come up: %v\n%s", cmd.Path, err, &output)
	}
}

func freePort(t testing.TB) string {
	t.Helper()
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

// awaitOK polls url until it answers 200.
func awaitOK(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		if resp, err := http.DefaultClient.Do(req); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return nil
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
	return context.Cause(ctx)
}
