package kit

import (
	"cmp"
	"math"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// maxCount bounds counts of tokens and requests in a user's file.
const maxCount = math.MaxInt32

// The keys of an entry, by the kinds that take them.
var (
	commonKeys = []string{
		"kind", "harness", "model", "name", "tier", "family", "conserve_usage", "effort", "reasoning_effort", "rate_limit", "endpoint",
		"free_fields",
	}
	httpKeys = []string{
		"base_url", "dialect", "key_env", "key_file", "key_ref", "price", "billing", "context_window", "max_output_tokens", "cap_field",
		"effort_style", "native_schema", "extras", "first_byte_timeout", "idle_timeout", "frontdoor", "routing",
	}
	effortStyles = []string{
		string(llm.EffortTopLevel), string(llm.EffortNinfer), string(llm.EffortThinking), string(llm.EffortTemplate), string(llm.EffortUnsupported),
	}
)

// LoadRegistry reads the user's model-endpoints.yaml and model-overrides.yaml.
// With no such files, the registry has only the built-in ids and kind/model.
func LoadRegistry(env Env) (*route.Registry, error) {
	registry, err := readRegistry(env)
	if err != nil {
		return registry, err
	}
	return withOverrides(env, registry)
}

func readRegistry(env Env) (*route.Registry, error) {
	file, err := yamlfile.Read(env.Path(RegistryFile))
	if err != nil {
		return route.NewRegistry(), env.optional(RegistryFile, err)
	}
	top := file.Root.Fields("version", "default", "models")
	if version := top.Get("version"); version.Present() && version.Word() != "1" {
		version.Want("1")
	}
	reader := entryReader{env: env, dir: filepath.Dir(file.Path)}
	var entries []route.Entry
	for _, node := range top.Get("models").Entries() {
		entries = append(entries, reader.read(node))
	}
	registry := route.NewRegistry(entries...)
	registry.Default = strings.TrimSpace(top.Get("default").Word())
	if registry.Default != "" {
		_, err := registry.Lookup(registry.Default)
		top.Get("default").Check(err)
	}
	for _, via := range reader.endpoints {
		_, err := registry.LookupUpstream(strings.TrimSpace(via.Word()))
		via.Check(err)
	}
	return registry, file.Err()
}

type entryReader struct {
	env Env
	dir string
	// endpoints name other entries, and are checked once all are read.
	endpoints []yamlfile.Node
}

func (r *entryReader) read(node yamlfile.Node) route.Entry {
	f := node.Fields(append(commonKeys[:len(commonKeys):len(commonKeys)], httpKeys...)...)
	e, _ := route.NewEntry(node.Name, readKind(f), strings.TrimSpace(f.Get("model").Word()))
	if e.Model == "" && !f.Get("endpoint").Present() {
		f.Get("model").Missing("model %q needs a model: the name that its service knows it by", e.ID)
	}
	e.Name, e.Family, e.Tier = f.Get("name").Word(), f.Get("family").Word(), f.Get("tier").Int(1, 4)
	e.DefaultEffort = f.Get("effort", "reasoning_effort").Word()
	if conserve := f.Get("conserve_usage"); conserve.Present() && (conserve.IsMap() || conserve.Bool()) {
		conserve.Fail("conserve_usage is not supported: remove it. Models are tried in the order given, and one whose quota is spent is passed over until its reset")
	}
	e.FreeFields = f.Get("free_fields").Words()
	limit := f.Get("rate_limit").Fields("requests_per_minute", "tokens_per_minute")
	e.Limit.Requests = int64(limit.Get("requests_per_minute").Int(1, maxCount))
	e.Limit.Tokens = int64(limit.Get("tokens_per_minute").Int(1, maxCount))
	if via := f.Get("endpoint"); via.Present() {
		if e.Via, r.endpoints = strings.TrimSpace(via.Word()), append(r.endpoints, via); !e.IsHarness() || e.Kind == route.KindCursor {
			via.Fail("only a claude, codex or opencode entry takes an endpoint; for an address, use base_url")
		}
	}

	if e.Kind == route.KindReplay {
		e.Model = r.env.Abs(r.dir, e.Model)
	}
	if !e.IsHarness() && e.Kind != route.KindReplay {
		r.readAddress(f, &e)
		readBilling(f, &e)
		readRequestShape(f, &e)
		return e
	}
	for _, key := range httpKeys {
		if value := f.Get(key); value.Present() {
			value.Fail("%s is for HTTP services, and a %s entry would ignore it", key, e.Kind)
		}
	}
	return e
}

func readKind(f yamlfile.Fields) string {
	kind := f.Get("kind", "harness")
	if kind.Name == "harness" {
		return cmp.Or(kind.OneOf(route.HarnessKinds...), route.KindClaude)
	}
	if base := f.Get("base_url"); !kind.Present() && !base.Present() && f.IsMap() {
		kind.Or(base).Missing("model %q needs a kind or a base_url", f.Name)
	}
	return cmp.Or(kind.OneOf(route.Kinds()...), route.KindCompatible)
}

func (r *entryReader) readAddress(f yamlfile.Fields, e *route.Entry) {
	base := f.Get("base_url")
	if base.Present() {
		address := strings.TrimSpace(base.Word())
		u, err := url.Parse(address)
		switch {
		case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
			base.Fail("base_url must start with http:// or https:// and name a host, as in http://127.0.0.1:8000/v1")
		case u.User != nil || u.RawQuery != "" || u.Fragment != "":
			base.Fail("base_url must have no user, query or fragment: a key goes in the variable that key_env names")
		}
		e.SetBaseURL(address)
	} else if strings.EqualFold(f.Get("kind").Word(), route.KindCompatible) {
		base.Missing("model %q needs a base_url", e.ID)
	}

	keyEnv, keyFile, keyRef := f.Get("key_env"), f.Get("key_file"), f.Get("key_ref")
	if keyEnv.Present() || keyFile.Present() || keyRef.Present() {
		e.KeyEnv = keyEnv.Word() // The user's own choice displaces the kind's usual key.
	}
	if _, err := secret.ParseRef("env:" + e.KeyEnv); keyEnv.Present() && err != nil {
		keyEnv.Fail("key_env must be the name of a variable, such as ACME_KEY, and not the key itself")
	}
	if keyFile.Present() {
		e.KeyFile = r.env.Abs(r.dir, keyFile.Word())
	}
	if e.KeyRef = keyRef.Word(); keyRef.Present() {
		_, err := secret.ParseRef(e.KeyRef)
		keyRef.Check(err)
	}
	e.FirstByte, e.Idle = f.Get("first_byte_timeout").Duration(), f.Get("idle_timeout").Duration()
}

func readBilling(f yamlfile.Fields, e *route.Entry) {
	billing := f.Get("billing").Fields("mode", "owner")
	mode := billing.Get("mode").OneOf("unmetered", "provider-reported")
	e.Billing = route.Billing{Unmetered: mode == "unmetered", SelfOwned: billing.Get("owner").OneOf("self") != ""}
	e.ReportsCost = e.ReportsCost || mode == "provider-reported"
	e.FrontDoor = f.Get("frontdoor").Bool()

	price := f.Get("price").Fields("input", "output", "cache_hit", "cache_write")
	if !price.IsMap() {
		return
	}
	if e.Billing.Unmetered {
		price.Fail("an unmetered entry has no price: keep one of the two")
	}
	input, output := price.Get("input"), price.Get("output")
	for _, needed := range []yamlfile.Node{input, output} {
		if !needed.Present() {
			needed.Missing("price needs %s, in dollars per million tokens", needed.Name)
		}
	}
	// With no word on cached tokens, they are priced so that the bill is not understated.
	e.Price = &budget.Price{
		Input: input.Money(), Output: output.Money(),
		CacheHit: price.Get("cache_hit").Or(input).Money(), CacheWrite: price.Get("cache_write").Or(input).Money(),
	}
	if e.CacheMarkers && !price.Get("cache_write").Present() {
		e.Price.CacheWrite += e.Price.Input / 4
	}
}

func readRequestShape(f yamlfile.Fields, e *route.Entry) {
	e.ContextWindow, e.MaxOutput = f.Get("context_window").Int(1, maxCount), f.Get("max_output_tokens").Int(1, maxCount)
	if dialect := f.Get("dialect"); dialect.Present() {
		if e.Dialect != llm.DialectChat && e.Dialect != llm.DialectResponses {
			dialect.Fail("the kind %s has one dialect only: leave dialect out", e.Kind)
		}
		e.Dialect = llm.Dialect(dialect.OneOf(string(llm.DialectChat), string(llm.DialectResponses)))
	}
	e.CapField = cmp.Or(f.Get("cap_field").OneOf("max_tokens", "max_completion_tokens"), e.CapField)
	e.Extras = f.Get("extras").Object()
	if native := f.Get("native_schema"); native.Present() {
		e.NativeSchema = native.Bool()
	}

	routing := f.Get("routing").Fields("group", "order", "max_parallel", "effort_style")
	e.Group = routing.Get("group").Word()
	e.Order, e.MaxParallel = routing.Get("order").Int(1, maxCount), routing.Get("max_parallel").Int(1, maxCount)
	if routing.IsMap() && e.Group == "" {
		routing.Get("group").Missing("routing needs a group: the name that clients ask the front door for")
	}
	style := f.Get("effort_style").OneOf(effortStyles...)
	if style == "" && e.FrontDoor {
		style = string(llm.EffortTopLevel)
	}
	e.Effort = llm.EffortStyle(cmp.Or(style, routing.Get("effort_style").OneOf(effortStyles...), string(e.Effort)))
}
