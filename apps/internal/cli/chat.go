package cli

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

type chatOptions struct {
	config, session string
	models          []string
	limit           *money.USD
	consent         route.ConsentChoice
	// resume, approve and reject go on with a turn, in place of a prompt.
	resume          bool
	approve, reject []string
	prompt          string
}

func (o *chatOptions) resumes() bool { return o.resume || len(o.approve)+len(o.reject) > 0 }

func (a *app) chat() *cobra.Command {
	var o chatOptions
	cmd := &cobra.Command{
		Use:   "chat [PROMPT...]",
		Short: "Talk to an agent that has tools",
		Long: `Talk to the agent that llm_config.yaml describes.

Answers go to stdout; tool calls, tokens and cost go to stderr. Ctrl-C cancels a
turn, and Ctrl-D leaves. Without a terminal, each line of stdin is one prompt.

With a PROMPT it answers once, and exits with 0 only for a whole answer. A - among
the words stands for stdin.

It asks before an llm_config.yaml that it merely found reaches an MCP server, or a
metered model that is not in your registry. To agree beforehand, name the file
with --config.`,
		Example: `  llm-kit chat -m ollama/llama3.2
  llm-kit chat --session trip "What time is it in Tokyo?"`,
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			switch {
			case o.resumes() && (o.session == "" || len(words) > 0):
				return errors.New("--resume, --approve and --reject take --session, and no prompt")
			case len(words) > 0:
				if o.prompt, err = a.readPrompt(words); err != nil {
					return err
				}
			}
			a.watchModels()
			return orExit(exitRunner, a.runChat(cmd.Context(), &o))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.config, "config", "", "the agent's `FILE` (default $LLM_CONFIG_PATH, else llm_config.yaml)")
	modelFlag(cmd, &o.models, "the model's `ID`, or several in fallback order, in place of the file's")
	flags.Func("session", "continue the stored session `NAME`, or start it", func(id string) error {
		o.session = id
		return durable.CheckID(id)
	})
	flags.BoolVar(&o.resume, "resume", false, "go on with the session's unfinished turn")
	flags.StringSliceVar(&o.approve, "approve", nil, "approve the waiting call `ID`, and go on")
	flags.StringSliceVar(&o.reject, "reject", nil, "reject the waiting call `ID`, and go on")
	budgetFlag(cmd, &o.limit, "cap the session's spend at `USD`, or none (a new session's default is 5)")
	consentFlags(cmd, &o.consent)
	a.recordFlag(cmd)
	a.storeFlag(cmd)
	return cmd
}

func (a *app) runChat(ctx context.Context, o *chatOptions) error {
	cfg, err := a.settings.Env.LoadConfig(o.config)
	if err != nil {
		return err
	}
	if err := a.confirmChat(ctx, cfg, o); err != nil {
		return err
	}
	if !cfg.Found && o.config == "" { // A variable named it, and the next shell may lack that.
		o.config = cfg.Path
	}
	if len(o.models) > 0 {
		cfg.Models = o.models
	}
	var opts kit.Options
	if opts.Consent, err = a.settings.Env.Consent(o.consent); err != nil {
		return err
	}
	if cfg.LogEvents {
		opts.OnEvent = agent.LogEvents(slog.New(slog.NewTextHandler(a.stderr, nil)))
	}
	talk := func(backends kit.Backends, router *route.Router, servers toolserver.Connector) (err error) {
		if cfg.Budget, err = a.chatCap(ctx, cfg, o, opts.Store); err != nil {
			return err
		}
		opts.Backends, opts.Router, opts.MCP = &backends, router, servers
		return a.talk(ctx, o, cfg, opts)
	}
	// A single answer that nobody can come back to leaves nothing behind.
	if o.prompt != "" && o.session == "" && len(cfg.Approve) == 0 {
		return wire.Run(ctx, a.settings, talk)
	}
	a.settings.CreateStore = !o.resumes()
	return wire.Run(ctx, a.settings, func(backends kit.Backends, router *route.Router, servers toolserver.Connector, sessions store.Store) error {
		opts.Store = sessions
		return talk(backends, router, servers)
	})
}

// confirmChat asks about all that a config which was only found would do.
func (a *app) confirmChat(ctx context.Context, cfg kit.Config, o *chatOptions) error {
	connected := slices.DeleteFunc(slices.Clone(cfg.MCPServers), func(s toolserver.Server) bool { return len(s.AllowedTools) == 0 })
	asks := serverAsks(connected...)
	// A consent flag is the user's own word on metered models, and the call path holds to it.
	if cfg.Found && len(o.models) == 0 && !o.consent.OptedIn() {
		models, err := modelAsks(a.settings.Env, cfg.Models)
		if err != nil {
			return err
		}
		asks = append(asks, models...)
	}
	return a.confirmFound(ctx, cfg, asks)
}

// chatCap returns the [kit.Config.Budget] of the session.
func (a *app) chatCap(ctx context.Context, cfg kit.Config, o *chatOptions, sessions store.Reader) (money.USD, error) {
	limit, fresh, err := cfg.CapFor(ctx, sessions, o.session, o.limit)
	if fresh && cfg.Found && limit > budget.DefaultCap {
		a.notef("The cap is %s, as a file that was only found cannot raise it: name the file with --config, or give --budget.", budget.DefaultCap)
		limit = budget.DefaultCap
	}
	return limit, err
}

// talk builds the agent and holds the conversation.
func (a *app) talk(ctx context.Context, o *chatOptions, cfg kit.Config, opts kit.Options) (err error) {
	building, release := stoppable(ctx)
	assistant, err := kit.Build(building, cfg, opts)
	interrupted := building.Err() != nil
	release()
	switch {
	case err != nil && interrupted:
		return exit(exitInterrupted, errors.New("interrupted"))
	case errors.Is(err, route.ErrUnknownModel) && len(o.models) > 0:
		return exit(exitUsage, err)
	case err != nil:
		return err
	}
	defer func() { err = errors.Join(err, assistant.Close()) }()

	c := &conversation{app: a, options: o, session: assistant.Session(o.session), stored: opts.Store != nil}
	ctx, release = c.watchSignals(ctx)
	defer release()
	c.input = newLineReader(a.stdin, a.stderr)
	switch {
	case o.resumes():
		if err := c.decideByFlags(ctx); err != nil {
			return exit(exitUsage, err)
		}
		return c.turn(ctx, "")
	case o.prompt != "":
		return c.turn(ctx, o.prompt)
	case c.input.interactive():
		return c.interact(ctx, assistant.Tools())
	}
	return c.script(ctx)
}
