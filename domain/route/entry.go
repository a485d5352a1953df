package route

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// The kinds that are not HTTP services. [llm.Providers] lists those that are.
const (
	KindClaude   = "claude"
	KindCodex    = "codex"
	KindOpenCode = "opencode"
	KindCursor   = "cursor"
	// KindReplay serves recorded calls. Its model is the recording's path.
	KindReplay = "replay"
	// KindCompatible is any chat server. It has no address of its own.
	KindCompatible = "openai-compatible"
)

// HarnessKinds lists the coding CLIs.
var HarnessKinds = []string{KindClaude, KindCodex, KindOpenCode, KindCursor}

// Kinds lists every kind.
func Kinds() []string {
	kinds := append(slices.Clone(HarnessKinds), KindReplay)
	for _, p := range llm.Providers {
		kinds = append(kinds, p.Kind)
	}
	return kinds
}

// Entry is one model that can be called. Start from [NewEntry].
type Entry struct {
	ID string
	// Endpoint holds the kind and the model of every entry, and the rest for an
	// HTTP service. Its Key is found only when the entry is opened.
	llm.Endpoint
	// KeyFile and KeyRef are further places for the key, after KeyEnv.
	KeyFile, KeyRef string

	// Price is nil when the entry declares none.
	Price   *budget.Price
	Billing Billing
	// FrontDoor marks a gateway of ours, which reports true costs.
	FrontDoor bool
	// Group is the front door's name for the models among which this is one tier.
	Group string
	// Order is its place there, from 1, and MaxParallel its slots. Zero slots is no limit.
	Order, MaxParallel int
	// Via is the id of the HTTP entry on which a coding CLI runs.
	Via string
	// A registry fills these in: the entry that Via names, and a front door's tiers.
	upstream *Entry
	tiers    []Entry

	// DefaultEffort, MaxOutput and Extras apply where a request is silent.
	DefaultEffort string
	MaxOutput     int
	Extras        map[string]json.RawMessage
	Limit         RateLimit
	// FreeFields names the fields of a request, and the types within one, that the
	// user knows to add nothing to the bill. Under a cap, others that we do not know are refused.
	FreeFields []string

	// Disabled and ResetMode come from the user's [Overrides].
	Disabled, ResetMode bool

	// Aliases are short names for other models at the same endpoint.
	Aliases map[string]string
	// The rest describes the model to people and to other programs.
	Name, Family string
	Tier         int
}

// Billing is what an entry declares about its bill.
type Billing struct {
	// Unmetered calls cost nothing, and with SelfOwned are of class [Local].
	Unmetered, SelfOwned bool
}

// NewEntry returns a model of the given kind, at the kind's own address. It
// reports whether there is such a kind.
func NewEntry(id, kind, model string) (Entry, bool) {
	provider, ok := llm.LookupProvider(kind)
	if !ok {
		provider = llm.Provider{Kind: kind}
	}
	return Entry{ID: id, Endpoint: llm.Endpoint{Provider: provider, Model: model}}, slices.Contains(Kinds(), kind)
}

// SetBaseURL moves the entry to another address. The kind's usual key and its
// word on costs stay behind, unless that is the kind's own host.
func (e *Entry) SetBaseURL(base string) {
	e.BaseURL = strings.TrimRight(base, "/")
	if !e.atOwnHost() {
		e.KeyEnv, e.ReportsCost = "", false
	}
}

// SetModel turns the entry to another model at the same address.
func (e *Entry) SetModel(model string) {
	if model == e.Model {
		return
	}
	// The price and the tiers were the other model's. A server that charges still does.
	e.SelfHosted = e.SelfHosted && e.Price == nil
	e.Model, e.Price, e.tiers = model, nil, nil
	if e.upstream != nil {
		upstream := *e.upstream
		upstream.SetModel(model)
		e.upstream = &upstream
	}
}

func (e *Entry) atOwnHost() bool {
	provider, _ := llm.LookupProvider(e.Kind)
	own, err1 := url.Parse(provider.BaseURL)
	at, err2 := url.Parse(e.BaseURL)
	return err1 == nil && err2 == nil && own.Host != "" && own.Scheme == at.Scheme && strings.EqualFold(own.Host, at.Host)
}

// IsHarness reports whether a coding CLI serves the entry.
func (e *Entry) IsHarness() bool { return slices.Contains(HarnessKinds, e.Kind) }

// OnMachine reports whether the entry is a program or a file, which only some machines have.
func (e *Entry) OnMachine() bool { return e.IsHarness() || e.Kind == KindReplay }

// Upstream returns the HTTP entry on which a coding CLI runs, if there is one.
func (e *Entry) Upstream() (Entry, bool) {
	if e.upstream == nil {
		return Entry{}, false
	}
	return *e.upstream, true
}

// TakesEffort reports whether an effort would reach an HTTP entry's model.
func (e *Entry) TakesEffort() bool {
	return e.Kind == KindReplay || e.Effort != "" && e.Effort != llm.EffortUnsupported
}

// Pool names what a halt of this entry applies to. All models of a coding CLI
// draw on one login.
func (e *Entry) Pool() string {
	if e.upstream != nil {
		return e.upstream.Pool()
	}
	if e.IsHarness() && e.Kind != KindOpenCode {
		return "harness:" + e.Kind
	}
	return e.ID
}

func (e *Entry) onLoopback() bool {
	u, err := url.Parse(e.BaseURL)
	return err == nil && llm.IsLoopback(u.Hostname())
}
