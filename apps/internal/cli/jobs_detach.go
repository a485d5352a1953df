package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/adapters/supervisor"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// detachGrace lets a run that is told to stop remove its containers.
const detachGrace = 30 * time.Second

func detachFlag(cmd *cobra.Command, detach *bool) {
	cmd.Flags().BoolVar(detach, "detach", false, "go on under a supervisor, and print the run's id and handle")
}

// detach gives this very command line to a supervisor, and returns once the run
// has begun. Fresh says that the run is to be created.
//
// There is no cancel command: stopping the process must leave the run resumable.
func (a *app) detach(ctx context.Context, runs store.Reader, id string, fresh bool) error {
	if a.settings.HasStorePassword() {
		return errors.New("a detached command line is kept on disk, and this one has the store's password: put the URL in LLM_KIT_STORE")
	}
	switch run, err := runs.Run(ctx, id); {
	case err == nil && fresh:
		return fmt.Errorf("run %s: %w", id, store.ErrExists)
	case err == nil && run.Owned:
		return fmt.Errorf("run %s: %w", id, store.ErrBusy)
	case err != nil && (!fresh || !errors.Is(err, store.ErrNoRun)):
		return fmt.Errorf("run %s: %w", id, err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	flags := []string{"--detach=false"}
	if fresh {
		flags = append(flags, "--run-id="+id)
	}
	// The last of a flag wins, and after "--" there are no flags.
	end := slices.Index(append(slices.Clone(a.args), "--"), "--")
	argv := slices.Concat([]string{self}, a.args[:end], flags, a.args[end:])

	// Runs share a store safely, so each has a lease of its own.
	lease := fmt.Sprintf("leases/%.8x.json", sha256.Sum256([]byte(a.settings.StorePath()+"\x00"+id)))
	handle, err := a.startSupervised(ctx, supervisor.Spec{Argv: argv, Grace: detachGrace}, lease)
	if err == nil {
		if err = a.awaitOwner(ctx, runs, id, handle); ctx.Err() != nil {
			err = a.callOff(ctx, handle)
		}
	}
	if err != nil {
		if ctx.Err() != nil && handle.RunDir != "" {
			a.notef("If the run had begun, go on with: %s", a.jobsCommand("resume", id))
		}
		return err
	}
	if fresh {
		a.relayNotes(id, handle)
	}
	a.notef("Run %s goes on in the background.\nTo see it: %s\nTo pause it: llm-kit supervise cancel %s",
		id, a.jobsCommand("status", id), shellWord(handle.RunDir))
	if !a.wantsJSON() {
		return nil
	}
	return a.printJSON(map[string]any{"run": id, "handle": handle})
}

// relayNotes repeats what the detached process said before its new run began, such as
// that uncommitted changes are left out. In the morning it would be too late to hear.
func (a *app) relayNotes(id string, handle supervisor.Handle) {
	status, err := supervisor.Inspect(handle)
	if err != nil {
		return
	}
	said, _ := os.ReadFile(status.StderrPath)
	if notes, _, _ := strings.Cut("\n"+string(said), "\n"+runHeading(id)); strings.TrimSpace(notes) != "" {
		a.notef("%s", strings.TrimSpace(notes))
	}
}

// awaitOwner waits until the detached process holds the run or has exited, so
// that a refusal reaches the user and not only a log.
func (a *app) awaitOwner(ctx context.Context, runs store.Reader, id string, handle supervisor.Handle) error {
	for {
		if run, err := runs.Run(ctx, id); err == nil && run.Owned {
			return nil
		}
		status, err := supervisor.Inspect(handle)
		switch {
		case err != nil:
			return err
		case status.State == supervisor.Finished && slices.Contains([]int{0, exitFailed, exitWaiting}, *status.ExitCode):
			return nil // It was that quick.
		case status.State != supervisor.Running:
			said, _ := os.ReadFile(status.StderrPath)
			if status.State == supervisor.Finished && *status.ExitCode == exitRunner && len(said) > 0 {
				a.notef("%s", strings.TrimSpace(string(said))) // It refused the run, and has said why.
				return exit(exitRunner, nil)
			}
			return fmt.Errorf("the detached process stopped: %s\n%s", status.Detail, strings.TrimSpace(string(said)))
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
