package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/adapters/supervisor"
	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
)

func (a *app) supervise() *cobra.Command {
	cmd := group("supervise", "Run a command under a detached supervisor, and find it again later",
		a.superviseStart(), a.superviseInspect(), a.superviseAdopt(), a.superviseCancel(), a.superviseServe())
	cmd.Long = cmd.Short + `.

HANDLE is the JSON that start printed, a file that holds it, - for stdin, or the
run directory.

Exit codes: 0 done, 1 the state is indeterminate or still cancelling, 2 usage,
3 the command was not started or the handle is wrong, 130 interrupted.`
	cmd.Example = "  llm-kit supervise start -- make test > handle.json\n  llm-kit supervise inspect handle.json"
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) superviseStart() *cobra.Command {
	var spec supervisor.Spec
	cmd := &cobra.Command{
		Use: "start [flags] -- COMMAND [ARG...]", Short: "Start a command, and print its handle", Args: cobra.MinimumNArgs(1),
		Example: "  llm-kit supervise start --timeout 8h -- llm-kit pipeline run triage.yaml > handle.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, release := stoppable(cmd.Context())
			defer release()
			spec.Argv = args
			handle, err := a.startSupervised(ctx, spec, "lease.json")
			if err != nil {
				return orExit(exitRunner, err)
			}
			if err := a.printJSON(handle); err != nil {
				return exit(exitRunner, fmt.Errorf("%w\nThe command runs all the same: llm-kit supervise inspect %s", err, shellWord(handle.RunDir)))
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // What follows the command's name is the command's.
	flags.StringVar(&spec.RunDir, "run-dir", "", "keep its records in the new `DIR` (default one in .llm-kit/state/supervised)")
	flags.StringVar(&spec.Dir, "cwd", "", "run it in `DIR`")
	flags.StringVar(&spec.LeasePath, "lease", "", "take the lease `FILE`, or none (default .llm-kit/state/supervised/lease.json)")
	flags.StringArrayVar(&spec.Env, "env", nil, "add `NAME=value` to its environment")
	flags.Func("cancel-argv", "after cutting it short, run this `JSON` array as a command", func(s string) error {
		if json.Unmarshal([]byte(s), &spec.CancelArgv) != nil || len(spec.CancelArgv) == 0 {
			return errors.New(`it must be a JSON array of strings, such as ["make","clean"]`)
		}
		return nil
	})
	durationFlag(cmd, "timeout", &spec.Timeout, "stop it after `SECONDS` (default no limit)")
	durationFlag(cmd, "grace", &spec.Grace, "wait `SECONDS` between SIGTERM and SIGKILL (default 2)")
	durationFlag(cmd, "cancel-timeout", &spec.CancelTimeout, "limit the cancel command to `SECONDS` (default 30)")
	return cmd
}

// startSupervised makes a spec's paths absolute, puts those that it lacks in the
// project's folder, and starts it.
func (a *app) startSupervised(ctx context.Context, spec supervisor.Spec, defaultLease string) (supervisor.Handle, error) {
	env := a.settings.Env
	manager, err := a.manager()
	if err != nil {
		return supervisor.Handle{}, err
	}
	place := func(path, fallback string) string {
		if path != "" {
			return env.Abs(env.Dir, path)
		}
		dir, failed := a.settings.SupervisedDir()
		err = errors.Join(err, failed)
		return filepath.Join(dir, fallback)
	}
	spec.Dir = env.Abs(env.Dir, spec.Dir)
	spec.RunDir = place(spec.RunDir, time.Now().UTC().Format("20060102-150405-")+strings.ToLower(rand.Text()[:6]))
	if spec.LeasePath != supervisor.NoLease {
		spec.LeasePath = place(spec.LeasePath, defaultLease)
	}
	if err != nil {
		return supervisor.Handle{}, err
	}
	handle, err := manager.Start(ctx, spec)
	switch {
	case err != nil && ctx.Err() != nil:
		err = a.callOff(ctx, handle)
	case err != nil && handle.RunDir != "":
		err = fmt.Errorf("%w\nIts records are in %s", err, handle.RunDir)
	}
	return handle, err
}

// callOff stops whatever an interrupted start has begun, since no one has its handle.
func (a *app) callOff(ctx context.Context, handle supervisor.Handle) error {
	const stopped = "interrupted, so nothing runs in the background"
	if handle.RunDir == "" {
		return exit(exitInterrupted, errors.New(stopped))
	}
	manager, _ := a.manager() // Only a start needs this program's path.
	if status, err := manager.Cancel(context.WithoutCancel(ctx), handle, "its start was interrupted"); err != nil || status.Alive {
		return exit(exitInterrupted, errors.Join(err, fmt.Errorf("interrupted, but it may still run: llm-kit supervise inspect %s", shellWord(handle.RunDir))))
	}
	return exit(exitInterrupted, fmt.Errorf("%s. What it did until then is in %s", stopped, handle.RunDir))
}

func (a *app) manager() (supervisor.Manager, error) {
	self, err := os.Executable()
	return supervisor.Manager{Supervisor: []string{self, "supervise", "serve"}, Env: a.settings.Env.Vars}, err
}

func (a *app) superviseServe() *cobra.Command {
	return &cobra.Command{
		Use: "serve RUN_DIR", Short: "Be the supervisor that start detaches", Args: cobra.ExactArgs(1), Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, release := stoppable(cmd.Context())
			defer release()
			return orExit(exitRunner, supervisor.Serve(ctx, args[0], a.stdin))
		},
	}
}

func (a *app) superviseInspect() *cobra.Command {
	var wait bool
	cmd := a.onHandle("inspect", "Report on a command, changing nothing",
		func(ctx context.Context, _ supervisor.Manager, h supervisor.Handle) (supervisor.Status, error) {
			if wait {
				return supervisor.Wait(ctx, h)
			}
			return supervisor.Inspect(h)
		})
	cmd.Flags().BoolVar(&wait, "wait", false, "first wait for it to end")
	return cmd
}

func (a *app) superviseAdopt() *cobra.Command {
	return a.onHandle("adopt", "Stop what a dead supervisor left behind, and free its lease",
		func(ctx context.Context, m supervisor.Manager, h supervisor.Handle) (supervisor.Status, error) {
			defer context.AfterFunc(ctx, func() { a.notef("Finishing what was begun, so that no process is left behind.") })()
			return m.Adopt(ctx, h)
		})
}

func (a *app) superviseCancel() *cobra.Command {
	reason, wait := "", time.Minute
	cmd := a.onHandle("cancel", "Stop a command and all that it started",
		func(ctx context.Context, m supervisor.Manager, h supervisor.Handle) (supervisor.Status, error) {
			ctx, release := context.WithTimeout(ctx, wait)
			defer release()
			return m.Cancel(ctx, h, a.settings.Redactor.String(reason))
		})
	cmd.Flags().StringVar(&reason, "reason", "", "record `TEXT` as the reason")
	durationFlag(cmd, "wait", &wait, "wait up to `SECONDS` for it to stop (default 60)")
	return cmd
}

// onHandle returns a verb that acts on a handle and prints the status that results.
func (a *app) onHandle(verb, short string, act func(context.Context, supervisor.Manager, supervisor.Handle) (supervisor.Status, error)) *cobra.Command {
	return &cobra.Command{
		Use: verb + " HANDLE", Short: short, Args: cobra.ExactArgs(1),
		Example: "  llm-kit supervise " + verb + " handle.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			handle, readErr := a.readHandle(args[0])
			manager, err := a.manager()
			if err = errors.Join(readErr, err); err != nil {
				return exit(exitRunner, err)
			}
			ctx, release := stoppable(cmd.Context())
			defer release()
			status, err := act(ctx, manager, handle)
			switch {
			case status.State == "" && ctx.Err() != nil:
				return exit(exitInterrupted, fmt.Errorf("interrupted. To see how it stands: llm-kit supervise inspect %s", shellWord(handle.RunDir)))
			case status.State == "":
				return exit(exitRunner, err)
			}
			if err := a.printSupervised(status); err != nil {
				return exit(exitRunner, err)
			}
			if err != nil && verb == "inspect" {
				err = errors.New("the command goes on")
			} else if err != nil {
				err = errors.New("it has not stopped yet, and the request stands")
			}
			switch {
			case ctx.Err() != nil:
				return exit(exitInterrupted, err)
			case err != nil:
				return exit(exitFailed, err)
			case status.State == supervisor.Indeterminate:
				return exit(exitFailed, fmt.Errorf("%s\nTo stop what is left and free its lease: llm-kit supervise adopt %s",
					status.Detail, shellWord(handle.RunDir)))
			}
			return nil
		},
	}
}

