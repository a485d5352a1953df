package council

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// Alias is a list of models to try in order. Its JSON form is a stored format.
type Alias struct {
	Candidates []Candidate `json:"candidates"`
	Requires   []string    `json:"requires,omitempty"`
	// MaxAttempts is how many requests one call may make, over all candidates.
	MaxAttempts int `json:"maxAttempts"`
}

// Candidate is one model of an alias.
type Candidate struct {
	// Provider is nil if Model is an id in the user's registry.
	Provider *Provider     `json:"provider,omitempty"`
	Model    string        `json:"model"`
	Price    *budget.Price `json:"price,omitempty"`
}

// Provider is a service that a project names.
type Provider struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// BaseURL and Credential are empty for the kind's own.
	BaseURL      string        `json:"baseUrl,omitempty"`
	Credential   string        `json:"credentialRef,omitempty"`
	Capabilities []string      `json:"capabilities"`
	Private      bool          `json:"allowPrivateNetwork,omitempty"`
	Timeout      time.Duration `json:"timeout"`
}

// Capabilities lists the labels that an alias may require.
var Capabilities = []string{"text", "tools", "parallel-tools", "structured-output", "streaming", "vision", "reasoning", "usage"}

// UsualCapabilities returns those of a kind whose provider declares none.
func UsualCapabilities(kind string) []string {
	switch kind {
	case "openai", "openai-responses", "gemini", "xai":
		return Capabilities
	case "anthropic":
		return []string{"text", "tools", "parallel-tools", "streaming", "vision", "reasoning", "usage"}
	case "deepseek", "kimi", "glm":
		return []string{"text", "tools", "streaming", "reasoning", "usage"}
	case "openrouter":
		return []string{"text", "streaming", "usage"}
	}
	return []string{"text"}
}

// ID is the candidate's id in the registry.
func (c Candidate) ID() string {
	if c.Provider == nil {
		return c.Model
	}
	return c.Provider.ID + ":" + c.Model
}

// Entry returns the registry entry of a candidate that has a provider.
func (c Candidate) Entry() route.Entry {
	p := c.Provider
	e, _ := route.NewEntry(c.ID(), p.Kind, c.Model)
	e.Price, e.FirstByte = c.Price, p.Timeout
	if p.BaseURL != "" {
		e.SetBaseURL(p.BaseURL)
		// These files leave the version out of the address.
		if version := map[llm.Dialect]string{llm.DialectMessages: "/v1", llm.DialectGemini: "/v1beta"}[e.Dialect]; !strings.HasSuffix(e.BaseURL, version) {
			e.BaseURL += version
		}
		e.PublicOnly = !p.Private && p.Elsewhere() && !llm.IsLoopback(hostOf(p.BaseURL))
	}
	if p.Credential != "" {
		e.KeyEnv, e.KeyRef = "", p.Credential
	} else if p.Kind == "kimi" && e.KeyEnv != "" {
		e.KeyRef = "env:KIMI_API_KEY"
	}
	return e
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// Elsewhere reports whether the provider is on another host than its kind's own.
func (p *Provider) Elsewhere() bool {
	usual, _ := llm.LookupProvider(p.Kind)
	return p.BaseURL != "" && !strings.EqualFold(hostOf(p.BaseURL), hostOf(usual.BaseURL))
}

// Diverts reports whether a credential goes anywhere but from the kind's usual variable to its own host.
func (p *Provider) Diverts() bool {
	usual, _ := llm.LookupProvider(p.Kind)
	return p.Credential != "" && (p.Elsewhere() || p.Credential != "env:"+usual.KeyEnv)
}

// exposure says what a call would hand over that its kind alone does not imply, if anything.
func (p *Provider) exposure() string {
	usual, _ := llm.LookupProvider(p.Kind)
	address := cmp.Or(p.BaseURL, usual.BaseURL)
	switch {
	case p.Diverts():
		return fmt.Sprintf("Provider %s sends prompts, files and your credential %s to %s.", p.ID, p.Credential, address)
	case p.Elsewhere() && !llm.IsLoopback(hostOf(address)):
		return fmt.Sprintf("Provider %s sends prompts and files to %s.", p.ID, address)
	}
	return ""
}

// Selection is what became of one candidate in one call.
type Selection struct {
	Provider string `json:"providerId"`
	Model    string `json:"model"`
	// Outcome is selected, capability-mismatch or error.
	Outcome string `json:"outcome"`
	Detail  string `json:"detail,omitempty"`
}

// selection names the provider and model behind a registry id.
func (a Alias) selection(id, outcome, detail string) Selection {
	for _, c := range a.Candidates {
		if c.Provider != nil && c.ID() == id {
			return Selection{c.Provider.ID, c.Model, outcome, detail}
		}
	}
	return Selection{"registry", id, outcome, detail}
}

// Usable returns the candidates that a call may try, and those that lack a
// capability. The latter use up no attempt.
func (a Alias) Usable(limits Limits) (usable []Candidate, mismatched []Selection) {
	needs := a.Requires
	if limits.ToolCalls > 0 && !slices.Contains(needs, "tools") {
		needs = append(slices.Clone(needs), "tools")
	}
	for _, c := range a.Candidates {
		lacks := slices.DeleteFunc(slices.Clone(needs), func(need string) bool {
			return c.Provider == nil || need == "text" || slices.Contains(c.Provider.Capabilities, need)
		})
		if len(lacks) > 0 {
			mismatched = append(mismatched, a.selection(c.ID(), "capability-mismatch", "it lacks "+strings.Join(lacks, ", ")))
		} else if len(usable) < a.MaxAttempts {
			usable = append(usable, c)
		}
	}
	return usable, mismatched
}

// Access is what a run adds to the user's own models and keys.
type Access struct {
	Entries []route.Entry
	// Credentials are those of MCP servers, which the redactor should know.
	Credentials []secret.Ref
	// Cursor, if set, is the program to run as Cursor.
	Cursor string
}

func (p *Plan) access() (a Access) {
	for _, alias := range p.Aliases {
		for _, c := range alias.Candidates {
			if c.Provider != nil {
				a.Entries = append(a.Entries, c.Entry())
			}
		}
	}
	for _, member := range p.Agents {
		if x := member.Executor; x != nil {
			a.Cursor = cmp.Or(a.Cursor, x.Command)
			if bare, _ := route.NewEntry(x.Model, x.Model, ""); bare.IsHarness() { // The CLI picks its own model.
				a.Entries = append(a.Entries, bare)
			}
		}
	}
	for _, s := range p.Policy.Servers {
		if s.HTTP != nil {
			a.Credentials = append(a.Credentials, s.HTTP.AuthRef)
			continue
		}
		for _, ref := range s.Stdio.EnvRefs {
			a.Credentials = append(a.Credentials, ref)
		}
	}
	return a
}
