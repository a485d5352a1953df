package oracle

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/contracts/modeldecl"
)

func TestCanonicalJSON(t *testing.T) {
	compare(t, "canon", 20000, func(g *gen) []string {
		text := g.text(g.value(3))
		if g.oneIn(3) {
			text = g.garble(text)
		}
		return []string{text}
	}, func(args []string) string {
		data, err := canon.Format([]byte(args[0]))
		if err != nil {
			return "fault"
		}
		return "ok " + string(data)
	}, "ok", "fault")
}

func (g *gen) timestamp() string {
	if g.oneIn(12) {
		return quote(pick(g, "0000", "0001", "2023", "2024", "2100") + pick(g, "-02-29", "-04-31", "-12-31", "-1-031", "-13-01") +
			pick(g, "T", "T", "T", "t", " ") + pick(g, "23:59:59", "23:59:60", "24:00:00", "00:00:00", "1:00:00") +
			pick(g, "", "", ".", ".1", ".12", ",123", ".1234", ".1234567") + pick(g, "Z", "Z", "Z", "z", "", "+00:00", `Z\n`))
	}
	return quote("2031-03-09T17:45:01" + pick(g, "", ".000", ".12345", ".999999") + "Z")
}

func (g *gen) payload(name string) object {
	count := func() string { return pick(g, "null", "0", "-0", "17", "99999999999999999999") }
	switch name {
	case event.Usage:
		return object{{"input_tokens", count()}, {"output_tokens", count()}, {"cache_hit_tokens", "null"}, {"total_tokens", count()}}
	case event.Result:
		return append(g.object(2), member{"status", `"completed"`})
	case event.Terminal:
		return append(g.object(2), member{"state", `"accepted"`})
	case event.Interrupt:
		phase := pick(g, "requested", "requested", "requested", "resolved", "rejected", "expired")
		o := object{{"interrupt_id", pick(g, `"1"`, `"2"`)}, {"kind", `"go-ahead"`}, {"phase", quote(phase)}}
		return g.maybe(g.maybe(o, "expires_at", `"2031-03-10T00:00:00Z"`), "continuation_no", "0")
	case event.Contract:
		kind, verdict := pick(g, "schema", "schema", "opaque-file"), pick(g, "satisfied", "violated", "missing")
		o := object{{"artifact", pick(g, `"a.json"`, `"b.json"`)}, {"kind", quote(kind)}, {"verdict", quote(verdict)}}
		if (kind == "schema") != g.oneIn(15) {
			o = append(o, member{"schema_digest", quote(strings.Repeat("0f", 32))})
		}
		if (verdict == "violated") != g.oneIn(15) {
			o = append(o, member{"error_count", pick(g, "1", "1", "0", "99999999999999999999")})
		}
		return o
	}
	if g.oneIn(20) { // Within two bytes of the limit, once each é is escaped.
		return object{{"p", quote(strings.Repeat("é", 2729) + strings.Repeat("x", g.IntN(5)))}}
	}
	return g.object(2)
}

// event returns an event that is usually valid.
func (g *gen) event(seq int, at string) object {
	plugin := pick(g, "jobs", "jobs", "jobs", "rows-2")
	name := pick(g, event.DispatchSelected, event.CallStarted, event.Usage, event.Result, event.Terminal,
		event.Interrupt, event.Interrupt, event.Contract, plugin+":note")
	revision := pick(g, event.V1, event.V2, event.V3)
	if name == event.Interrupt || name == event.Contract {
		revision = pick(g, event.V3, event.V3, event.V3, event.V3, event.V3, revision)
	}
	identity := object{{"run_id", `"r"`}, {"unit_id", pick(g, `"u"`, `"u"`, `"v"`)}, {"attempt_id", pick(g, `"1"`, `"1"`, `"2"`)}}
	switch {
	case g.oneIn(40):
		identity = identity[:1+g.IntN(3)]
	case name == event.Terminal:
		identity = identity[:1+g.IntN(2)]
	case name == event.Contract:
		identity = identity[:2]
	}
	source := g.maybe(g.maybe(object{{"plugin", quote(plugin)}}, "adapter", `"http"`), "model", quote("m"+g.characters()))
	e := object{{"schema", quote(revision)}, {"seq", seq}, {"identity", identity}, {"event", quote(name)},
		{"at", at}, {"source", source}, {"payload", g.payload(name)}}
	g.Shuffle(len(e), func(i, j int) { e[i], e[j] = e[j], e[i] })
	return e
}

