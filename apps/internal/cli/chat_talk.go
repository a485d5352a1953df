package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// conversation is one run of chat.
type conversation struct {
	*app
	options *chatOptions
	session *agent.Session
	stored  bool
	input   *lineReader
	// cancelTurn is set while a turn runs.
	cancelTurn atomic.Pointer[context.CancelFunc]
}

// watchSignals lets Ctrl-C cancel a running turn. At any other time, and for any
// other signal, the context ends.
func (c *conversation) watchSignals(parent context.Context) (context.Context, func()) {
	return stoppableUnless(parent, func() bool {
		cancel := c.cancelTurn.Swap(nil)
		if cancel != nil {
			(*cancel)()
		}
		return cancel != nil
	})
}

// script takes each line of stdin as a prompt, up to the first that gets no whole answer.
func (c *conversation) script(ctx context.Context) error {
	for answered := false; ; {
		line, err := c.input.read(ctx, "")
		switch {
		case errors.Is(err, io.EOF) && answered:
			c.notef("Continue with: %s", c.command())
			return nil
		case errors.Is(err, io.EOF):
			return exit(exitUsage, errors.New("there is no prompt: give it as an argument or on stdin"))
		case err != nil:
			return err
		case strings.TrimSpace(line) != "":
			if err := c.turn(ctx, line); err != nil {
				return err
			}
			answered = true
		}
	}
}

// interact talks to a person, for whom a failed turn is no reason to leave.
func (c *conversation) interact(ctx context.Context, tools []string) error {
	if err := c.greet(ctx, tools); err != nil {
		return err
	}
	defer func() {
		if said, _ := c.session.Transcript(context.WithoutCancel(ctx)); len(said) > 0 {
			c.notef("Continue with: %s", c.command())
		}
	}()
	for {
		line, err := c.input.read(ctx, "> ")
		switch word := strings.TrimSpace(line); {
		case errors.Is(err, errLineDropped):
			c.aside("Ctrl-D leaves.")
			continue
		case errors.Is(err, io.EOF), word == "/exit", word == "/quit":
			return nil
		case err != nil:
			return err
		case word == "":
		case word == "/resume":
			err = c.resume(ctx)
		case word[0] == '/' && !strings.ContainsAny(word[1:], " /\n"):
			c.notef("/resume goes on with an unfinished turn, and /exit leaves.")
		default:
			err = c.turn(ctx, line)
		}
		if ctx.Err() != nil {
			return exit(exitInterrupted, nil)
		}
		if err != nil {
			c.notef("%v", err)
			c.noteRemedies(ctx)
		}
	}
}

// resume leaves a finished turn alone, whose answer and cost would look like new ones.
func (c *conversation) resume(ctx context.Context) error {
	if unfinished, err := c.session.Unfinished(ctx); !unfinished {
		return cmp.Or(err, agent.ErrNoTurn)
	}
	return c.turn(ctx, "")
}

func (c *conversation) greet(ctx context.Context, tools []string) error {
	said, err := c.session.Transcript(ctx)
	if err != nil {
		return err
	}
	facts := []string{"session " + c.session.ID(), "no tools"}
	if len(tools) > 0 {
		facts[1] = "tools: " + strings.Join(tools, ", ")
	}
	if len(said) > 0 {
		facts[0] += fmt.Sprintf(", %d messages so far", len(said))
	}
	c.aside(strings.Join(facts, " · "))
	c.aside("Ctrl-C cancels a turn, and Ctrl-D leaves.")
	unfinished, err := c.session.Unfinished(ctx)
	if unfinished {
		c.notef("The last turn is unfinished: /resume goes on with it.")
	}
	return err
}

// turn answers a prompt or, with "", resumes. It asks about approvals if it can.
func (c *conversation) turn(ctx context.Context, prompt string) error {
	for {
		res, err := c.stream(ctx, prompt)
		if !errors.Is(err, agent.ErrWaiting) {
			return c.verdict(res, err)
		}
		waiting, listErr := c.session.Approvals(ctx)
		if listErr != nil {
			return listErr
		}
		if res == nil { // An earlier turn was still waiting, so this one never began.
			c.notef("The last turn waits for approval, so this prompt was not sent.")
		}
		if !c.input.interactive() {
			return c.leaveWaiting(waiting)
		}
		for _, call := range waiting {
			if err := c.askApproval(ctx, call); err != nil {
				return err
			}
		}
		prompt = ""
	}
}

