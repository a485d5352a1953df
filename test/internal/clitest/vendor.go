package clitest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// PlayVendor makes the scripted server stand in for the makers of coding CLIs, so that
// a run with no upstream, as most users' are, can be watched. The variables name a
// loopback proxy that leads only to that server, and a certificate to trust.
func PlayVendor(t *testing.T, script modelserver.Script) (*modelserver.Handler, []string) {
	t.Helper()
	model := &modelserver.Handler{Script: script}
	vendor := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req.Header.Set("X-Host", req.Host)
		switch {
		case strings.HasSuffix(req.URL.Path, "/accounts/check"): // Codex asks where a ChatGPT account is served.
			_, _ = io.WriteString(w, `{"accounts":[{"id":"made-up","workspace_backend_origin":"https://chatgpt.com","account_routing_override":"NO_CONSTRAINT"}]}`)
		case req.Header.Get("Content-Encoding") != "":
			// The standard library cannot read the zstd that Codex sends with a login.
			req.Body = io.NopCloser(strings.NewReader(`{"stream":true}`))
			fallthrough
		default:
			model.ServeHTTP(w, req)
		}
	}))
	authority, certificate := certify(t, "api.anthropic.com", "api.openai.com", "chatgpt.com")
	vendor.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	vendor.Config.ErrorLog = log.New(io.Discard, "", 0)
	vendor.StartTLS()
	t.Cleanup(vendor.Close)

	proxy := httptest.NewServer(tunnelTo(vendor.Listener.Addr().String()))
	t.Cleanup(proxy.Close)
	trusted := filepath.Join(t.TempDir(), "authority.pem")
	must(t, os.WriteFile(trusted, []byte(authority), 0o600))
	return model, []string{"HTTPS_PROXY=" + proxy.URL, "NO_PROXY=127.0.0.1", "SSL_CERT_FILE=" + trusted, "NODE_EXTRA_CA_CERTS=" + trusted}
}

// tunnelTo answers every CONNECT with a connection to address.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		server, err := new(net.Dialer).DialContext(req.Context(), "tcp", address)
		if err != nil {
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}
}

// certify returns a new authority, as PEM, and its certificate for the hosts.
func certify(t *testing.T, hosts ...string) (string, tls.Certificate) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: hosts[0]}, NotBefore: from, NotAfter: until, DNSNames: hosts}
	rootDER, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	must(t, err)
	leafDER, err := x509.CreateCertificate(rand.Reader, leaf, root, key.Public(), key)
	must(t, err)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: rootDER})
	return string(authority), tls.Certificate{Certificate: [][]byte{leafDER}, PrivateKey: key}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
