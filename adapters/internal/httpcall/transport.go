package httpcall

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"syscall"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/netguard"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
)

// transport serves every endpoint. It speaks only HTTP/1.1, which costs less
// CPU, and in which Go repeats a POST only if no byte of it was written.
var transport = sync.OnceValue(func() *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Protocols:           &protocols,
		Proxy:               tunnel,
		DialContext:         dial,
		TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true, // A compressor would hold back a stream's tokens.
		WriteBufferSize:     32 << 10,

		MaxResponseHeaderBytes: 1 << 20,
	}
})

// publicTransport has connections of its own, so that none that it uses went unchecked.
var publicTransport = sync.OnceValue(func() *http.Transport {
	t := transport().Clone()
	t.Proxy, t.DialContext = nil, netguard.Dialer{Permit: netguard.Public, Dial: dial}.DialContext
	return t
})

// tunnel uses the environment's proxy only for HTTPS, where it cannot read the key.
func tunnel(req *http.Request) (*url.URL, error) {
	if req.URL.Scheme != "https" {
		return nil, nil
	}
	return http.ProxyFromEnvironment(req)
}

// Doer is how a [Send] reaches the network. It sends a request once on the
// shared transport, and follows no redirect.
type Doer struct{}

// Do returns a successful reply. For any other status the error is an *llm.Error.
func (Doer) Do(req *http.Request) (*http.Response, error) {
	x := req.Context().Value(exchangeKey{}).(*exchange)
	req.Close = x.last
	if req.GetBody != nil {
		// The transport sends the headers apart from a body that a client has
		// wrapped, which costs a system call and a packet.
		req.Body, _ = req.GetBody()
	}
	via := transport
	if x.public {
		via = publicTransport
	}
	resp, err := via().RoundTrip(req)
	if err != nil || resp.StatusCode/100 == 2 {
		return resp, err
	}
	defer func() { _ = resp.Body.Close() }()
	// The status is the verdict, so its explanation is not worth a long wait.
	x.timer.Reset(min(x.idle, 5*time.Second))
	body, _ := io.ReadAll(io.LimitReader(resp.Body, wire.MaxErrorBytes))
	x.rejection = wire.Rejection(resp.StatusCode, resp.Header, body)
	return nil, x.rejection
}

// describe names a network failure without the address that Go's errors hold.
func describe(err error) string {
	if _, ok := errors.AsType[*netguard.RefusedError](err); ok {
		return "the host has a private or special-use address, and allowPrivateNetwork is not set"
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return "no such host"
		}
		return "the host's name could not be looked up"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the server's certificate is not trusted for its name"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak TLS: check the scheme of the base URL"
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "connection timed out"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the server closed the connection"
	}
	return "the connection failed"
}
