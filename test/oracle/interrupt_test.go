package oracle

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/schema"
)

func (g *gen) request(answers any) object {
	r := object{{"schema", quote(interrupt.JobRequestV1)}, {"kind", `"go-ahead"`}, {"request_schema", answers}, {"payload", g.object(2)}}
	return g.maybe(r, "expires_in_s", pick(g, "null", "1", "60", "2147483647"))
}

func TestRequests(t *testing.T) {
	compare(t, "request", 6000, func(g *gen) []string {
		var r any = g.request(g.rootSchema())
		for range g.IntN(3) {
			r = g.mutate(r, quote(interrupt.RequestV1), `"Go"`, quote(strings.Repeat("k", 64)), quote(strings.Repeat("k", 65)),
				"2147483648", "60.0", "NaN", "1e999", `{"a":1,"a":1}`, `{"pattern":"a"}`)
		}
		text := g.text(r)
		switch g.IntN(100) {
		case 0:
			text += strings.Repeat(" ", interrupt.MaxRequestBytes-len(text)+g.IntN(2))
		case 1, 2, 3, 4, 5:
			text = g.garble(text)
		}
		return []string{text}
	}, func(args []string) string {
		r, err := interrupt.ParseRequest([]byte(args[0]), interrupt.JobRequestV1)
		if err != nil {
			return "fault"
		}
		return fmt.Sprintf(`ok [%q,%q,%s,%s,%d]`, r.Schema, r.Kind, r.RequestSchema, r.Payload, r.ExpiresInSeconds)
	}, "ok", "fault")
}

func TestResolutions(t *testing.T) {
	const created = 1900000000.25 // Quarters of a second are exact in a float.
	compare(t, "resolve", 4000, func(g *gen) []string {
		args := []string{g.text(g.request(pick[any](g, "{}", g.schema(2, false)))), strconv.FormatFloat(created, 'f', -1, 64)}
		inputs := []any{"1", "1.0", "null", g.instance(2), g.value(2)}
		reasons := []any{"null", `"no"`, quote(strings.Repeat("😀", 2000)), quote(strings.Repeat("😀", 2001))}
		if g.oneIn(30) {
			inputs = []any{quote(strings.Repeat("x", interrupt.MaxInputBytes-2+g.IntN(2)))}
		}
		now := created
		for range 4 {
			now += pick(g, 0, 0.25, 0.75, 59)
			d := pick(g, list{`"answer"`, now, pick(g, inputs...), "null"}, list{`"reject"`, now, "null", pick(g, reasons...)})
			if g.oneIn(8) {
				d = list{pick(g, `"answer"`, `"reject"`, `"approve"`), now, pick(g, inputs...), pick(g, reasons...)}
			}
			args = append(args, g.text(d))
		}
		return args
	}, func(args []string) string {
		r, err := interrupt.ParseRequest([]byte(args[0]), interrupt.JobRequestV1)
		if err != nil {
			return err.Error()
		}
		i := &interrupt.Interrupt{ID: "7", Request: r, CreatedAt: time.UnixMilli(created * 1000)}
		var steps []string
		for _, text := range args[2:] {
			steps = append(steps, decide(i, text))
		}
		if doc, err := i.Document("job-kit"); err == nil {
			steps = append(steps, canonical(i.Resolution.Reason), string(doc))
		}
		return strings.Join(steps, " ")
	}, "recorded", "replayed", "conflict", "expired", "bad-decision", "bad-input")
}

// decide applies [action, time, input, reason] as a store would.
func decide(i *interrupt.Interrupt, text string) string {
	var d interrupt.Decision
	var seconds float64
	if err := json.Unmarshal([]byte(text), &[]any{&d.Action, &seconds, &d.Input, &d.Reason}); err != nil {
		return err.Error()
	}
	now := time.UnixMilli(int64(seconds*4) * 250)
	i.Expire(now)
	switch changed, err := i.Resolve(d, now, schema.CheckSubset); {
	case errors.Is(err, interrupt.ErrDecision):
		return "bad-decision"
	case errors.Is(err, interrupt.ErrExpired):
		return "expired"
	case errors.Is(err, interrupt.ErrConflict):
		return "conflict"
	case errors.Is(err, interrupt.ErrInput):
		return "bad-input" + pairs(err)
	case err != nil:
		return err.Error()
	case changed:
		return "recorded"
	}
	return "replayed"
}
