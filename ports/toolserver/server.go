package toolserver

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// Server is one configured server. It has either Stdio or HTTP.
type Server struct {
	// Name tells its tools from those of other servers. Required.
	Name string
	// AllowedTools names the tools that may be offered and called, exactly as
	// the server names them. Empty allows none.
	AllowedTools []string

	Stdio *Stdio
	HTTP  *HTTP
}

// Stdio is a server that runs as a program on this machine, outside any sandbox.
type Stdio struct {
	// Command is a name to find on PATH, or a path, which if relative starts from Dir.
	Command string
	Args    []string
	// Dir is the working directory. Empty means ours.
	Dir string
	// Env and EnvRefs add variables to a minimal environment: the first as they
	// are, the second from credentials.
	Env     map[string]string
	EnvRefs map[string]secret.Ref
	// AllowHostExecution must be true for the program to start.
	AllowHostExecution bool
}

// HTTP is a server reached by Streamable HTTP.
type HTTP struct {
	// URL is HTTPS, or HTTP to localhost or a loopback address.
	URL string
	// AuthRef is a bearer token. The zero value sends none.
	AuthRef secret.Ref
	// AllowedHosts must hold the URL's host, without its port.
	AllowedHosts []string
	// AllowPrivateNetwork permits private and special-use addresses. A URL that
	// itself says localhost or a loopback address does not need it.
	AllowPrivateNetwork bool
}

// ErrHostExecution means that a stdio server lacks AllowHostExecution.
var ErrHostExecution = errors.New("a stdio server runs on this machine, outside any sandbox, and host execution is not allowed for it")

// Check reports why the server must not be connected to. It does no I/O, so
// loaders call it. Its errors never quote a URL, which may hold a token.
func (s Server) Check() error {
	var err error
	switch {
	case s.Name == "":
		return errors.New("an MCP server needs a name")
	case (s.Stdio == nil) == (s.HTTP == nil):
		err = errors.New("give either a command or a URL")
	case s.Stdio != nil:
		err = s.Stdio.check()
	default:
		err = s.HTTP.check()
	}
	if err != nil {
		return fmt.Errorf("MCP server %q: %w", s.Name, err)
	}
	return nil
}

func (s *Stdio) check() error {
	if s.Command == "" {
		return errors.New("the command is empty")
	}
	for name := range s.Env {
		if _, twice := s.EnvRefs[name]; twice {
			return fmt.Errorf("the variable %q has both a value and a credential", name)
		}
	}
	for _, name := range s.Variables() {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("%q cannot name a variable", name)
		}
	}
	if !s.AllowHostExecution {
		return ErrHostExecution
	}
	return nil
}

// Variables returns the names in Env and EnvRefs, sorted.
func (s *Stdio) Variables() []string {
	var names []string
	for name := range s.Env {
		names = append(names, name)
	}
	for name := range s.EnvRefs {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func (h *HTTP) check() error {
	u, err := url.Parse(h.URL)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return errors.New("the URL must look like https://example.com/mcp")
	case u.User != nil:
		return errors.New("the URL must hold no user name or password; give a credential reference instead")
	case strings.Contains(h.URL, "#"):
		return errors.New("the URL must have no fragment")
	case u.Scheme == "http" && !llm.IsLoopback(u.Hostname()):
		return errors.New("the URL must be HTTPS, unless its host is localhost or a loopback address")
	case !h.allowsHost(u.Hostname()):
		return fmt.Errorf("%q is not among its allowed hosts", u.Hostname())
	}
	return nil
}

// allowsHost reports whether AllowedHosts holds a host, ignoring case.
func (h *HTTP) allowsHost(host string) bool {
	return slices.ContainsFunc(h.AllowedHosts, func(allowed string) bool {
		return strings.EqualFold(strings.Trim(allowed, "[]"), host)
	})
}
