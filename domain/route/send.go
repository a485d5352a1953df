package route

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// send makes one try, and judges and prices the reply. It reports whether any
// of the reply was shown.
func (r *Router) send(ctx context.Context, call *Call, t *target, try Try) (out Outcome, shown bool) {
	out.Try = try
	limited := ctx
	if call.Timeout > 0 {
		var stop func()
		limited, stop = context.WithTimeout(ctx, call.Timeout)
		defer stop()
	}
	var model llm.Model = fitted{t, r, call, &out}
	if r.cfg.Wrap != nil {
		model = r.cfg.Wrap(model)
	}
	var err error = &llm.Error{Kind: llm.Truncated, Message: "the reply ended without a response"}
	display := r.display(call)
	for ev, streamErr := range model.Stream(limited, call.Request) {
		if streamErr != nil || ev.Response != nil {
			out.Response, err = ev.Response, streamErr
			break
		}
		display.next(ev)
	}
	if err == nil || display.shown { // Otherwise the call can still be made again.
		display.finish()
	}
	out.Wall = time.Since(try.Started)

	if err != nil {
		out.Err, out.Response = r.failure(err)
		if out.Expired = limited.Err() != nil && ctx.Err() == nil; out.Expired {
			out.Err.Kind, out.Err.Message = llm.Timeout, fmt.Sprintf("no whole answer within %s", call.Timeout)
		}
	}
	r.conclude(call, t, &out)
	return out, display.shown
}

// conclude cleans, judges and prices a reply.
func (r *Router) conclude(call *Call, t *target, out *Outcome) {
	out.Response = r.withoutKeys(out.Response)
	if out.Err == nil {
		out.Structured, out.Err = judge(out.Response, call)
	}
	if out.Err != nil {
		out.Err.Message = r.cfg.Redactor.String(out.Err.Message)
	}
	out.Cost, out.CostSource = t.cost(out)
}

// fitted is a target as a model. Whatever it is asked, it sends what was planned.
type fitted struct {
	*target
	router *Router
	call   *Call
	out    *Outcome
}

func (f fitted) Stream(ctx context.Context, _ llm.Request) iter.Seq2[llm.Event, error] {
	if !f.IsHarness() {
		return f.backend.Model.Stream(ctx, f.pinned(f.request, f.call.Budget.Capped()))
	}
	return func(yield func(llm.Event, error) bool) {
		result, err := f.run(ctx)
		if paidByUse(result, err) && f.upstream == nil && f.class.Class != Metered {
			// Its cost now counts, which under a cap is an overrun and stops the run.
			f.out.Classified = Classified{Class: Metered, Reason: "the run used an API key"}
			f.tariff = tariff{}
		}
		if err != nil {
			yield(llm.Event{}, err)
			return
		}
		f.out.Applied = result.Applied
		if result.Structured != nil {
			result.Response.Message = llm.AssistantText(string(result.Structured))
		}
		yield(llm.Event{Response: result.Response}, nil)
	}
}

func (f fitted) run(ctx context.Context) (*harness.Result, error) {
	if f.door != nil {
		return f.router.visit(ctx, f.call, f.target, f.out)
	}
	return f.backend.Runner.Run(ctx, f.task)
}

// paidByUse reports whether a coding CLI said so, however its run ended.
func paidByUse(result *harness.Result, err error) bool {
	if e, ok := errors.AsType[*llm.Error](err); ok {
		return e.Metered
	}
	return err == nil && result.Metered
}

// failure splits a backend's error into our own copy and any part of a reply.
func (r *Router) failure(err error) (*llm.Error, *llm.Response) {
	e, ok := errors.AsType[*llm.Error](err)
	if !ok {
		// Nothing says that a repeat is safe, or that nothing was billed.
		return &llm.Error{Kind: llm.Malformed, Message: err.Error(), Err: err}, nil
	}
	own := *e
	own.Response = nil
	return &own, e.Response
}

// IsVerdict reports whether a failure is the model's own bad answer. Asking
// again unchanged would not help, so the router leaves it to the caller.
func IsVerdict(kind llm.ErrorKind) bool {
	return kind == llm.CutOff || kind == llm.Refused || kind == llm.Empty || kind == llm.Invalid
}

// judge decides whether a whole reply is an answer, and returns its JSON if
// there is a schema.
func judge(resp *llm.Response, call *Call) ([]byte, *llm.Error) {
	text, want := resp.Message.Text(), call.Schema
	switch {
	case resp.Finish == llm.FinishLength && strings.TrimSpace(text) == "":
		return nil, &llm.Error{Kind: llm.CutOff, Message: "the output cap was used up before the answer began"}
	case resp.Finish == llm.FinishLength:
		return nil, &llm.Error{Kind: llm.CutOff, Message: "the answer was cut off at the output cap"}
	case resp.Finish == llm.FinishRefusal:
		return nil, &llm.Error{Kind: llm.Refused, Message: "the model or a content filter declined to answer"}
	case resp.Finish == llm.FinishToolCalls && len(call.Request.Tools) == 0:
		return nil, &llm.Error{Kind: llm.Invalid, Message: "the model called a tool, and none was offered"}
	case resp.Finish == llm.FinishToolCalls:
		return nil, nil
	case strings.TrimSpace(text) == "":
		return nil, &llm.Error{Kind: llm.Empty, Message: "the answer is empty"}
	case want == nil:
		return nil, nil
	}
	repair := want.Repair(text)
	if repair.Status != schema.Valid && repair.Status != schema.Repaired {
		return nil, &llm.Error{Kind: llm.Invalid, Message: "the answer is not JSON that fits the schema: " + repair.Reason}
	}
	if err := want.Check([]byte(repair.Text)); err != nil {
		return nil, &llm.Error{Kind: llm.Invalid, Message: "the answer does not fit the schema: " + err.Error(), Err: err}
	}
	var compact bytes.Buffer // As the journal gives it back.
	if err := json.Compact(&compact, []byte(repair.Text)); err != nil {
		return nil, &llm.Error{Kind: llm.Invalid, Message: "the answer is not JSON: " + err.Error()}
	}
	return compact.Bytes(), nil
}
