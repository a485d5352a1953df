package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/subset"
)

// A rule is a question about one value.
type rule struct {
	keyword string
	check   func(value any) error
	// demand completes "The value must ...". If empty, the library's words serve.
	demand string
}

// maxCount stands for any larger count, which no value in memory could reach.
const maxCount = math.MaxInt32

// addRule gives n the rule for a keyword that holds no schema. It ignores
// annotations and unknown keywords.
func (n *node) addRule(keyword string, v any, pointer string) error {
	var s jsonschema.Schema
	number, isNumber := v.(json.Number)
	bound := float(number)
	count := int(min(bound, maxCount))
	isCount := isNumber && bound >= 0 && bound == math.Trunc(bound)

	// Each case fills s, says what it demands, and says what v had to be.
	demand, ok, want := "", isCount, "an integer from 0"
	limit := func(field **float64, words string) {
		*field, demand, ok, want = &bound, words+" "+show(v), isNumber, "a number"
	}
	size := func(field **int, words, unit string) {
		*field, demand = &count, fmt.Sprintf("have %s %s %s", words, show(v), unit)
	}
	switch keyword {
	case "type":
		if err := subset.CheckType(v, pointer); err != nil {
			return err
		}
		if name, single := v.(string); single {
			v = []any{name}
		}
		n.types, _ = texts(v, pointer)
		n.rules = append(n.rules, rule{keyword, n.checkType, "be of type " + strings.Join(n.types, " or ")})
		return nil
	case "enum":
		s.Enum, ok = native(v).([]any)
		demand, want = "be one of "+showUpTo(v, 4000), "a list"
	case "const":
		s.Const, demand, ok = new(native(v)), "be "+showUpTo(v, 4000), true
	case "pattern":
		s.Pattern, ok = v.(string)
		demand, want = "match the pattern "+showUpTo(v, 4000), "a string"
	case "uniqueItems":
		s.UniqueItems, ok = v.(bool)
		demand, want = "have no item twice", "a boolean"
	case "multipleOf":
		limit(&s.MultipleOf, "be a multiple of")
		ok, want = bound > 0, "a number above 0"
	case "minimum":
		limit(&s.Minimum, "be at least")
	case "maximum":
		limit(&s.Maximum, "be at most")
	case "exclusiveMinimum":
		limit(&s.ExclusiveMinimum, "be more than")
	case "exclusiveMaximum":
		limit(&s.ExclusiveMaximum, "be less than")
	case "minLength":
		size(&s.MinLength, "at least", "characters")
	case "maxLength":
		size(&s.MaxLength, "at most", "characters")
	case "minItems":
		size(&s.MinItems, "at least", "items")
		n.minItems = count
	case "maxItems":
		size(&s.MaxItems, "at most", "items")
		n.maxItems = count
	case "minProperties":
		size(&s.MinProperties, "at least", "properties")
	case "maxProperties":
		size(&s.MaxProperties, "at most", "properties")
	default:
		return nil
	}
	if !ok {
		return canon.Errorf(pointer, "must be %s, not %s", want, show(v))
	}
	// Most rules of a large schema are never asked, and only a pattern can be at fault.
	resolve := sync.OnceValues(func() (*jsonschema.Resolved, error) { return s.Resolve(nil) })
	if keyword == "pattern" {
		if _, err := resolve(); err != nil {
			return canon.Errorf(pointer, "%v", err)
		}
	}
	n.rules = append(n.rules, rule{keyword, func(value any) error { return ask(resolve, essence(keyword, value)) }, demand})
	return nil
}

func ask(resolve func() (*jsonschema.Resolved, error), value any) error {
	resolved, err := resolve()
	if err != nil {
		return err
	}
	return resolved.Validate(value)
}

var errType = errors.New("it is of another type")

// checkType is not left to the library, which prints each value that fails, however
// large. Nearly every node has a type, and most branches of a union fail on theirs.
func (n *node) checkType(value any) error {
	name := "null"
	switch v := value.(type) {
	case bool:
		name = "boolean"
	case string:
		name = "string"
	case []any:
		name = "array"
	case map[string]any:
		name = "object"
	case int64, uint64:
		name = "integer"
	case float64:
		if name = "number"; v == math.Trunc(v) {
			name = "integer"
		}
	}
	if slices.Contains(n.types, name) || name == "integer" && slices.Contains(n.types, "number") {
		return nil
	}
	return errType
}

// essence returns as much of a value as a keyword needs.
func essence(keyword string, value any) any {
	// The library would count half a surrogate pair as three characters.
	if text, ok := value.(string); ok && (keyword == "minLength" || keyword == "maxLength") {
		return strings.Repeat(".", canon.Len(text))
	}
	return value
}

// native copies a decoded value with numbers as the library takes them. Integers
// stay exact up to 64 bits.
func native(v any) any {
	switch v := v.(type) {
	case json.Number:
		if i, err := v.Int64(); err == nil {
			return i
		}
		if u, err := strconv.ParseUint(string(v), 10, 64); err == nil {
			return u
		}
		return float(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = native(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[name] = native(member)
		}
		return members
	}
	return v
}

// float returns the nearest finite float64.
func float(n json.Number) float64 {
	f, _ := n.Float64()
	return max(-math.MaxFloat64, min(f, math.MaxFloat64))
}

// The drafts that the library implements.
const (
	draft7    = "http://json-schema.org/draft-07/schema#"
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
)

// documentURL stands for the document, since references are relative to some URL.
func documentURL() *url.URL { return &url.URL{Scheme: "schema", Host: "document", Path: "/"} }

// library is a whole document in the library's own form.
type library struct {
	draft string
	root  jsonschema.Schema
}

func newLibrary(doc any) (*library, error) {
	keywords, _ := doc.(map[string]any)
	declared, _ := keywords["$schema"].(string)
	switch {
	case declared == "" || strings.Contains(declared, "json-schema.org/draft/2020-12/"):
		return &library{draft: draft2020}, nil
	case strings.Contains(declared, "json-schema.org/draft-07/"):
		return &library{draft: draft7}, nil
	}
	return nil, canon.Errorf("/$schema", "%s is not supported; use draft 2020-12 or draft-07", show(declared))
}

// load has the library read and check the document.
func (l *library) load(raw []byte) error {
	if err := json.Unmarshal(raw, &l.root); err != nil {
		return err
	}
	l.root.Schema = l.draft
	_, err := l.resolve("")
	return err
}

// rule returns the rule that judges all of the schema at pointer. It is resolved
// on first use, because that costs as much as resolving the document.
func (l *library) rule(pointer, keyword string) *rule {
	resolve := sync.OnceValues(func() (*jsonschema.Resolved, error) { return l.resolve(pointer) })
	return &rule{keyword: keyword, check: func(value any) error { return ask(resolve, value) }}
}

func (l *library) resolve(pointer string) (*jsonschema.Resolved, error) {
	target := documentURL()
	target.Fragment = pointer
	entry := jsonschema.Schema{Schema: l.draft, Ref: target.String()}
	return entry.Resolve(&jsonschema.ResolveOptions{Loader: func(u *url.URL) (*jsonschema.Schema, error) {
		if u.String() != documentURL().String() {
			return nil, errors.New("only references within the document are followed")
		}
		return &l.root, nil
	}})
}