// maxHandleFile leaves room for a status, which holds a handle too.
const maxHandleFile = 4 << 20

// readHandle takes a handle, or any JSON object with one under "handle".
func (a *app) readHandle(arg string) (supervisor.Handle, error) {
	var source io.Reader = strings.NewReader(arg)
	if arg == "-" {
		source = a.stdin
	} else if !strings.HasPrefix(arg, "{") {
		f, err := os.Open(arg)
		if err != nil {
			return supervisor.Handle{}, err
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return supervisor.Open(arg)
		}
		source = f
	}
	var given struct {
		supervisor.Handle
		Inner *supervisor.Handle `json:"handle"`
	}
	text, _ := textfile.NewReader(io.LimitReader(source, maxHandleFile), "") // The default encoding is known.
	if err := json.NewDecoder(text).Decode(&given); err != nil {
		return supervisor.Handle{}, fmt.Errorf("the handle is not the JSON that start printed: %w", err)
	}
	if given.Inner != nil {
		return *given.Inner, nil
	}
	return given.Handle, nil
}

func (a *app) printSupervised(s supervisor.Status) error {
	if a.wantsJSON() {
		return a.printJSON(s)
	}
	var b strings.Builder
	row := func(name string, value any) { fmt.Fprintf(&b, "%-11s %v\n", name, value) }
	row("State", s.State)
	if s.Detail != "" {
		row("Detail", oneLine(s.Detail))
	}
	if s.Alive && s.State != supervisor.Indeterminate && s.Child != nil {
		row("Process", fmt.Sprintf("%d, supervised by %d", s.Child.PID, s.Supervisor.PID))
	}
	for _, p := range s.Survivors {
		row("Survivor", p.PID)
	}
	row("Output", s.StdoutPath)
	row("Errors", s.StderrPath)
	_, err := fmt.Fprint(a.stdout, inert(b.String()))
	return err
}
