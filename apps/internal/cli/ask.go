package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// maxPrompt is several times the largest context window.
const maxPrompt = 64 << 20

type askOptions struct {
	call       route.Call
	models     []string
	schemaFile string
	limit      *money.USD
	consent    route.ConsentChoice
}

func (a *app) ask() *cobra.Command {
	var o askOptions
	cmd := &cobra.Command{
		Use:   "ask [PROMPT...]",
		Short: "Ask a model one question",
		Long: `Ask a model one question, and print its answer as it comes.

With no PROMPT, the prompt is read from stdin. A - among the words stands for stdin.
Tokens and cost go to stderr. The exit code is 0 only for a whole answer.`,
		Example: `  llm-kit ask -m ollama/llama3.2 "Why is the sky blue?"
  git diff | llm-kit ask -m sonnet,openai/gpt-5-mini "Review this change:" -`,
		RunE: func(cmd *cobra.Command, words []string) error {
			prompt, err := a.readPrompt(words)
			if err != nil {
				return err
			}
			o.call.Request.Messages = []*llm.Message{llm.UserText(prompt)}
			ctx, release := stoppable(cmd.Context())
			defer release()
			a.watchModels()
			return orExit(exitUsage, wire.Run(ctx, a.settings, func(backends kit.Backends, router *route.Router) error {
				if err := o.complete(ctx, backends); err != nil {
					return err
				}
				return a.answer(ctx, router, o.call)
			}))
		},
	}
	req := &o.call.Request
	modelFlag(cmd, &o.models, "the model's `ID`, or several in fallback order")
	cmd.Flags().StringVarP(&req.System, "system", "s", "", "the system prompt's `TEXT`")
	cmd.Flags().StringVar(&req.Effort, "effort", "", "how hard to reason: a `LEVEL` such as low or high")
	cmd.Flags().StringVar(&o.schemaFile, "schema", "", "answer with JSON that satisfies the JSON Schema in `FILE`")
	cmd.Flags().BoolVar(&req.NoStream, "no-stream", false, "ask for the answer in one piece")
	countFlag(cmd, "max-tokens", &req.MaxTokens, math.MaxInt32, "cap the output at `N` tokens")
	temperatureFlag(cmd, &req.Temperature)
	durationFlag(cmd, "timeout", &o.call.Timeout, "give up on a model after `SECONDS`")
	budgetFlag(cmd, &o.limit, "refuse a call that could cost over `USD`")
	consentFlags(cmd, &o.consent)
	a.recordFlag(cmd)
	return cmd
}

func (a *app) readPrompt(words []string) (string, error) {
	at := slices.Index(words, "-")
	if len(words) == 0 && !isTerminal(a.stdin) {
		words, at = []string{"-"}, 0
	}
	prompt := strings.Join(words, " ")
	if at >= 0 {
		piped, err := readText(a.stdin, "stdin")
		if err != nil {
			return "", err
		}
		parts := []string{strings.Join(words[:at], " "), piped, strings.Join(words[at+1:], " ")}
		prompt = strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n\n")
	} else if info, err := a.stdin.Stat(); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		// Reading it unasked would hang on a pipe that no one closes.
		a.notef("stdin is not part of the prompt; add - to the arguments to include it")
	}
	if strings.TrimSpace(prompt) == "" {
		return "", errors.New("there is no prompt: give it as an argument or on stdin")
	}
	return prompt, nil
}

// readText reads a prompt or a request.
func readText(r io.Reader, name string) (string, error) {
	text, err := textfile.Read(r, name, maxPrompt)
	return string(text), err
}

// complete fills in what the flags only name.
func (o *askOptions) complete(ctx context.Context, backends kit.Backends) (err error) {
	if o.call.Models, err = backends.Choose(ctx, o.models); err != nil {
		return err
	}
	if o.schemaFile != "" {
		if o.call.Schema, err = kit.LoadSchema(o.schemaFile); err != nil {
			return err
		}
	}
	if o.limit != nil {
		o.call.Budget = budget.NewAccount(*o.limit, budget.Cost{})
	}
	o.call.Consent, err = backends.Keys.Env.Consent(o.consent)
	return err
}

// answer makes the call, printing the answer to stdout and its cost to stderr.
func (a *app) answer(parent context.Context, router *route.Router, call route.Call) error {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	last, onTerminal := "", isTerminal(a.stdout)
	show := func(text string) {
		if onTerminal {
			text = inert(text)
		}
		if _, err := io.WriteString(a.stdout, text); err != nil {
			stop(err)
		}
		last = text
	}
	// JSON is held back until it is checked, so that a pipe never gets an invalid value.
	if call.Schema == nil {
		call.Show = func(ev llm.Event) bool {
			if ev.Text != "" {
				show(ev.Text)
			}
			return ev.Text != ""
		}
	}
	res, err := router.Do(ctx, call)
	switch {
	case res.Structured != nil:
		show(string(res.Structured))
	case last == "" && res.Response != nil && call.Schema == nil && (err == nil || route.IsVerdict(res.Err.Kind)):
		show(res.Response.Message.Text())
	}
	if last != "" && !strings.HasSuffix(last, "\n") {
		show("\n")
	}
	a.noteCall(res)

	switch {
	case parent.Err() != nil:
		return exit(exitInterrupted, errors.New("interrupted"))
	case ctx.Err() != nil:
		return exit(exitFailed, context.Cause(ctx))
	case errors.Is(err, budget.ErrExhausted):
		return exit(exitWaiting, fmt.Errorf("%w: raise --budget, or lower --max-tokens", err))
	case errors.Is(err, budget.ErrOverrun):
		return exit(exitWaiting, err)
	case call.Budget.Overrun() != nil:
		return exit(exitWaiting, errors.Join(err, call.Budget.Overrun()))
	case len(res.Tries) == 0 && !route.NeedsFunds(err):
		return err
	case err != nil && turnedAway(res):
		return exit(exitFailed, fmt.Errorf("%s: %w", res.Entry, err))
	}
	return orExit(exitFailed, err)
}

// turnedAway reports whether a call failed with no tokens and no cost to tell of.
func turnedAway(res *route.Result) bool {
	return res.Err != nil && res.Err.Unbilled && res.Total().Total() == 0
}

// noteCall says what served a call, what it cost, and what was passed over.
func (a *app) noteCall(res *route.Result) {
	if len(res.Tries) == 0 {
		return
	}
	for _, skip := range res.Skipped {
		a.notef("skipped %s", skip)
	}
	for i, try := range res.Tries[:len(res.Tries)-1] {
		// A failure that only recurs is told once.
		if next := res.Tries[i+1]; next.Entry != try.Entry || fmt.Sprint(next.Err) != fmt.Sprint(try.Err) {
			a.notef("%s failed: %v", try.Entry, try.Err)
		}
	}
	if turnedAway(res) {
		return
	}
	facts := []string{res.Entry}
	if len(res.Dropped) > 0 {
		a.notef("%s does not take %s", res.Entry, strings.Join(res.Dropped, " or "))
	}
	tokens := "tokens not reported"
	if r := res.Response; r != nil {
		if r.Model != "" && !strings.HasSuffix(res.Entry, r.Model) {
			facts[0] += " (" + r.Model + ")"
		}
		if r.Usage != nil {
			tokens = describeTokens(*r.Usage)
		}
	}
	a.notef("%s", strings.Join(append(facts, tokens, describeCost(res), res.Wall.Round(time.Millisecond).String()), " · "))
}
