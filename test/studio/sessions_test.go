package studio

import (
	"fmt"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestATurnInTheBackground(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	r := newRig(t, func(req modelserver.Request) modelserver.Reply {
		select {
		case <-release:
		case <-req.Context.Done():
		}
		if len(req.Results) == 0 {
			return priced(modelserver.CallTool("get_current_time", object{}))
		}
		return priced(modelserver.Reply{Text: "It is late."})
	})
	r.Write("agent.yaml", "model: m\nmax_tokens: 1000\nplugins: [time]\ntools: {approve: [get_current_time]}")
	c := r.token("ci", everything)
	turn := func(session, rest string) answer {
		return c.post("/sessions/"+session+"/turns", `{"config": "agent.yaml", "background": true`+rest+`}`)
	}
	turn("talk", "").is(404, "no turn")
	turn("talk", `, "text": "What time is it?"`).is(202, `"stop":"running"`) // It returns, although the model has not.
	turn("talk", `, "text": "Hello?"`).is(409, "another turn")
	c.get("/sessions/talk").is(200, `"stop":"running"`)
	close(release)
	c.await("/sessions/talk", `"stop":"waiting"`).is(200, `"questions":["`)
	c.post(c.question(), `{"action": "answer"}`).is(200)
	turn("talk", "").is(202)
	c.await("/sessions/talk", `"turn":{"stop":"answered","text":"It is late.","spent_usd":0.014`)
	c.get("/runs/talk").is(200, `"cap_usd":5,`)

	// A stop that leaves nothing in the journal is seen too.
	turn("poor", `, "text": "What time is it?", "budget": "0.0001"`).is(202)
	c.await("/sessions/poor", `"stop":"out_of_funds"`).is(200, `"error":"`)
	turn("poor", `, "budget": "1"`).is(202)
	c.await("/sessions/poor", `"stop":"waiting"`)
}

func TestALongTimelineIsPaged(t *testing.T) {
	t.Parallel()
	const rounds = 90
	r := newRig(t, func(req modelserver.Request) modelserver.Reply {
		if req.Number <= rounds {
			return modelserver.CallTool("get_current_time", object{})
		}
		return modelserver.Reply{Text: "Enough."}
	})
	r.Write("agent.yaml", fmt.Sprintf("model: m\nplugins: [time]\nmax_tool_call_depth: %d", rounds))
	c := r.token("ci", everything)
	c.post("/sessions/long/turns", `{"config": "agent.yaml", "text": "Watch the clock."}`).is(200, "Enough.")
	c.get("/runs/long/evidence?unit=chat").is(200, "Enough.")
	for next := rounds + 1; next > 0; {
		var page struct {
			Earlier int
			Calls   []struct {
				Number int
				Prompt string
				Tools  []struct{ Result string }
			}
		}
		c.get(fmt.Sprint("/runs/long/timeline?unit=chat&limit=7&before=", next+1)).is(200).into(&page)
		if len(page.Calls) != 7 || page.Earlier != next-7 {
			t.Fatalf("up to call %d: %+v", next, page)
		}
		for i, call := range page.Calls {
			if call.Number != page.Earlier+1+i || (call.Prompt == "Watch the clock.") != (call.Number == 1) || call.Number <= rounds && call.Tools[0].Result == "" {
				t.Errorf("up to call %d: %+v", next, call)
			}
		}
		next = page.Earlier
	}
}
