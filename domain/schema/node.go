package schema

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/subset"
)

// A node is one schema in a document, taken apart as far as is needed to say
// where in a value a fault lies.
type node struct {
	pointer string // within the document
	never   bool   // the schema false
	rules   []rule

	// These apply to the same value as the node.
	ref                 *node
	allOf, anyOf, oneOf []*node

	// These apply to its members.
	required          []string
	properties        map[string]*node
	additional, items *node

	// whole judges the entire node, if it has a keyword that is not taken apart.
	whole *rule
	// shared means that a $ref leads here, so that many paths may.
	shared bool

	// Repair follows these.
	types              []string
	minItems, maxItems int
}

// maxChain is how many schemas may apply to one value, each through the last.
// With the limit on nesting, it bounds the stack that validating needs.
const maxChain = canon.MaxDepth

// A builder turns a document into nodes.
type builder struct {
	inSubset, draft7 bool
	library          *library // nil for the subset, all of which is taken apart

	nodes    []*node
	byURL    map[string]*node
	refs     []reference
	dynamic  map[string][]*node // by $dynamicAnchor
	sameSpot map[*node][]*node  // the nodes that each applies to its own value
}

type reference struct {
	from          *node
	keyword, text string
	base          *url.URL
}

// A scope is a schema with an $id, by which those inside it can be named.
type scope struct {
	base    *url.URL
	pointer string
}

func build(doc any, raw []byte, inSubset bool) (root *node, err error) {
	b := &builder{
		inSubset: inSubset,
		byURL:    map[string]*node{},
		dynamic:  map[string][]*node{},
		sameSpot: map[*node][]*node{},
	}
	if !inSubset {
		if b.library, err = newLibrary(doc); err != nil {
			return nil, err
		}
		b.draft7 = b.library.draft == draft7
	}
	if root, err = b.node(doc, "", []scope{{base: documentURL()}}); err != nil {
		return nil, err
	}
	if err := b.link(); err != nil {
		return nil, err
	}
	chains := map[*node]int{}
	for _, n := range b.nodes {
		if _, err := b.chain(n, chains); err != nil {
			return nil, err
		}
	}
	if inSubset {
		return root, nil
	}
	if slices.ContainsFunc(b.refs, func(r reference) bool { return r.keyword == "$dynamicRef" }) {
		// Its target depends on the whole path from the root, so no part stands alone.
		root = &node{whole: b.library.rule("", "$dynamicRef")}
	}
	return root, b.library.load(raw)
}

func (b *builder) node(v any, pointer string, scopes []scope) (*node, error) {
	n := &node{pointer: pointer, never: v == false, maxItems: maxCount}
	keywords, isObject := v.(map[string]any)
	if !isObject && v != true && v != false {
		return nil, canon.Errorf(pointer, "a schema must be an object or a boolean, not %s", show(v))
	}
	b.nodes = append(b.nodes, n)
	scopes = b.name(n, keywords, scopes)
	for _, keyword := range slices.Sorted(maps.Keys(keywords)) {
		if err := b.keyword(n, keywords, keyword, scopes); err != nil {
			return nil, err
		}
	}
	if b.draft7 && keywords["$ref"] != nil {
		*n = node{pointer: pointer, maxItems: maxCount} // That draft ignores what is beside a $ref.
	}
	return n, nil
}

// name records every URL by which a $ref can reach n, and returns n's scopes.
func (b *builder) name(n *node, keywords map[string]any, scopes []scope) []scope {
	base := scopes[len(scopes)-1].base
	if id, ok := keywords["$id"].(string); ok && !b.inSubset && (!b.draft7 || keywords["$ref"] == nil) {
		// An $id that does not parse is left for the library to report.
		if u, err := base.Parse(id); err == nil && u.Fragment != "" {
			b.byURL[key(base, u.Fragment)] = n
		} else if err == nil {
			base, scopes = u, append(slices.Clip(scopes), scope{u, n.pointer})
		}
	}
	for _, s := range scopes {
		b.byURL[key(s.base, strings.TrimPrefix(n.pointer, s.pointer))] = n
	}
	if anchor, ok := keywords["$anchor"].(string); ok {
		b.byURL[key(base, anchor)] = n
	}
	if anchor, ok := keywords["$dynamicAnchor"].(string); ok {
		b.byURL[key(base, anchor)] = n
		b.dynamic[anchor] = append(b.dynamic[anchor], n)
	}
	return scopes
}

func key(u *url.URL, fragment string) string {
	resource, _, _ := strings.Cut(u.String(), "#")
	return resource + "#" + fragment
}

