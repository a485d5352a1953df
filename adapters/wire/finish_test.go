package wire_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

func TestACoinedFinishReasonIsJudgedByItsWording(t *testing.T) {
	for _, d := range []wiretest.Dialect{wiretest.Chat(), wiretest.Messages()} {
		endingIn := func(word string) string { return d.Text("Half an ans") + d.Finish(word, "null") + d.End }
		for word, want := range map[string]llm.Finish{
			"eos_token": llm.FinishStop, "COMPLETE": llm.FinishStop,
			"repetition": llm.FinishLength, "context_length_exceeded": llm.FinishLength, "token_limit": llm.FinishLength,
			"content_filtered": llm.FinishRefusal, "guardrail_intervened": llm.FinishRefusal, "ERROR_TOXIC": llm.FinishRefusal,
		} {
			equal(t, d.Kind+" "+word, answer(t, d.Kind, endingIn(word)).Finish, want)
		}
		for _, word := range []string{"timeout", "engine_error", "USER_CANCEL"} {
			failure(t, d.Kind, endingIn(word), llm.Server, word)
		}
	}
}

func TestAnUnknownFinishReasonIsNoAnswer(t *testing.T) {
	for _, d := range []wiretest.Dialect{wiretest.Chat(), wiretest.Messages(), wiretest.Gemini()} {
		for _, word := range []string{"preempted", "unknown", "NO_IMAGE"} {
			failure(t, d.Kind, d.Text("Half an ans")+d.Finish(word, d.Usage(5, 0, 3))+d.End, llm.Malformed, word)
		}
	}
	m := wiretest.Messages()
	equal(t, "a summary in place of an answer", answer(t, m.Kind, m.Text("So far")+m.Finish("compaction", "null")+m.End).Finish, llm.FinishLength)
}
