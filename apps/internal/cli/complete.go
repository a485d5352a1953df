package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/adapters/disktree"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// The exit codes that the two protocols add.
const (
	exitHalted  = 3 // The model cannot be used for now.
	exitRefused = 4 // The request was refused, and no model was called.
)

func (a *app) complete() *cobra.Command {
	var o completeOptions
	cmd := &cobra.Command{
		Use: "complete", Short: "Make one call, and print its result as JSON", Args: cobra.NoArgs,
		Long: `Make one call, and print its result as one line of JSON.

A request file of protocol 2 names a model of the project's .llm-kit/models.yaml.
One of protocol 1 names a registry entry, as the flags do. With flags and no
prompt among them, the prompt is read from stdin.

Exit codes: 0 completed, 1 failed, 2 misconfigured, 3 halted, 4 refused.`,
		Example: `  llm-kit completion complete --request-file request.json
  llm-kit completion complete --models sonnet,ollama/llama3.2 --prompt Hello --format text`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			protocol, serve, err := a.readCall(cmd, &o)
			if err != nil {
				return a.refused(protocol, err)
			}
			// Until now a signal had to end the process, which may have been reading stdin.
			ctx, release := stoppable(cmd.Context())
			defer release()
			if err = serve(ctx); ctx.Err() != nil && err != nil {
				return exit(exitInterrupted, errors.New("interrupted"))
			}
			return a.refused(protocol, err)
		},
	}
	o.addFlags(cmd)
	a.recordFlag(cmd)
	return cmd
}

// readCall reads the request from its file or from the flags, and returns what serves it.
func (a *app) readCall(cmd *cobra.Command, o *completeOptions) (protocol int, serve func(context.Context) error, err error) {
	if !cmd.Flags().Changed("request-file") {
		req, err := o.request(cmd, a)
		return 1, func(ctx context.Context) error { return a.serveDirect(ctx, o, req) }, err
	}
	if given := o.callFlagsGiven(cmd); given != "" {
		return 1, nil, completion.Refuse(completion.KindProtocol, "--request-file cannot go with %s: put that in the request", given)
	}
	text, err := a.readInput(o.requestFile)
	if err != nil {
		return 1, nil, err
	}
	if protocol, err = completion.Protocol([]byte(text)); err != nil {
		return 1, nil, err
	}
	if protocol == 1 {
		req, err := completion.ParseDirect([]byte(text))
		return 1, func(ctx context.Context) error { return a.serveDirect(ctx, o, req) }, err
	}
	req, err := completion.ParseRequest([]byte(text))
	switch {
	case o.plain:
		err = completion.Refuse(completion.KindProtocol, "protocol 2 answers only in JSON: leave --format out")
	case o.consent.OptedIn() && req.Consent.OptedIn():
		err = completion.Refuse(completion.KindProtocol, "the request and the flags both choose a consent: keep one")
	}
	req.Consent = req.Consent.Or(o.consent)
	return 2, func(ctx context.Context) error { return a.serveProject(ctx, o, req) }, err
}

func (a *app) serveProject(ctx context.Context, o *completeOptions, req *completion.Request) error {
	root, err := disktree.Open(cmp.Or(req.Root, o.root, "."))
	if flagged, _ := disktree.Open(o.root); o.root != "" && flagged != root {
		return completion.Refuse(completion.KindPath, "--project-root and the request's project_root are different directories")
	}
	if err != nil {
		return completion.Refuse(completion.KindProjectFile, "project_root: %v", err)
	}
	a.enterProject(root.Path())
	return wire.Run(ctx, a.settings, func(registry *route.Registry, caller completion.Caller) error {
		res, err := caller.Complete(ctx, kit.ProjectRoot{Tree: root, Registry: registry}, req)
		if err != nil {
			return err
		}
		return ended(a.printJSON(res), res.Error != nil, res.Halt != nil)
	}, kit.NewCaller)
}

func (a *app) serveDirect(ctx context.Context, o *completeOptions, req *completion.Direct) error {
	env := a.settings.Env
	if req.Home, req.Consent = env.Dir, o.consent; req.Task.Dir != "" {
		req.Task.Dir = env.Abs(env.Dir, req.Task.Dir)
	}
	root, err := disktree.Open(cmp.Or(o.root, "."))
	if err != nil {
		return fmt.Errorf("--project-root: %w", err)
	}
	a.enterProject(root.Path())
	return wire.Run(ctx, a.settings, func(backends kit.Backends, caller completion.Caller) error {
		if len(req.Endpoints) == 0 && backends.Registry.Default == "" {
			return fmt.Errorf(`no endpoint is named: pass --models ID, give the request an "endpoint", or set default: in %s`, env.Path(kit.RegistryFile))
		}
		entries, err := backends.Choose(ctx, req.Endpoints)
		if err != nil {
			return err
		}
		res, err := caller.CompleteDirect(ctx, entries, req)
		if err != nil {
			return err
		}
		return ended(a.printEnvelope(res, o.plain), res.Response.Error != nil, res.Halted())
	}, kit.NewCaller)
}

// enterProject has keys looked for in dir. A path on the command line keeps its meaning.
func (a *app) enterProject(dir string) {
	s := &a.settings
	if s.Record != "" {
		s.Record = s.Env.Abs(s.Env.Dir, s.Record)
	}
	s.Env = s.Env.InProject(dir)
}

func (a *app) printEnvelope(res *completion.Envelope, plain bool) error {
	if !plain {
		return a.printJSON(res)
	}
	if failure := res.Response.Error; failure != nil {
		a.notef("%s: %s", failure.Code, failure.Message)
		return nil
	}
	answer := res.Response.Answer()
	if isTerminal(a.stdout) {
		answer = inert(answer)
	}
	_, err := fmt.Fprintln(a.stdout, answer)
	return err
}

// ended gives a call that was made its exit code.
func ended(printErr error, failed, halted bool) error {
	switch {
	case halted:
		return exit(exitHalted, printErr)
	case failed || printErr != nil:
		return exit(exitFailed, printErr)
	}
	return nil
}

// refused reports on stderr why no model was called, unless err is nil or has an exit code.
func (a *app) refused(protocol int, err error) error {
	if _, has := errors.AsType[*exitError](err); has || err == nil {
		return err
	}
	if floor, ok := errors.AsType[*completion.Floor](err); ok {
		return a.exitWithJSON(exitFailed, map[string]any{"kind": floor.Kind, "message": floor.Message, "dispositions": floor.Dispositions})
	}
	refusal := completion.Refusal{Kind: completion.KindConfiguration, Message: a.settings.Redactor.String(err.Error())}
	if r, ok := errors.AsType[*completion.Refusal](err); ok {
		refusal.Kind = r.Kind
	}
	if protocol == 1 && refusal.Kind == completion.KindConfiguration {
		return a.misconfigured(err)
	}
	line, err := canon.Marshal(map[string]any{"protocol": protocol, "error": refusal})
	if err == nil {
		_, err = fmt.Fprintf(a.stderr, "%s\n", line)
	}
	return exit(exitRefused, err)
}