// stream shows a turn as it runs, until it ends or waits. The result is nil if none began.
func (c *conversation) stream(parent context.Context, prompt string) (res *agent.Result, err error) {
	ctx, cancel := context.WithCancel(parent)
	c.cancelTurn.Store(&cancel)
	defer c.cancelTurn.Store(nil)
	defer cancel()
	events := c.session.StreamResume(ctx)
	if prompt != "" {
		events = c.session.Stream(ctx, prompt)
	}
	view := turnView{app: c.app}
	for e, err := range events {
		if err == nil {
			err = view.show(e)
		}
		if err != nil {
			return view.result, err
		}
	}
	return view.result, nil
}

// verdict gives the end of a turn its exit code, and its way on.
func (c *conversation) verdict(res *agent.Result, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		return exit(exitInterrupted, c.withWayOn(errors.New("cancelled")))
	case errors.Is(err, agent.ErrNoTurn):
		return exit(exitUsage, err)
	case res == nil || res.Stop == agent.Aborted:
		return exit(exitRunner, c.withWayOn(err))
	case res.Stop == agent.OutOfFunds && c.stored:
		return exit(exitWaiting, fmt.Errorf("%w\nGo on with: %s --resume --budget USD", err, c.commandWithoutBudget()))
	case res.Stop == agent.OutOfFunds:
		return exit(exitWaiting, err)
	}
	return exit(exitFailed, err)
}

// withWayOn adds to an error how a script takes up the turn that it cut short, if there is one.
func (c *conversation) withWayOn(err error) error {
	if !c.stored || c.input.interactive() || errors.Is(err, agent.ErrBusy) {
		return err
	}
	if unfinished, _ := c.session.Unfinished(context.Background()); !unfinished {
		return err
	}
	return fmt.Errorf("%w\nTo go on: %s --resume", err, c.command())
}

func (c *conversation) askApproval(ctx context.Context, call agent.Approval) error {
	c.showApproval(call)
	answer, err := c.input.ask(ctx, "Run it? [y/N, or a reason why not] ")
	switch {
	case errors.Is(err, io.EOF) && c.options.prompt == "" && !c.options.resumes():
		return errors.New("the call still waits: /resume asks again")
	case errors.Is(err, io.EOF):
		return exit(exitWaiting, fmt.Errorf("the call still waits; go on with: %s --resume", c.command()))
	case err != nil:
		return err
	}
	switch answer = strings.TrimSpace(answer); strings.ToLower(answer) {
	case "y", "yes":
		return c.session.Approve(ctx, call.ID)
	case "n", "no":
		answer = ""
	}
	return c.session.Reject(ctx, call.ID, answer)
}

func (c *conversation) leaveWaiting(waiting []agent.Approval) error {
	for _, call := range waiting {
		c.showApproval(call)
		c.notef("  %s --approve %s", c.command(), call.ID)
	}
	return exit(exitWaiting, errors.New("waiting for approval: run the command above, or give --reject in place of --approve"))
}

func (c *conversation) decideByFlags(ctx context.Context) (err error) {
	for _, id := range c.options.approve {
		err = errors.Join(err, c.session.Approve(ctx, id))
	}
	for _, id := range c.options.reject {
		err = errors.Join(err, c.session.Reject(ctx, id, ""))
	}
	return err
}

// command returns the command line that comes back to this session, under the same limits.
func (c *conversation) command() string {
	switch limit := c.options.limit; {
	case limit == nil:
		return c.commandWithoutBudget()
	case *limit == money.Unlimited:
		return c.commandWithoutBudget() + " --budget none"
	default:
		return c.commandWithoutBudget() + " --budget " + limit.Decimal()
	}
}

func (c *conversation) commandWithoutBudget() string {
	words := append([]string{"llm-kit", "chat"}, consentWords(c.options.consent)...)
	for _, flag := range [][2]string{
		{"config", c.options.config}, {"model", strings.Join(c.options.models, ",")}, {"store", c.settings.Store}, {"session", c.session.ID()},
	} {
		if flag[1] != "" {
			words = append(words, "--"+flag[0], shellWord(flag[1]))
		}
	}
	return strings.Join(words, " ")
}