// nearMisses are values at the edge of some rule for events.
func nearMisses() []string {
	return []string{`"Jobs"`, `"2x"`, `"jobs:"`, `"jobs:a:b"`, `"other:note"`, `"result"`, `"terminal"`, `"contract"`, `"a\u0085"`,
		`"plugins-kit.execution-event/v4"`, quote(event.V1), quote(strings.Repeat("😀", 200)), quote(strings.Repeat(`\ud800`, 200)),
		quote(strings.Repeat("a", 201)), quote(strings.Repeat("0F", 32)), quote(strings.Repeat("0", 63))}
}

func TestEvents(t *testing.T) {
	compare(t, "one_event", 20000, func(g *gen) []string {
		var e any = g.event(g.IntN(100), g.timestamp())
		for range g.IntN(4) {
			e = g.mutate(e, nearMisses()...)
		}
		return []string{g.text(e)}
	}, func(args []string) string {
		e, err := event.Parse([]byte(args[0]))
		if fault, ok := errors.AsType[*event.Error](err); ok {
			return "fault " + canonical(fault.Pointer)
		}
		line, err := e.Marshal()
		if err != nil {
			return err.Error()
		}
		return "ok " + string(line)
	}, "ok", `fault "/schema`, `fault "/seq`, `fault "/identity`, `fault "/source`, `fault "/event`, `fault "/at`, `fault "/payload`)
}

func TestEventFiles(t *testing.T) {
	compare(t, "event_file", 4000, func(g *gen) []string {
		var file strings.Builder
		seq := 2
		for range g.IntN(8) {
			seq = max(0, seq+pick(g, 1, 1, 1, 1, 1, 5, 5, 0, -1))
			file.WriteString(g.text(g.event(seq, `"2031-03-09T17:45:01Z"`)) + pick(g, "\n", "\r\n"))
			if g.oneIn(60) {
				file.WriteString(pick(g, "\n", "[]\n", "no\n"))
			}
		}
		return []string{strings.TrimSuffix(file.String(), pick(g, "", "\n"))}
	}, func(args []string) string {
		events, err := event.ReadAll(strings.NewReader(args[0]))
		if fault, ok := errors.AsType[*event.Error](err); ok {
			return fmt.Sprintf("fault %s line %d", canonical(fault.Pointer), fault.Line)
		}
		var file strings.Builder
		w := event.NewWriter(&file)
		for _, e := range events {
			if err := w.Write(e); err != nil {
				return err.Error()
			}
		}
		return "ok " + file.String()
	}, "ok", "fault", `fault "/1/`, `fault "/3/`)
}

func TestUsage(t *testing.T) {
	compare(t, "usage", 500, func(g *gen) []string {
		return []string{pick(g, "0", "3"), pick(g, "0", "5"), pick(g, "0", "7"), pick(g, "0", "11")}
	}, func(args []string) string {
		var n [4]int64
		for i := range n {
			n[i], _ = strconv.ParseInt(args[i], 10, 64)
		}
		if payload := (event.Tokens{Input: n[0], Output: n[1], CacheHit: n[2], Total: n[3]}).Payload(); payload != nil {
			return "ok " + canonical(payload)
		}
		return "none"
	}, "ok", "none")
}

func TestDeclarations(t *testing.T) {
	compare(t, "models", 5000, func(g *gen) []string {
		entry := func() any {
			pad := func() string {
				return pick(g, "", "", "", " ", `\n`, `\u001c`, `\u0085`, "\u00a0", "\u3000", "\u200b", "\ufeff")
			}
			id := quote(pad() + pick(g, "opus", "Opus", "a,b", "c", "d", "e f", "") + pad())
			if g.oneIn(4) {
				return g.maybe(object{{"id", id}}, "effort", pick(g, "null", `"low"`, `"medium"`, `"high"`, `"xhigh"`, `"max"`, `"none"`))
			}
			return id
		}
		v := pick(g, entry(), any(list{entry(), entry(), entry()}[:g.IntN(4)]))
		if g.oneIn(4) {
			v = g.mutate(v, `"Low"`, `" low"`)
		}
		return []string{pick(g, "plain", "entries"), g.text(v)}
	}, func(args []string) string {
		v, err := canon.Decode([]byte(args[1]))
		if err == nil && args[0] == "plain" {
			v, err = modeldecl.Parse(v)
		} else if err == nil {
			v, err = modeldecl.ParseEntries(v)
		}
		if fault, ok := errors.AsType[*modeldecl.Error](err); ok {
			return fmt.Sprint("fault ", fault.Index)
		}
		if entries, ok := v.([]modeldecl.Entry); ok {
			var pairs [][]string
			for _, e := range entries {
				pairs = append(pairs, []string{e.ID, e.Effort})
			}
			v = pairs
		}
		return "ok " + canonical(v)
	}, "ok", "fault -1", "fault 0", "fault 1")
}
