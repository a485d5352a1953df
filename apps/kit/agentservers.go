package kit

import (
	"errors"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// readToolServer reads one entry of mcp_servers, in a file that lies in dir.
func readToolServer(env Env, dir string, node yamlfile.Node) toolserver.Server {
	stdioKeys := []string{"command", "args", "cwd", "env", "env_refs", "allow_host_execution"}
	httpKeys := []string{"url", "auth_ref", "allowed_hosts", "allow_private_network"}
	f := node.Fields(append(append([]string{"allowed_tools"}, stdioKeys...), httpKeys...)...)
	server := toolserver.Server{Name: node.Name, AllowedTools: f.Get("allowed_tools").Words()}

	foreign, sort := httpKeys, "a url"
	switch command, url := f.Get("command"), f.Get("url"); {
	case command.Present():
		server.Stdio = readStdio(f)
		server.Stdio.Dir = env.Abs(dir, f.Get("cwd").Word())
	case url.Present():
		foreign, sort = stdioKeys, "a command"
		server.HTTP = &toolserver.HTTP{
			URL: url.Word(), AuthRef: readRef(f.Get("auth_ref")),
			AllowedHosts: f.Get("allowed_hosts").Words(), AllowPrivateNetwork: f.Get("allow_private_network").Bool(),
		}
	default:
		command.Or(url).Missing("MCP server %q needs a command or a url", node.Name)
		return server
	}
	for _, key := range foreign {
		if value := f.Get(key); value.Present() {
			value.Fail("%s is for a server with %s, and this one would ignore it", key, sort)
		}
	}
	if err := server.Check(); errors.Is(err, toolserver.ErrHostExecution) {
		f.Get("allow_host_execution").Missing("%v: set allow_host_execution: true if you trust it", err)
	} else if err != nil {
		node.Fail("%v", err)
	}
	return server
}

func readStdio(f yamlfile.Fields) *toolserver.Stdio {
	s := &toolserver.Stdio{
		Command: f.Get("command").Word(), Args: f.Get("args").Words(), AllowHostExecution: f.Get("allow_host_execution").Bool(),
		Env: map[string]string{}, EnvRefs: map[string]secret.Ref{},
	}
	for _, variable := range f.Get("env").Entries() {
		s.Env[variable.Name] = variable.Word()
	}
	for _, variable := range f.Get("env_refs").Entries() {
		if s.EnvRefs[variable.Name] = readRef(variable); !variable.Present() {
			variable.Fail("%s needs a reference, such as env:NAME", variable.Name)
		}
	}
	return s
}

func readRef(node yamlfile.Node) (ref secret.Ref) {
	if node.Present() {
		var err error
		ref, err = secret.ParseRef(node.Word())
		node.Check(err)
	}
	return ref
}
