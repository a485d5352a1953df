package job

import "github.com/llm-kit-go/llm-kit/domain/worksite"

// How a check went.
const (
	Observed           = worksite.Observed     // It ran to its end.
	TimedOut           = worksite.TimedOut     // The attempt's time ran out.
	NotRun             = worksite.NotRun       // Its command could not start.
	Refused            = "refused"             // The attempt changed a protected file, or nothing.
	InterruptRequested = "interrupt_requested" // It asked a person a question.
	RequestRefused     = "request_refused"     // Its question was invalid, or it failed as well.
)

// Acceptance is the record of one check, or of a setup.
type Acceptance = worksite.Check

// theCheck is what messages call a job's contract.
const theCheck = "the check"

// word is the verdict as events have it.
func (j *judgement) word() string {
	switch {
	case j.Accepted:
		return Accepted
	case j.Outcome == Observed:
		return Rejected
	}
	return j.Outcome
}

// reason says why the check did not accept, to the model and to the user.
func (j *judgement) reason() string { return j.Failure(theCheck) }
