package pipeline

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// step is a [Step] made ready.
type step struct {
	Step
	no             int
	system, prompt template
	rules          []rule
	// needs are the earlier steps whose answers it uses.
	needs []*step

	// columns are its own, which start at first among the program's. Spread means
	// that they are the answer's properties.
	columns []string
	first   int
	spread  bool
	// placeOf gives each of those properties its place among the columns.
	placeOf map[string]int

	// call is complete but for its prompts.
	call     route.Call
	escalate []route.Entry
	// endpoints holds the digest of each model that may answer, by its id.
	endpoints map[string]string
	// asks and judges are digests of all that is the same for every row: of what
	// shapes the request, and of what decides whether the answer is accepted.
	asks, judges string
}

func (p *program) compileStep(def Step, registry *route.Registry) (*step, error) {
	s := &step{Step: def, no: len(p.steps), first: len(p.columns), columns: []string{def.ID}}
	s.MaxAttempts = cmp.Or(s.MaxAttempts, DefaultMaxAttempts)
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }
	switch {
	case def.ID == "" || strings.ContainsFunc(def.ID, odd):
		return nil, errors.New("an id is letters, digits, dashes and underscores")
	case slices.ContainsFunc(p.steps, func(o *step) bool { return table.Fold(o.ID) == table.Fold(def.ID) }):
		return nil, errors.New("an earlier step has the same id")
	case slices.ContainsFunc(def.Validators, func(v Validator) bool { return (v.Func == nil) == (len(v.Command) == 0) }):
		return nil, errors.New("a validator is either a command or a function")
	}
	if err := cmp.Or(s.compileCall(p.Models, registry), s.compileText(p)); err != nil {
		return nil, err
	}
	// Only the first model is in the key, so that adding a fallback costs nothing.
	asks := []any{s.endpoints[s.call.Models[0].ID], s.call.Request, def.Schema, def.Tools}
	var err1, err2 error
	s.asks, err1 = digestOf(asks)
	if len(s.Rules)+len(s.Validators) > 0 {
		// A project that is moved keeps its verdicts.
		validators := slices.Clone(s.Validators)
		for i := range validators {
			validators[i].Dir = ""
		}
		s.judges, err2 = digestOf([]any{s.Rules, validators})
	}
	return s, cmp.Or(err1, err2)
}

func (s *step) compileCall(fallback []string, registry *route.Registry) (err error) {
	s.call = route.Call{Timeout: cmp.Or(s.Timeout, DefaultTimeout), Request: llm.Request{
		MaxTokens: s.MaxTokens, Temperature: s.Temperature, Effort: s.Effort, Extras: s.Extras, NoStream: true,
	}}
	if len(s.Models) == 0 {
		s.Models = fallback
	}
	if len(s.Models) == 0 {
		return errors.New("it names no models")
	}
	entries, err := registry.Resolve(slices.Concat(s.Models, s.Escalate))
	if err != nil {
		return err
	}
	s.call.Models, s.escalate, s.endpoints = entries[:len(s.Models)], entries[len(s.Models):], map[string]string{}
	for _, e := range entries {
		digest, err := digestOf([]any{e.Kind, e.Dialect, e.BaseURL, e.Model, e.Via, e.DefaultEffort, e.Effort, e.MaxOutput, e.Extras})
		if err != nil {
			return err
		}
		s.endpoints[e.ID] = hex.EncodeToString([]byte(digest[:6]))
	}
	if s.Schema == nil {
		return nil
	}
	if s.call.Schema, err = schema.Compile(s.Schema); err != nil {
		return fmt.Errorf("schema: %w", err)
	}
	if properties := propertiesOf(s.Schema); len(properties) > 0 {
		s.columns, s.spread, s.placeOf = properties, true, map[string]int{}
		for i, name := range properties {
			s.placeOf[name] = i
		}
	}
	return nil
}

// propertiesOf returns the names of a schema's top-level properties, in its order.
func propertiesOf(raw json.RawMessage) (names []string) {
	for keyword, value := range canon.Members(raw) {
		if keyword == "properties" {
			for name := range canon.Members(value) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s *step) compileText(p *program) (err error) {
	find := func(name string) (slot, error) {
		found, err := p.find(name)
		if found.step != nil && !slices.Contains(s.needs, found.step) {
			s.needs = append(s.needs, found.step)
		}
		return found, err
	}
	if s.system, err = parse(s.System, find); err != nil {
		return err
	}
	if s.prompt, err = parse(s.Prompt, find); err != nil {
		return err
	}
	slots := slices.Concat(s.system.slots, s.prompt.slots)
	for _, used := range slots {
		if used.step == nil && !slices.Contains(p.prompted, used.column) {
			p.prompted = append(p.prompted, used.column)
		}
	}
	if len(slots) == 0 {
		return fmt.Errorf("its prompt uses no column, so every row would get the same answer: add one, such as ${%s}", p.columns[p.inputs-1])
	}
	for _, def := range s.Rules {
		r, err := compileRule(def, s, find)
		if err != nil {
			return fmt.Errorf("rule %s: %w", def.Test, err)
		}
		s.rules = append(s.rules, r)
	}
	return nil
}

// cellsOf returns the step's part of a row's cells.
func (s *step) cellsOf(row []table.Cell) []table.Cell { return row[s.first : s.first+len(s.columns)] }

// cells spreads an answer over the step's columns.
func (s *step) cells(answer string) []table.Cell {
	switch {
	case s.Schema == nil:
		return []table.Cell{table.Text(answer)}
	case !s.spread:
		return []table.Cell{table.FromJSON([]byte(answer))}
	}
	cells := make([]table.Cell, len(s.columns))
	for i := range cells {
		cells[i].Kind = table.Absent
	}
	for name, value := range canon.Members([]byte(answer)) {
		if i, ok := s.placeOf[name]; ok {
			cells[i] = table.FromJSON(value)
		}
	}
	return cells
}

// modelsAfter returns the models to ask once so many answers have been rejected.
func (s *step) modelsAfter(attempts int) []route.Entry {
	if attempts > 0 && len(s.escalate) > 0 {
		return s.escalate
	}
	return s.call.Models
}

// trusts reports whether one of the step's models is the endpoint with this digest.
func (s *step) trusts(endpoint string) bool {
	for _, own := range s.endpoints {
		if own == endpoint {
			return true
		}
	}
	return false
}

// digest returns 16 bytes that stand for the parts.
func digest(parts ...string) string {
	buffer := make([]byte, 0, 1024)
	for _, part := range parts {
		buffer = appendText(buffer, part)
	}
	sum := sha256.Sum256(buffer)
	return string(sum[:16])
}

func digestOf(v any) (string, error) {
	text, err := json.Marshal(v)
	return digest(string(text)), err
}

// appendText appends text after its length, so that where it ends is plain.
func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}
