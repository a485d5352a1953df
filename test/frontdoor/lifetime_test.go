package frontdoor_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func (d *door) stop() {
	_ = d.cmd.Process.Signal(syscall.SIGTERM)
	if code := d.wait(); code != 0 {
		d.t.Errorf("the front door exited with %d:\n%s", code, d.stderr)
	}
}

func (d *door) reload(says string) {
	_ = d.cmd.Process.Signal(syscall.SIGHUP)
	d.awaitNote(says)
}

func TestReloadAndDrainDropNoRequest(t *testing.T) {
	t.Parallel()
	proceed := make(chan struct{})
	server := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
		<-proceed
		return modelserver.Reply{Text: r.Model}
	})
	p := newProject(t)
	registry := func(model string) string {
		return p.Write("models.yaml", "models: {m: {kind: vllm, base_url: "+server.URL+", model: "+model+", routing: {group: g, max_parallel: 1}}}")
	}
	d := start(t, p, "--registry", registry("old"), "--queue-length", "1")
	var asking sync.WaitGroup
	asking.Go(func() { d.ask(firstKey, "chat", "g", `,"user":"ann"`).is(200, `"old"`) })
	clitest.Eventually(t, "the slot is taken", func() bool { return server.Count() == 1 })
	d.send(firstKey, "/who", "").is(200, `"users":["ann"]`)

	registry("[")
	d.reload("not reloaded")
	registry("new")
	d.reload("Reloaded")
	asking.Go(func() { d.ask(firstKey, "chat", "g", "").is(200, `"new"`) })
	clitest.Eventually(t, "the next waits for that slot", func() bool { return strings.Contains(d.send(firstKey, "/metrics", "").body, `queued{group="g"} 1`) })
	d.ask(firstKey, "chat", "g", "").is(503, "so is its queue")

	_ = d.cmd.Process.Signal(syscall.SIGTERM)
	clitest.Eventually(t, "it stops listening", func() bool { return d.send("", "/health", "").status == 0 })
	close(proceed)
	asking.Wait()
	if code, got := d.wait(), usage(p); code != 0 || got.Requests != 3 || got.Failed != 1 {
		t.Errorf("exit code %d, usage %+v", code, got)
	}
}

func TestRequestsThatOutlastTheDrainAreRecorded(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Hang: true}))
	d := start(t, newProject(t, everyDialect(server.URL)...), "--drain", "0.05")
	go d.ask(firstKey, "chat", "chat", "")
	clitest.Eventually(t, "it is sent", func() bool { return server.Count() == 1 })
	d.stop()
	if got := usage(d.Project); got.Failed != 1 || got.Held == 0 {
		t.Errorf("usage %+v", got)
	}
}

func TestTLSOnBothSides(t *testing.T) {
	t.Parallel()
	script := &modelserver.Handler{Script: modelserver.Say("ok")}
	server := httptest.NewTLSServer(script)
	defer server.Close()
	p := newProject(t, everyDialect(server.URL)...)
	cert := p.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	key := p.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey))(t)})))
	p.Env = append(p.Env, "SSL_CERT_FILE="+cert)
	p.Run("frontdoor", "--tls-cert", cert, "--tls-key", os.DevNull).Exits(3, "certificate")

	d := start(t, p, "--tls-cert", cert, "--tls-key", key)
	has(t, d.url, "https://")
	d.client = server.Client()
	d.ask(firstKey, "chat", "chat", streamed).is(http.StatusOK, "[DONE]")
	d.ask(firstKey, "messages", "messages", "").is(http.StatusOK, `"ok"`)
	has(t, encode(script.Requests()[1].Header), `"X-Api-Key":["`+upstreamKey, "Anthropic-Version")
}
