// Package pipeline tests pipelines on the built command, and as a library on the real store.
package pipeline

import (
	"encoding/csv"
	"fmt"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit") }

type (
	request = modelserver.Request
	reply   = modelserver.Reply
)

// Every model costs a dollar for a million tokens, and every answer takes this many.
const (
	tokensIn, tokensOut = 90, 10
	callCost            = (tokensIn + tokensOut) * money.Dollar / 1e6
)

const triageStep = `
  - id: triage
    prompt: "Ticket: ${text}"
    max_tokens: 50
    schema: {type: object, required: [label], properties: {label: {enum: [billing, bug, other]}}}
`

// triage is the pipeline that most tests run.
const triage = "input: in.csv\nkey: id\noutput: out.csv\nmodels: [small]\nsteps:" + triageStep

// labelOf is the label that the scripted model gives a ticket.
func labelOf(text string) string { return []string{"billing", "bug", "other"}[len(text)%3] }

// ticketIn returns the ticket that a request is about, without any feedback.
func ticketIn(r request) string {
	text, _, _ := strings.Cut(strings.TrimPrefix(r.Prompt, "Ticket: "), "\n\nYour last answer")
	return text
}

func classify(r request) reply { return reply{Text: `{"label":"` + labelOf(ticketIn(r)) + `"}`} }

// rig is a project with a pipeline file, and a server for the models small and large.
type rig struct {
	*clitest.Project
	t      *testing.T
	server *modelserver.Batches
	url    string

	mu      sync.Mutex
	script  modelserver.Script
	bill    money.USD
	counted int
}

func newRig(t *testing.T, file string, script modelserver.Script) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{Project: clitest.New(t, "TEST_KEY=dummy"), t: t, script: script}
	r.server = &modelserver.Batches{Handler: &modelserver.Handler{Script: r.answer}}
	server := httptest.NewServer(r.server)
	t.Cleanup(func() { _ = server.Config.Close() })
	r.url = server.URL
	r.Registry(clitest.Priced("small", r.url, "1", "1"), clitest.Priced("large", r.url, "1", "1"))
	r.Write("p.yaml", file)
	return r
}

// answer bills a request as soon as it arrives, whether or not the client stays for the reply.
func (r *rig) answer(req request) reply {
	r.mu.Lock()
	script := r.script
	r.mu.Unlock()
	out := script(req)
	if out.Status == 0 {
		out.Usage = &modelserver.Usage{Input: tokensIn, Output: tokensOut}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.bill += callCost; strings.HasPrefix(req.Path, modelserver.InBatch) {
			r.bill -= callCost / 2
		}
	}
	return out
}

func (r *rig) rescript(script modelserver.Script) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = script
}

func (r *rig) billed() money.USD {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bill
}

// calls fails the test unless so many requests have come since it was last asked, and returns them.
func (r *rig) calls(want int) []request {
	r.t.Helper()
	fresh := r.server.Requests()[r.counted:]
	if r.counted += len(fresh); len(fresh) != want {
		r.t.Fatalf("%d calls were made, want %d", len(fresh), want)
	}
	return fresh
}

// do runs a pipeline verb on the project's file.
func (r *rig) do(verb string, flags ...string) clitest.Result {
	r.t.Helper()
	return r.Run(slices.Concat([]string{"pipeline", verb, "p.yaml"}, flags)...)
}

// report is what the verbs print.
type report struct {
	Rows     struct{ Total, OK, Failed, Pending, Fresh, Stale, Missing, Edited int }
	Failures []struct {
		Reason     string
		Rows, Line int
	}
	Forecast struct {
		Calls    int
		Cost     money.USD `json:"cost_usd"`
		Measured bool
		Seconds  float64
		OverCap  bool `json:"over_cap"`
	}
	Run *struct {
		ID, Status string
		Spent      money.USD `json:"spent_usd"`
		Held       money.USD `json:"held_usd"`
	}
	Batches int `json:"open_batches"`
	Sample  struct {
		Rows   []map[string]string
		Labels map[string]map[string]int
	}
}

func reportOf(result clitest.Result) (r report) {
	result.JSON(&r)
	return r
}

// edit replaces text that must be in a file of the project.
func (r *rig) edit(name, old, with string) {
	r.t.Helper()
	text := r.Read(name)
	if !strings.Contains(text, old) {
		r.t.Fatalf("%s has no %q:\n%.2000s", name, old, text)
	}
	r.Write(name, strings.Replace(text, old, with, 1))
}

// column returns one column of a CSV file, as the standard library reads it.
func (r *rig) column(file, name string) (cells []string) {
	r.t.Helper()
	records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(r.Read(file), "\ufeff"))).ReadAll()
	if err != nil || !slices.Contains(records[0], name) {
		r.t.Fatalf("%s has no column %s (%v):\n%.2000s", file, name, err, r.Read(file))
	}
	for _, record := range records[1:] {
		cells = append(cells, record[slices.Index(records[0], name)])
	}
	return cells
}

func ticket(n int) string { return fmt.Sprint("ticket ", n, strings.Repeat("!", n%3)) }

// tickets returns an input of n rows, and the output that triage makes of it.
func tickets(n int) (input, output string) {
	var in, out strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&in, "%03d,%s\n", i, ticket(i))
		fmt.Fprintf(&out, "%03d,%s,%s,ok,\n", i, ticket(i), labelOf(ticket(i)))
	}
	return "id,text\n" + in.String(), "id,text,label,_status,_error\n" + out.String()
}

// withTickets writes an input of n rows, and returns the output that triage makes of it.
func (r *rig) withTickets(n int) string {
	input, output := tickets(n)
	r.Write("in.csv", input)
	return output
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\ngot  %.3000v\nwant %.3000v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
