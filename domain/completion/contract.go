package completion

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/schema"
)

// The policies of a contract.
const (
	NativeRequired  = "native-required"  // The model must be held to the schema as it writes.
	ValidatedResult = "validated-result" // It is enough that the answer fits.
	TextOnly        = "text-only"        // There is no schema.
)

// Contract is what an answer must be.
type Contract struct {
	ID, Policy string
	// Schema is nil under [TextOnly].
	Schema *schema.Schema
	// Version is the caller's label for the schema. Zero means the start of its digest.
	Version string
}

// readSchema reads a schema of the subset that every reader enforces alike.
func readSchema(f fields, key string) *schema.Schema {
	if f.object(key).values == nil {
		return nil
	}
	s, err := schema.CompileSubset(f.values[key])
	switch {
	case err != nil:
		f.fail(f.kind, "%s%s: %v", f.prefix, key, err)
	case s.Validate([]byte("null")) == nil:
		// A result's null would then mean either an answer or the lack of one.
		f.want(key, `a schema that refuses null: give its root a "type"`)
	}
	return s
}

func readContract(parent fields, key string) *Contract {
	f := parent.object(key).only("id", "policy", "schema", "schema_version")
	if f.values == nil {
		return nil
	}
	c := &Contract{ID: f.text("id"), Policy: f.text("policy"), Schema: readSchema(f, "schema"), Version: f.name("schema_version")}
	switch {
	case c.ID == "":
		f.want("id", "a string that is not empty")
	case c.Policy != NativeRequired && c.Policy != ValidatedResult && c.Policy != TextOnly:
		f.want("policy", NativeRequired+", "+ValidatedResult+" or "+TextOnly)
	case c.Policy == TextOnly != (c.Schema == nil):
		f.want("schema", "given for every policy but "+TextOnly)
	}
	return c
}

// delivery says how the schema reaches an entry's model.
func (c *Contract) delivery(e route.Entry) string {
	if c.Schema == nil {
		return "none"
	}
	root := decodeObject(c.Schema.Raw())
	// Hosted services enforce a schema only if it describes an object.
	if e.EnforcesSchema() && (e.IsHarness() || e.SelfHosted || root["type"] == "object") {
		return "native"
	}
	return "prompt"
}

// check refuses a contract that an entry cannot keep.
func (c *Contract) check(e route.Entry, extras map[string]json.RawMessage) error {
	for _, rival := range []string{"output_schema", "response_format"} {
		if extras[rival] != nil {
			return Refuse(KindContract, "the extra %q would compete with the output contract: keep one of the two", rival)
		}
	}
	if c.Policy == NativeRequired && c.delivery(e) != "native" {
		return Refuse(KindContract, "%q cannot hold its model to this schema: use the policy %s", e.ID, ValidatedResult)
	}
	if c.Schema != nil && e.Kind == route.KindCodex {
		if at, found := looseObject(decodeObject(c.Schema.Raw()), "#"); found {
			return Refuse(KindContract, `the object at %s must have "additionalProperties": false and require all its properties, or Codex turns the schema down`, at)
		}
	}
	return nil
}

func decodeObject(raw []byte) map[string]any {
	value, _ := canon.Decode(raw) // It was compiled, so it is JSON.
	object, _ := value.(map[string]any)
	return object
}

// looseObject finds an object schema that allows a property to be added or left out.
func looseObject(value any, at string) (string, bool) {
	node, _ := value.(map[string]any)
	properties, hasProperties := node["properties"].(map[string]any)
	required, _ := node["required"].([]any)
	types, _ := node["type"].([]any)
	isObject := hasProperties || node["type"] == "object" || slices.Contains(types, any("object"))
	if isObject && node["additionalProperties"] != false {
		return at, true
	}
	children := map[string]any{}
	for name, child := range properties {
		if !slices.Contains(required, any(name)) {
			return at, true
		}
		children[canon.Child(at+"/properties", name)] = child
	}
	definitions, _ := node["$defs"].(map[string]any)
	for name, child := range definitions {
		children[canon.Child(at+"/$defs", name)] = child
	}
	branches, _ := node["anyOf"].([]any)
	for i, child := range branches {
		children[at+"/anyOf/"+strconv.Itoa(i)] = child
	}
	if items, ok := node["items"]; ok {
		children[at+"/items"] = items
	}
	for _, place := range slices.Sorted(maps.Keys(children)) {
		if at, found := looseObject(children[place], place); found {
			return at, true
		}
	}
	return "", false
}

// ContractReport says how an answer stood up to its contract.
type ContractReport struct {
	ID       string `json:"contract_id"`
	Version  string `json:"schema_version"`
	Digest   string `json:"schema_digest"`
	Policy   string `json:"policy"`
	Delivery string `json:"delivery"`
	// Disposition is "valid", "schema-mismatch", "unparseable" or "text-only".
	Disposition string `json:"disposition"`
	// Errors holds a pointer and a keyword for each fault.
	Errors   [][2]string `json:"errors"`
	Repaired bool        `json:"repaired"`
	// Edits holds the operation, token and offset of each [schema.Edit].
	Edits [][3]any `json:"repair_edits"`
	Note  string   `json:"repair_note"`
}

func (c *Contract) report(e route.Entry, answer string) *ContractReport {
	r := &ContractReport{ID: c.ID, Policy: c.Policy, Delivery: c.delivery(e), Disposition: TextOnly, Errors: [][2]string{}, Edits: [][3]any{}}
	r.Digest, _ = canon.Digest(nil) // Null always encodes.
	if c.Schema != nil {
		r.Digest = c.Schema.Digest()
		r.examine(c.Schema, answer)
	}
	r.Version = cmp.Or(c.Version, r.Digest[:12])
	return r
}

func (r *ContractReport) examine(s *schema.Schema, answer string) {
	repair := s.Repair(answer)
	r.Disposition, r.Repaired, r.Note = "valid", repair.Status == schema.Repaired, repair.Reason
	if repair.Status != schema.Valid && !r.Repaired {
		r.Disposition = "unparseable"
		return
	}
	for _, edit := range repair.Edits {
		r.Edits = append(r.Edits, [3]any{edit.Op, edit.Token, edit.Offset})
	}
	for _, fault := range s.Validate([]byte(repair.Text)) {
		r.Disposition, r.Errors = "schema-mismatch", append(r.Errors, [2]string{fault.Pointer, fault.Keyword})
	}
}