func (b *builder) keyword(n *node, keywords map[string]any, keyword string, scopes []scope) error {
	v, pointer := keywords[keyword], canon.Child(n.pointer, keyword)
	list, named, err := b.subschemas(keyword, v, pointer, scopes)
	if err != nil {
		return err
	}
	if slices.Contains(sameSpotKeywords, keyword) {
		b.sameSpot[n] = slices.AppendSeq(append(b.sameSpot[n], list...), maps.Values(named))
	}

	// A keyword whose reach depends on its neighbours cannot be taken apart.
	_, isList := v.([]any)
	tangled := keyword == "items" && (isList || keywords["prefixItems"] != nil) ||
		keyword == "additionalProperties" && keywords["patternProperties"] != nil
	if tangled || slices.Contains(wholeKeywords, keyword) {
		if n.whole == nil {
			n.whole = b.library.rule(n.pointer, keyword)
		}
		return nil
	}

	switch keyword {
	case "$ref", "$dynamicRef":
		text, _ := v.(string)
		b.refs = append(b.refs, reference{n, keyword, text, scopes[len(scopes)-1].base})
	case "allOf":
		n.allOf = list
	case "anyOf":
		n.anyOf = list
	case "oneOf":
		n.oneOf = list
	case "properties":
		n.properties = named
	case "additionalProperties":
		n.additional = list[0]
	case "items":
		n.items = list[0]
	case "required":
		n.required, err = texts(v, pointer)
	default:
		err = n.addRule(keyword, v, pointer)
	}
	return err
}

var (
	sameSpotKeywords = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
	wholeKeywords    = []string{
		"not", "if", "contains", "prefixItems", "unevaluatedItems", "patternProperties", "propertyNames",
		"dependentRequired", "dependentSchemas", "dependencies", "unevaluatedProperties",
	}
)

// subschemas builds the schemas that a keyword holds, if it holds any.
func (b *builder) subschemas(keyword string, v any, pointer string, scopes []scope) (list []*node, named map[string]*node, err error) {
	items, isList := v.([]any)
	if keyword == "items" && isList {
		if !b.draft7 {
			return nil, nil, canon.Errorf(pointer, "must be one schema; a list of them is spelled prefixItems")
		}
		keyword = "prefixItems"
	}
	switch keyword {
	case "items", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
		"unevaluatedProperties", "propertyNames", "not", "if", "then", "else", "contentSchema":
		n, err := b.node(v, pointer, scopes)
		return []*node{n}, nil, err
	case "allOf", "anyOf", "oneOf", "prefixItems":
		if len(items) == 0 {
			return nil, nil, canon.Errorf(pointer, "must be a non-empty list of schemas, not %s", show(v))
		}
		list = make([]*node, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			list[i], err = b.node(items[i], pointer+"/"+strconv.Itoa(i), scopes)
		}
	case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
		members, ok := v.(map[string]any)
		if !ok {
			return nil, nil, canon.Errorf(pointer, "must be an object of schemas, not %s", show(v))
		}
		named = make(map[string]*node, len(members))
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if _, isNames := members[name].([]any); isNames && keyword == "dependencies" {
				continue
			}
			if named[name], err = b.node(members[name], canon.Child(pointer, name), scopes); err != nil {
				break
			}
		}
	}
	return list, named, err
}

// link points each reference at its target.
func (b *builder) link() error {
	for _, r := range b.refs {
		var target *node
		if b.inSubset {
			// The subset takes a name as it stands, and not as part of a URL.
			name, _ := subset.DefName(r.text)
			target = b.byURL[key(r.base, canon.Child("/$defs", name))]
		} else if u, err := r.base.Parse(r.text); err == nil && r.text != "" {
			_, anchor, _ := strings.Cut(r.text, "#")
			if anchor == "" {
				u.Fragment = ""
			}
			if target = b.byURL[key(u, u.Fragment)]; r.keyword == "$dynamicRef" {
				b.sameSpot[r.from] = append(b.sameSpot[r.from], b.dynamic[anchor]...)
			}
		}
		if target == nil {
			return canon.Errorf(r.from.pointer+"/"+r.keyword, "%.200q names no schema in this document", r.text)
		}
		r.from.ref, target.shared = target, true
		b.sameSpot[r.from] = append(b.sameSpot[r.from], target)
	}
	return nil
}

// chain returns the length of the longest run of schemas that apply to one value
// from n on. The library would overflow the stack on a loop, which is fatal.
func (b *builder) chain(n *node, known map[*node]int) (int, error) {
	const following = -1
	switch length := known[n]; {
	case length == following:
		return 0, canon.Errorf(n.pointer, "refers to itself without stepping into the value")
	case length > 0:
		return length, nil
	}
	known[n] = following
	longest := 0
	for _, next := range b.sameSpot[n] {
		length, err := b.chain(next, known)
		if err != nil {
			return 0, err
		}
		longest = max(longest, length)
	}
	if longest >= maxChain {
		return 0, canon.Errorf(n.pointer, "leads through more than %d schemas without stepping into the value", maxChain)
	}
	known[n] = longest + 1
	return longest + 1, nil
}

func texts(v any, pointer string) ([]string, error) {
	items, ok := v.([]any)
	list := make([]string, len(items))
	for i := 0; ok && i < len(items); i++ {
		list[i], ok = items[i].(string)
	}
	if !ok {
		return nil, canon.Errorf(pointer, "must be a list of strings, not %s", show(v))
	}
	return list, nil
}
