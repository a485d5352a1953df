package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// confirmFound asks before a config that nobody named does these things. It may have
// come with a clone, and then its allow_host_execution and allowed_hosts are a stranger's word.
func (a *app) confirmFound(ctx context.Context, cfg kit.Config, asks []string) error {
	if !cfg.Found || len(asks) == 0 {
		return nil
	}
	// Not redacted: what looks like a secret may be the very part to read.
	fmt.Fprintf(a.stderr, "%s was found here, and would:\n  %s\n", visible(cfg.Path), strings.Join(asks, "\n  "))
	refusal := exit(exitUsage, fmt.Errorf("nothing was started. If you trust the file, name it: --config %s", shellWord(strings.TrimPrefix(cfg.Path, a.settings.Env.Dir+string(filepath.Separator)))))
	input := newLineReader(a.stdin, a.stderr)
	if !input.interactive() {
		return refusal
	}
	ctx, release := stoppable(ctx)
	defer release()
	answer, err := input.ask(ctx, "Allow this? [y/N] ")
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return refusal
	}
	return nil
}

func serverAsks(servers ...toolserver.Server) (asks []string) {
	for _, server := range servers {
		asks = append(asks, serverAsk(server)+", for the MCP server "+visible(server.Name))
	}
	return asks
}

// modelAsks names the metered models among ids to which the user has not agreed: by
// an entry or a default in their registry, or by their consent policy.
func modelAsks(env kit.Env, ids []string) (asks []string, err error) {
	registry, err := kit.LoadRegistry(env)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		e, err := registry.Lookup(id) // Building the agent reports an unknown id, with its line.
		own := id == registry.Default || slices.ContainsFunc(registry.Own(), func(own route.Entry) bool { return own.ID == id })
		if err == nil && !own && !e.IsHarness() && e.Class().Class == route.Metered {
			asks = append(asks, "send your conversation to "+visible(id)+", at your cost")
		}
	}
	if len(asks) == 0 {
		return nil, nil
	}
	policy, err := kit.LoadConsent(env)
	if err != nil || policy.Rule("", route.Metered).Allowed {
		return nil, err
	}
	return asks, nil
}

// serverAsk says what connecting to a server would do that needs consent.
func serverAsk(server toolserver.Server) string {
	if server.Stdio != nil {
		var words []string
		for _, name := range server.Stdio.Variables() {
			value := visible(server.Stdio.Env[name])
			if ref, ok := server.Stdio.EnvRefs[name]; ok {
				value = "<your credential " + ref.String() + ">"
			}
			words = append(words, visible(name)+"="+value)
		}
		for _, word := range append([]string{server.Stdio.Command}, server.Stdio.Args...) {
			words = append(words, visible(word))
		}
		return "run " + strings.Join(words, " ") + " in " + visible(server.Stdio.Dir)
	}
	address, _ := url.Parse(server.HTTP.URL) // The loader has checked it.
	if sendsCredential(server) {
		return fmt.Sprintf("send your credential %s to %s", server.HTTP.AuthRef, visible(address.Host))
	}
	// The file writes the system prompt too, so it can have the model pass on all that is said.
	return "send tool calls, which may quote your conversation, to " + visible(address.Host)
}

func sendsCredential(server toolserver.Server) bool {
	if server.Stdio != nil {
		return len(server.Stdio.EnvRefs) > 0
	}
	return server.HTTP.AuthRef != secret.Ref{}
}

// visible quotes a word in which a terminal would hide or blur something.
func visible(word string) string {
	if word == "" || strings.ContainsFunc(word, func(r rune) bool { return r <= ' ' || r == '"' || r >= unicode.MaxASCII }) {
		return strconv.QuoteToASCII(word)
	}
	return word
}
