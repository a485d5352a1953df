package manual

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// scripted is what the model says where no schema is asked for.
const scripted = "Blue."

// standIn has the scripted model answer wherever the manual expects one, so that
// its commands run as they are written. It returns the variables that they need.
func standIn(t *testing.T) (env []string) {
	t.Helper()
	if !testenv.Restarted() || testing.Short() {
		t.Skip("the manual's commands use fixed ports, so they run only in isolation, and not under -short")
	}
	model := &modelserver.Handler{Script: answer, NoLog: true}
	for _, port := range []string{"11434", "8000", "8080", "9931"} {
		server := httptest.NewUnstartedServer(model)
		server.Listener.Close()
		server.Listener = must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port))
		server.Start()
		t.Cleanup(server.Close)
	}

	// Hosted services are reached through a proxy that leads only to the same model.
	public, private, err := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"api.openai.com", "api.anthropic.com"}, NotAfter: time.Now().Add(24 * time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, must(public, err), private))
	hosted := httptest.NewUnstartedServer(model)
	hosted.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	hosted.StartTLS()
	t.Cleanup(hosted.Close)
	proxy := httptest.NewServer(tunnelTo(hosted.Listener.Addr().String()))
	t.Cleanup(proxy.Close)
	roots := filepath.Join(t.TempDir(), "roots.pem")
	must(0, write(roots, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))))
	return []string{"HTTPS_PROXY=" + proxy.URL, "SSL_CERT_FILE=" + roots, "OPENAI_API_KEY=dummy-openai", "ANTHROPIC_API_KEY=dummy-anthropic"}
}

func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		server := must(new(net.Dialer).DialContext(r.Context(), "tcp", address))
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		defer must(client, err).Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // The client reports any failure.
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}
}

// answer makes one change where it can run commands, and then says what was asked for.
func answer(req modelserver.Request) modelserver.Reply {
	if slices.Contains(req.Tools, "run") && slices.Contains(req.Tools, "write") && len(req.Results) == 0 {
		return modelserver.CallTool("run", object{"argv": []string{"touch", "fixed"}})
	}
	if strings.Contains(string(req.Body), "(agent ") {
		return modelserver.Reply{Text: `{"summary": "Done.", "decision": "Go on.", "risk": "low", "verdict": "approve"}`}
	}
	var body any
	must(0, json.Unmarshal(req.Body, &body))
	if schema := schemaIn(body); schema != nil {
		return modelserver.Reply{Text: string(must(json.Marshal(instance(schema))))}
	}
	return modelserver.Reply{Text: scripted}
}

// schemaIn finds a request's output schema, which each dialect puts in another place.
func schemaIn(value any) object {
	mapping, _ := value.(object)
	for name, inner := range mapping {
		if schema, ok := inner.(object); ok && name == "schema" {
			return schema
		}
		if schema := schemaIn(inner); schema != nil {
			return schema
		}
	}
	return nil
}

func instance(schema object) any {
	if choices, ok := schema["enum"].([]any); ok {
		return choices[0]
	}
	if properties, ok := schema["properties"].(object); ok {
		value := object{}
		for name, property := range properties {
			value[name] = instance(property.(object))
		}
		return value
	}
	kind, _ := schema["type"].(string)
	return object{"string": scripted, "number": 1, "integer": 1, "boolean": true, "array": []any{}}[kind]
}
