package route

import (
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// maxQuoted is how much of a rejected answer is shown back to the model.
const maxQuoted = 8000

// Feedback returns what follows a prompt that is asked again, because its answer
// was rejected. It replaces any earlier feedback, so that prompts do not grow with attempts.
func Feedback(reason, answer string) string {
	return Rejection(reason, answer) + "Give a new answer that mends this."
}

// Rejection is [Feedback] without its last sentence, which says what to do.
func Rejection(reason, answer string) string {
	var b strings.Builder
	if answer != "" {
		b.WriteString("\n\nYour last answer was:\n" + canon.Clip(answer, maxQuoted, "\n[...]"))
	}
	b.WriteString("\n\nYour last answer was rejected, because " + reason + "\n")
	return b.String()
}

// Objection words a verdict as the reason to reject an answer.
func Objection(verdict *llm.Error) string {
	if verdict.Kind == llm.CutOff {
		return verdict.Message + ", so the answer must be shorter, or max_tokens higher"
	}
	return verdict.Message
}
