package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/coding"
	"github.com/llm-kit-go/llm-kit/domain/durable"
)

// codingSystem is the system prompt of a job with our tools that has none of its own.
const codingSystem = "You are working in a software project, and no one is there to ask. " +
	"Do the task with the tools, and then say in a few lines what you did."

// loop has one leg work with the workspace tools. It returns the last try of the
// turn, with the Wall of the whole.
func (r *round) loop(ctx context.Context, leg int, prompt string) (*durable.Attempt, error) {
	l, steps := r.legs[leg], cmp.Or(r.MaxSteps, DefaultMaxSteps)
	tools, err := coding.New(coding.Config{Files: r.Files(r.site.Worktree.Dir), Sandbox: r.site, Dir: r.site.subdir, Deny: l.deny})
	if err != nil {
		return nil, err
	}
	request := l.call.Request
	request.User = r.user()
	worker, err := agent.New(agent.Config{
		Router: r.Router, Models: l.call.Models, Consent: l.call.Consent, Retry: l.call.Retry, Request: request,
		System: cmp.Or(r.prompt.System, codingSystem), Plugins: []agent.Plugin{tools}, MaxDepth: steps, CallTimeout: r.timeout,
	})
	if err != nil {
		return nil, err
	}

	began := time.Now()
	limited, stop := context.WithTimeout(ctx, r.timeout)
	defer stop()
	result, err := worker.SessionIn(r.unit, r.answerKey(leg)).Send(limited, agent.Input{Text: prompt, Schema: l.call.Schema})
	switch {
	case result.Stop == agent.Cancelled && ctx.Err() == nil:
		return nil, r.rejects(Failed, fmt.Sprintf("it did not finish within %s", r.timeout), "")
	case result.Stop == agent.DepthLimit:
		return nil, r.rejects(Failed, fmt.Sprintf("it did not finish within %d rounds of tool calls (max_steps)", steps), "")
	case result.Stop == agent.TooLarge:
		return nil, &ending{State: Failed, Reason: err.Error(), Again: true}
	case !result.Stop.Settled():
		return nil, err
	}
	tries, readErr := r.tries(ctx, r.answerKey(leg))
	if len(tries) == 0 {
		return nil, errors.Join(fmt.Errorf("the calls of job %s are not in the journal", r.ID), readErr)
	}
	last := &tries[len(tries)-1]
	last.Wall = time.Since(began)
	return last, nil
}
