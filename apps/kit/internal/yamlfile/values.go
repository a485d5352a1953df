package yamlfile

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Each reader returns zero for a value that is absent or at fault.

// scalar reports whether the value is a scalar with one of the tags, or with any
// if none is given. It records a fault if the value is something else.
func (n Node) scalar(what string, tags ...string) bool {
	if !n.Present() {
		return false
	}
	if n.node.Kind != yaml.ScalarNode || len(tags) > 0 && !slices.Contains(tags, n.node.ShortTag()) {
		n.Want(what)
		return false
	}
	return true
}

// Word returns any scalar as it was typed, so that 007 and 1.10 stay as they are.
func (n Node) Word() string {
	if !n.scalar("text") {
		return ""
	}
	return n.node.Value
}

// Words returns a list of scalars as they were typed.
func (n Node) Words() []string {
	var words []string
	for _, item := range n.Items() {
		if !item.Present() {
			item.Fail("%s is empty: quote it if it is meant as text", item.Name)
		}
		words = append(words, item.Word())
	}
	return words
}

// Text returns a string. A number or a boolean is a fault.
func (n Node) Text() string {
	if !n.scalar("text", "!!str", "!!timestamp") {
		return ""
	}
	return n.node.Value
}

// OneOf returns a word from a fixed set, in whatever letter case it was typed.
func (n Node) OneOf(words ...string) string {
	word := strings.ToLower(n.Word())
	if word != "" && !slices.Contains(words, word) {
		n.Fail("unknown %s %q: %s", n.Name, n.Word(), spell.Hint(word, words))
		return ""
	}
	return word
}

// Bool returns a boolean.
func (n Node) Bool() (b bool) {
	if n.scalar("true or false") && n.node.Decode(&b) != nil {
		n.Want("true or false")
	}
	return b
}

// Int returns a whole number within bounds.
func (n Node) Int(least, most int) int {
	what := fmt.Sprintf("a whole number from %d to %d", least, most)
	if !n.scalar(what, "!!int", "!!float") {
		return 0
	}
	// Decimal even with a leading zero, which YAML would read as octal.
	i, err := strconv.Atoi(strings.ReplaceAll(n.node.Value, "_", ""))
	if err != nil || i < least || i > most {
		n.Want(what)
		return 0
	}
	return i
}

// Float returns a number within bounds, or nil.
func (n Node) Float(least, most float64) *float64 {
	what := fmt.Sprintf("a number from %v to %v", least, most)
	var f float64
	if !n.scalar(what, "!!int", "!!float") {
		return nil
	}
	if n.node.Decode(&f) != nil || math.IsNaN(f) || f < least || f > most {
		n.Want(what)
		return nil
	}
	return &f
}

// Duration returns a length of time, given as ParseDuration reads it.
func (n Node) Duration() time.Duration {
	if !n.scalar("a length of time") {
		return 0
	}
	d, err := ParseDuration(n.node.Value)
	n.Check(err)
	return d
}

// ParseDuration reads a positive number of seconds, or a time with units such as 2m or 30d.
func ParseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if strings.Trim(s, "+.0123456789") == "" { // Only a bare number: 1h30 does not mean 30 seconds.
		d, err = time.ParseDuration(s + "s")
	}
	if days, inDays := strings.CutSuffix(s, "d"); inDays && strings.Trim(days, "0123456789.") == "" {
		d, err = time.ParseDuration(days + "h")
		d = 24 * min(d, math.MaxInt64/24)
	}
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a length of time above zero, such as 90 (seconds), 2m or 1h30m", s)
	}
	return d, nil
}

// Money returns an amount of dollars.
func (n Node) Money() money.USD {
	if !n.scalar("an amount of dollars") {
		return 0
	}
	amount, err := money.Parse(n.node.Value)
	n.Check(err)
	return amount
}

// JSON returns the value as JSON with its keys in the file's order, or nil.
func (n Node) JSON() json.RawMessage {
	if !n.Present() {
		return nil
	}
	return n.appendJSON(nil)
}

// Object returns the values of a mapping as JSON, nulls included.
func (n Node) Object() map[string]json.RawMessage {
	var object map[string]json.RawMessage
	for _, value := range n.Entries() {
		if object == nil {
			object = map[string]json.RawMessage{}
		}
		object[value.Name] = value.appendJSON(nil)
	}
	return object
}

func (n Node) appendJSON(out []byte) []byte {
	if n.IsList() || n.IsMap() {
		brackets, children := "[]", n.Items
		if n.IsMap() {
			brackets, children = "{}", n.Entries
		}
		out = append(out, brackets[0])
		for i, child := range children() {
			if i > 0 {
				out = append(out, ',')
			}
			if n.IsMap() {
				name, _ := json.Marshal(child.Name) // A string always encodes.
				out = append(append(out, name...), ':')
			}
			out = child.appendJSON(out)
		}
		return append(out, brackets[1])
	}
	if !n.Present() {
		return append(out, "null"...)
	}
	var value any = n.node.Value
	if tag := n.node.ShortTag(); tag == "!!int" || tag == "!!float" || tag == "!!bool" {
		if json.Valid([]byte(n.node.Value)) {
			return append(out, n.node.Value...)
		}
		// YAML would read the code 01234 as octal, and so as 668.
		if digits := strings.TrimLeft(n.node.Value, "+-"); len(digits) > 1 && digits[0] == '0' && strings.Trim(digits, "_0123456789") == "" {
			n.Fail("%s starts with a zero: quote it if it is text, or else leave the zero out", n.node.Value)
		}
		n.Check(n.node.Decode(&value))
	}
	text, err := json.Marshal(value)
	if err != nil {
		n.Want("a value that JSON can hold")
		return append(out, "null"...)
	}
	return append(out, text...)
}
