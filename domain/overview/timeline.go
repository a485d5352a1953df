package overview

import (
	"context"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Timeline is what one unit has done.
type Timeline struct {
	Unit      Unit       `json:"unit"`
	Calls     []Call     `json:"calls" doc:"Oldest first"`
	Earlier   int        `json:"earlier" doc:"How many calls came before these. Pass the first one's number as before to get them"`
	Questions []Question `json:"questions" doc:"All that it asked, decided or not"`
}

// Call is one request to a model, and what followed from the reply.
type Call struct {
	No        int       `json:"number"`
	Model     string    `json:"model"`
	Status    string    `json:"status" enum:"running,completed,error,timeout,cancelled,lost"`
	StartedAt time.Time `json:"started_at"`
	WallMS    int64     `json:"wall_ms"`
	Input     int64     `json:"input_tokens"`
	Output    int64     `json:"output_tokens"`
	Spent     money.USD `json:"spent_usd"`
	Held      money.USD `json:"held_usd"`

	Prompt string           `json:"prompt,omitempty" doc:"In a session, the prompt whose turn this call begins"`
	Text   string           `json:"text,omitempty"`
	Error  string           `json:"error,omitempty"`
	Tools  []ToolUse        `json:"tools,omitempty"`
	Checks []job.Acceptance `json:"checks,omitempty"`
}

// ToolUse is a tool that a reply called.
type ToolUse struct {
	Name      string  `json:"name"`
	Arguments string  `json:"arguments"`
	Result    *string `json:"result,omitempty" doc:"Absent until the tool has run"`
	Failed    bool    `json:"failed,omitempty"`
}

// Timeline returns a unit's last calls before the one with this number, or with
// zero its latest. A unit that has done nothing has none.
func (v *Viewer) Timeline(ctx context.Context, id, unit string, before, limit int) (Timeline, error) {
	run, state, err := v.unit(ctx, id, unit)
	if err != nil {
		return Timeline{}, err
	}
	past, attempts, err := v.attempts(ctx, id, unit, before, limit)
	if err != nil {
		return Timeline{}, err
	}
	evidence := &job.Evidence{}
	if run.Kind == job.Kind {
		if evidence, err = job.ReadEvidence(ctx, v.Store, id, unit); err != nil {
			return Timeline{}, err
		}
	}
	t := Timeline{Unit: state, Calls: []Call{}, Questions: []Question{}}
	if len(attempts) > 0 {
		t.Earlier = attempts[0].No - 1
	}
	for _, a := range attempts {
		if a.Open && !run.Owned {
			a.Open, a.Lost, a.Cost.Held = false, true, a.Reserved
		}
		call, err := v.call(&past, &a)
		if err == nil && run.Kind == agent.RunKind {
			call.Prompt, err = agent.PromptOf(&past, &a)
		}
		if err != nil {
			return t, err
		}
		call.Prompt, call.Checks = v.text(call.Prompt), evidence.Checks[a.No]
		t.Calls = append(t.Calls, call)
	}
	asked, err := durable.InterruptsWhere(ctx, v.Store, id, func(i store.Interrupt) bool { return i.Unit == unit })
	if err != nil {
		return t, err
	}
	for _, i := range asked {
		t.Questions = append(t.Questions, v.Question(i))
	}
	return t, nil
}

// attempts returns up to limit attempts before the one with this number, or with zero
// the latest, and the journal from just before them. It reads no further back.
func (v *Viewer) attempts(ctx context.Context, id, unit string, before, limit int) (durable.Past, []durable.Attempt, error) {
	const recordsPerCall = 4 // Its intent and result, and those of a tool.
	for n := recordsPerCall * (limit + 1); ; n *= 4 {
		records, err := v.Store.LastRecords(ctx, id, unit, n)
		if err != nil {
			return durable.Past{}, nil, err
		}
		past, err := durable.PastOf(records)
		attempts := slices.DeleteFunc(past.AllAttempts(), func(a durable.Attempt) bool { return before > 0 && a.No >= before })
		if err != nil || len(attempts) > limit || len(records) < n {
			return past, attempts[max(len(attempts)-limit, 0):], err
		}
	}
}

func (v *Viewer) call(past *durable.Past, a *durable.Attempt) (Call, error) {
	call := Call{
		No: a.No, Model: a.Entry, Status: a.Status(), StartedAt: a.Started, WallMS: a.Wall.Milliseconds(),
		Spent: a.Cost.Spent, Held: a.Cost.Held,
	}
	if a.Err != nil {
		call.Error = v.text(a.Err.Message)
	}
	if a.Response == nil {
		return call, nil
	}
	if usage := a.Response.Usage; usage != nil {
		call.Input, call.Output = usage.Prompt(), usage.Output
	}
	call.Text = v.text(a.Response.Message.Text())
	for i, tool := range a.Response.Message.Calls() {
		use := ToolUse{Name: tool.Name, Arguments: v.text(string(tool.Arguments))}
		result, err := agent.ResultOf(past, a, i)
		if err != nil {
			return call, err
		}
		if result != nil {
			use.Result, use.Failed = new(v.text(result.Content)), result.IsError
		}
		call.Tools = append(call.Tools, use)
	}
	return call, nil
}
