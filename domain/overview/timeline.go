package overview

import (
	"context"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Timeline is what one unit has done.
type Timeline struct {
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
	run, err := v.stored(ctx, id)
	if err != nil {
		return Timeline{}, err
	}
	past, err := durable.ReadPast(ctx, v.Store, id, unit)
	if err != nil {
		return Timeline{}, err
	}
	evidence := &job.Evidence{}
	if run.Kind == job.Kind {
		if evidence, err = job.ReadEvidence(ctx, v.Store, id, unit); err != nil {
			return Timeline{}, err
		}
	}
	attempts := past.AllAttempts()
	for before > 0 && len(attempts) > 0 && attempts[len(attempts)-1].No >= before {
		attempts = attempts[:len(attempts)-1]
	}
	t := Timeline{Calls: []Call{}, Earlier: max(len(attempts)-limit, 0), Questions: []Question{}}
	for _, a := range attempts[t.Earlier:] {
		if a.Open && !run.Owned {
			a.Open, a.Lost, a.Cost.Held = false, true, a.Reserved
		}
		call, err := v.call(&past, &a)
		if err != nil {
			return t, err
		}
		call.Checks = evidence.Checks[a.No]
		t.Calls = append(t.Calls, call)
	}
	asked, err := durable.Interrupts(ctx, v.Store, id)
	if err != nil {
		return t, err
	}
	for _, i := range asked {
		if i.Unit == unit {
			t.Questions = append(t.Questions, v.Question(i))
		}
	}
	return t, nil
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
