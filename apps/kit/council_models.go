package kit

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// usualAddresses are where a council's config expects the kinds that have no address of their own.
var usualAddresses = map[string]string{route.KindCompatible: "http://127.0.0.1:8000/v1"}

func (r *councilReader) readAliases() {
	r.Providers = map[string]*council.Provider{}
	for _, node := range r.config.Get("providers").Entries() {
		r.Providers[node.Name] = readProvider(node)
	}
	r.Aliases = map[string]council.Alias{}
	for _, node := range r.config.Get("modelAliases").Entries() {
		f := node.Fields("candidates", "requiredCapabilities", "maxAttempts")
		alias := council.Alias{Requires: readCapabilities(f.Get("requiredCapabilities")), MaxAttempts: intOr(f.Get("maxAttempts"), 3, 1, 10)}
		for _, item := range needItems(f, "candidates") {
			alias.Candidates = append(alias.Candidates, r.readCandidate(item))
		}
		r.Aliases[node.Name] = alias
	}
}

func readProvider(node yamlfile.Node) *council.Provider {
	f := node.Fields("kind", "baseUrl", "credentialRef", "capabilities", "allowPrivateNetwork", "timeoutMs")
	var kinds []string
	for _, p := range llm.Providers {
		kinds = append(kinds, p.Kind)
	}
	needText(f, "kind")
	p := &council.Provider{
		ID: node.Name, Kind: f.Get("kind").OneOf(kinds...), Private: f.Get("allowPrivateNetwork").Bool(),
		Timeout: milliseconds(f.Get("timeoutMs"), 2*time.Minute, 10*time.Minute),
	}
	if p.Capabilities = council.UsualCapabilities(p.Kind); f.Get("capabilities").Present() {
		p.Capabilities = readCapabilities(f.Get("capabilities"))
	}
	if ref := readRef(f.Get("credentialRef")); ref != (secret.Ref{}) {
		p.Credential = ref.String()
	}
	base := f.Get("baseUrl")
	if p.BaseURL = cmp.Or(base.Text(), usualAddresses[p.Kind]); base.Present() {
		base.Check(checkAddress(p.BaseURL))
	}
	return p
}

// checkAddress never quotes the address, which may hold a token.
func checkAddress(address string) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return errors.New("it must look like https://example.com/v1")
	case u.User != nil || strings.ContainsAny(address, "?#"):
		return errors.New("it must have no user, query or fragment: a key goes where credentialRef says")
	case u.Scheme == "http" && !llm.IsLoopback(u.Hostname()):
		return errors.New("it must be HTTPS, unless its host is localhost or a loopback address")
	}
	return nil
}

func readCapabilities(node yamlfile.Node) (labels []string) {
	for _, item := range node.Items() {
		if label := item.OneOf(council.Capabilities...); label != "" {
			labels = append(labels, label)
		}
	}
	return labels
}

func (r *councilReader) readCandidate(node yamlfile.Node) council.Candidate {
	f := node.Fields("provider", "model", "price")
	c, provider := council.Candidate{Model: needText(f, "model")}, f.Get("provider")
	switch {
	case provider.Present() && refers(provider, "provider", provider.Text(), r.Providers):
		c.Provider = r.Providers[provider.Text()]
		e := c.Entry()
		readBilling(f, &e)
		c.Price = e.Price
	case provider.Present() || c.Model == "":
	case f.Get("price").Present():
		f.Get("price").Fail("a model from your registry has its price there")
	default:
		e, err := r.registry.Lookup(c.Model)
		if f.Get("model").Check(err); e.IsHarness() {
			f.Get("model").Fail("%s is a coding CLI, which needs the host gate: name it in agentExecutors", c.Model)
		}
	}
	return c
}

// route gives each agent its alias or its coding CLI, once the roster is known.
func (r *councilReader) route(working map[string]bool) {
	f := r.config
	routes, executors := map[string]yamlfile.Node{}, map[string]*council.Executor{}
	for _, node := range f.Get("agentRoutes").Entries() {
		refers(node, "agent", node.Name, r.Agents)
		refers(node, "alias", node.Text(), r.Aliases)
		routes[node.Name] = node
	}
	cursor := r.readCursor()
	for _, node := range f.Get("agentExecutors").Entries() {
		refers(node, "agent", node.Name, r.Agents)
		executors[node.Name] = r.readExecutor(node, cursor)
	}
	for id, member := range r.Agents {
		if member.Executor = executors[id]; member.Executor == nil {
			named := f.Get("defaultAlias")
			if own, routed := routes[id]; routed {
				named = own
			}
			if member.Alias = cmp.Or(named.Text(), "balanced"); r.Enabled && working[id] {
				r.checkAlias(named, member.Alias)
			}
		}
		r.Agents[id] = member
	}
}

