package completion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// The codes of a [Failure], beside the kinds of [Halt].
const (
	CodeExecution    = "execution"
	CodeTimeout      = "timeout"
	CodeViolation    = "output-contract-violation"
	CodeFilesMissing = "expected-files-missing"
	CodeScanFailed   = "workspace-scan-failed"
)

// Failure is why a call that was made gave no answer.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// FinishReason is the provider's own word for why its reply ended, if it replied.
	FinishReason string `json:"finish_reason,omitempty"`
}

// Halt is a failure that any other call to the model would meet too.
type Halt struct {
	Kind llm.ErrorKind `json:"kind"`
	// RetryAfter is the seconds that the provider asked for, or nil.
	RetryAfter *float64 `json:"retry_after_s"`
}

// outcome is how a plan turned out.
type outcome struct {
	*route.Result
	failure *Failure
	halt    *Halt
}

// check refuses a plan that cannot be carried out as it stands. It starts a
// process only to learn who pays for a coding CLI, if consent hangs on that.
func (c Caller) check(ctx context.Context, p *plan) error {
	if p.entry.Disabled {
		return Refuse(KindConfiguration, "%s: %s", p.entry.ID, route.DisabledReason)
	}
	if p.contract != nil {
		if err := p.contract.check(p.entry, p.given); err != nil {
			return err
		}
	}
	skipped, err := c.Router.Check(ctx, p.call)
	if len(skipped) == 0 {
		return err
	}
	switch skip := skipped[0]; skip.Disposition {
	case route.Mismatch:
		return refusalFor(skip.Err, skip.String())
	case route.SwitchedOff:
		return Refuse(KindConsent, "%s; 'llm-kit consent show' says how to allow them", skip)
	case route.Unroutable:
		// A CLI whose login cannot be probed has not shown that it is unmetered.
		if p.entry.Class().Class == "" && !p.call.Consent.Allows(route.Metered) {
			return Refuse(KindConsent, "%s; consent excludes metered models, and no subscription was found", skip)
		}
	}
	return nil // A missing key or program is reported as a call that failed.
}

// refusalFor gives an adapter's refusal the kind of what it names.
func refusalFor(err error, message string) error {
	kind := KindConfiguration
	if r, ok := errors.AsType[*harness.Refusal](err); ok {
		switch r.Param {
		case harness.ParamEffort:
			kind = KindEffort
		case harness.ParamSchema:
			kind = KindContract
		case harness.ParamImages, harness.ParamDir:
			kind = KindPath
		case harness.ParamTextOnly:
			kind = KindMode
		}
	}
	return &Refusal{kind, message}
}

// run makes the call. Its error is a refusal that came only once the adapter had
// looked at the files, and still before it started anything.
func (c Caller) run(ctx context.Context, p *plan) (outcome, error) {
	res, err := c.Router.Do(ctx, p.call)
	o := outcome{Result: res}
	if _, refused := errors.AsType[*harness.Refusal](err); refused {
		return o, refusalFor(err, res.Err.Message)
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		o.failure = &Failure{Code: CodeExecution, Message: "the call was interrupted"}
	case res.Err != nil:
		o.fail(res.Err, p.call.Schema != nil)
	case len(res.Skipped) > 0 && res.Skipped[0].Halt != nil:
		skip := res.Skipped[0]
		o.fail(&llm.Error{Kind: skip.Halt.Kind, Message: skip.String(), RetryAfter: time.Until(skip.Halt.Until).Round(time.Second)}, false)
	default:
		o.failure = &Failure{Code: CodeExecution, Message: err.Error()}
	}
	return o, nil
}

func (o *outcome) fail(e *llm.Error, hasSchema bool) {
	o.failure = &Failure{Code: CodeExecution, Message: e.Message}
	if e.Status != 0 {
		o.failure.Message = fmt.Sprintf("HTTP %d: %s", e.Status, e.Message)
	}
	usedUpSilently := e.Kind == llm.CutOff && strings.TrimSpace(o.text()) == ""
	switch {
	case route.IsHalt(e.Kind) && e.Kind != llm.Unreachable:
		o.failure.Code, o.halt = string(e.Kind), &Halt{Kind: e.Kind}
		if e.RetryAfter > 0 {
			o.halt.RetryAfter = new(e.RetryAfter.Seconds())
		}
	case e.Kind == llm.Timeout:
		o.failure.Code = CodeTimeout
	case hasSchema && route.IsVerdict(e.Kind) && !usedUpSilently:
		o.failure.Code = CodeViolation
	}
}

// reply returns as much of the reply as arrived, and never nil.
func (o outcome) reply() *llm.Response {
	if o.Response == nil || o.Response.Message == nil {
		return &llm.Response{Message: &llm.Message{}}
	}
	return o.Response
}

func (o outcome) text() string { return o.reply().Message.Text() }

// Usage counts a call's tokens and time. Nil means that the count is unknown.
type Usage struct {
	// Input includes CacheHit, and Output includes Reasoning.
	Input     *int64 `json:"input_tokens"`
	Output    *int64 `json:"output_tokens"`
	CacheHit  *int64 `json:"cache_hit_tokens"`
	Reasoning *int64 `json:"reasoning_tokens"`
	Total     *int64 `json:"total_tokens"`
	WallMS    int64  `json:"wall_ms"`
}

func (o outcome) usage(unknown *llm.Usage) (usage Usage) {
	if u := cmp.Or(o.reply().Usage, unknown); u != nil {
		usage = Usage{Input: new(u.Prompt()), Output: &u.Output, CacheHit: &u.CacheRead, Reasoning: &u.Reasoning, Total: new(u.Total())}
	}
	for i := range o.Tries {
		usage.WallMS += (o.Tries[i].Wall + o.Tries[i].Wait).Milliseconds()
	}
	return usage
}

// Cost is who pays for a call, and how much. Null means unknown, and never free.
type Cost struct {
	Class  Nullable `json:"class"`
	Reason string   `json:"reason"`
	// USD is what the account is billed. Estimate is what anyone else makes of it.
	USD            *money.USD `json:"usd"`
	Source         Nullable   `json:"source"`
	Estimate       *money.USD `json:"estimated_usd"`
	EstimateSource Nullable   `json:"estimated_source"`
}

func (o outcome) cost(e route.Entry) Cost {
	class := cmp.Or(o.Classified, e.Class())
	cost := Cost{Class: Nullable(class.Class), Reason: class.Reason}
	named := cmp.Or(o.reply().Usage, &llm.Usage{}).Cost
	switch {
	case o.Response == nil:
	case o.CostSource == route.CostReported:
		cost.USD, cost.Source = new(o.Total().Spent), "provider"
	case class.Class == route.Local || e.Billing.Unmetered:
		cost.USD, cost.Source = new(money.USD), "registry-unmetered"
	case named != nil && e.Kind == route.KindClaude:
		cost.Estimate, cost.EstimateSource = named, Nullable(e.Adapter()+".total_cost_usd")
	case named != nil:
		cost.Estimate, cost.EstimateSource = named, Nullable(e.Adapter()+".usage.cost")
	case o.CostSource == route.CostPriced || o.CostSource == route.CostListed:
		cost.Estimate, cost.EstimateSource = new(o.Total().Spent), Nullable(o.CostSource)
	}
	return cost
}