func (r *councilReader) checkAlias(at yamlfile.Node, name string) {
	if !refers(at, "alias", name, r.Aliases) {
		return
	}
	if usable, mismatched := r.Aliases[name].Usable(r.Limits); len(usable) == 0 && len(mismatched) > 0 {
		at.Fail("no candidate of the alias %q can serve; of provider %q, %s: if it has more, list them in its capabilities", name, mismatched[0].Provider, mismatched[0].Detail)
	}
}

// readCursor returns nil unless Cursor is enabled.
func (r *councilReader) readCursor() *council.Executor {
	f := r.config.Get("cursor").Fields("enabled", "command", "args", "timeoutMs")
	x := &council.Executor{Timeout: milliseconds(f.Get("timeoutMs"), 15*time.Minute, time.Hour)}
	if command := f.Get("command").Text(); strings.ContainsAny(command, `/\`) {
		x.Command = r.env.Abs(r.Root, command)
	} else if command != "cursor-agent" {
		x.Command = command
	}
	if args := f.Get("args"); args.Present() && !slices.Equal(args.Words(), []string{"--print", "--output-format", "stream-json", "--force"}) {
		r.warn(CouncilConfig, args, "cursor.args is not used: the flags follow from what an agent may do, and a model is named as cursor/MODEL")
	}
	if !f.Get("enabled").Bool() {
		return nil
	}
	return x
}

// readExecutor returns nil for an agent that our own loop runs.
func (r *councilReader) readExecutor(node yamlfile.Node, cursor *council.Executor) *council.Executor {
	x := council.Executor{Model: node.Text()}
	if x.Model == "model" {
		return nil
	}
	kind := x.Model
	if !slices.Contains(route.HarnessKinds, kind) {
		e, _ := r.registry.Lookup(x.Model)
		if kind = e.Kind; !e.IsHarness() {
			node.Fail("%q is no executor: write model, one of %s, KIND/MODEL, or the id of such an entry", x.Model, strings.Join(route.HarnessKinds, ", "))
			return &x
		}
	}
	if !r.allowsHost() {
		node.Fail("%s runs on the host: set sandbox.allowHostMutations to true if you mean that", x.Model)
	}
	if kind == route.KindCursor && cursor == nil {
		node.Fail("Cursor is switched off: set cursor.enabled to true")
	} else if kind == route.KindCursor {
		x.Command, x.Timeout = cursor.Command, cursor.Timeout
	}
	return &x
}

func (r *councilReader) readServer(node yamlfile.Node) {
	keys := map[string][]string{
		"stdio":           {"command", "args", "envRefs", "allowHostExecution"},
		"streamable-http": {"url", "authRef", "allowedHosts", "allowPrivateNetwork"},
	}
	f := node.Fields(slices.Concat([]string{"transport", "allowedTools", "readOnlyTools"}, keys["stdio"], keys["streamable-http"])...)
	s := council.Server{Server: toolserver.Server{Name: node.Name, AllowedTools: f.Get("allowedTools").Words()}, ReadOnlyTools: f.Get("readOnlyTools").Words()}
	for _, name := range s.ReadOnlyTools {
		if !s.Allows(name) {
			f.Get("readOnlyTools").Fail("%q is not among the allowedTools", name)
		}
	}
	needText(f, "transport")
	foreign := keys["stdio"]
	switch f.Get("transport").OneOf("stdio", "streamable-http") {
	case "":
		return
	case "stdio":
		// In the checkout, since a program in the worktree could be an agent's.
		foreign, s.Stdio = keys["streamable-http"], &toolserver.Stdio{
			Command: f.Get("command").Text(), Args: f.Get("args").Words(), Dir: r.Root, EnvRefs: map[string]secret.Ref{},
			AllowHostExecution: f.Get("allowHostExecution").Bool() && r.allowsHost(),
		}
		for _, variable := range f.Get("envRefs").Entries() {
			s.Stdio.EnvRefs[variable.Name] = readRef(variable)
		}
	default:
		s.HTTP = &toolserver.HTTP{
			URL: f.Get("url").Text(), AuthRef: readRef(f.Get("authRef")),
			AllowedHosts: f.Get("allowedHosts").Words(), AllowPrivateNetwork: f.Get("allowPrivateNetwork").Bool(),
		}
	}
	for _, key := range foreign {
		if value := f.Get(key); value.Present() {
			value.Fail("%s is for the other transport, and this server would ignore it", key)
		}
	}
	switch err := s.Check(); {
	case errors.Is(err, toolserver.ErrHostExecution):
		r.warn(CouncilConfig, node, "MCP server %q is switched off: it needs both its allowHostExecution and sandbox.allowHostMutations", s.Name)
	case err != nil:
		node.Fail("%v", err)
	default:
		r.Servers = append(r.Servers, s)
	}
}
