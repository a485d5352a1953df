package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

const (
	// cancelPoll is how often a supervisor looks for a request to cancel.
	cancelPoll = 100 * time.Millisecond
	// treePoll is how often it records the command's processes for an adopter.
	treePoll = time.Second
)

// authority is the manager's permission to start the command. It crosses a pipe,
// which keeps the variables off the disk.
type authority struct {
	Nonce string
	Env   []string
}

// Serve is the supervisor: the whole work of the process that [Manager.Start]
// detaches, given that process's last argument and its standard input. It takes
// every child of the process for the command's. The end of ctx cancels the command.
func Serve(ctx context.Context, runDir string, stdin io.Reader) error {
	r, err := openDir(runDir)
	if err != nil {
		return err
	}
	lock, err := r.own(ctx, 10*time.Second)
	if lock == nil {
		return errors.Join(errors.New("the command has an owner already"), err)
	}
	defer lock.Close()
	status, err := r.status()
	if err != nil {
		return err
	}
	if status.Supervisor != nil || status.Result != nil {
		return errors.New("the command was started or adopted before, and never runs twice")
	}

	lasting := context.WithoutCancel(ctx)
	env, err := r.authorised(stdin)
	if err != nil {
		return r.finish(lasting, Result{State: Refused, Detail: err.Error()})
	}
	t, child, err := r.begin(env)
	if err != nil {
		return r.finish(lasting, Result{State: Refused, Detail: err.Error()})
	}
	result := r.watch(ctx, t, child)
	t.stop(r.spec.Grace)
	child.End()
	if result.ExitCode == nil {
		select {
		case code := <-child.Exited:
			result.ExitCode = &code
		case <-time.After(killWait): // It survives, as conclude will find.
		}
	}
	return r.conclude(lasting, t, result, env)
}

// authorised returns the command's environment, if it may start.
func (r run) authorised(stdin io.Reader) ([]string, error) {
	var a authority
	if err := json.NewDecoder(stdin).Decode(&a); err != nil || a.Nonce != r.handle.Nonce {
		return nil, errors.New("the manager did not authorise the command")
	}
	reason, err := load[string](r, cancelFile)
	if reason != nil {
		err = errors.New(*reason)
	}
	return append(os.Environ(), a.Env...), err
}

// begin starts the command. By then the disk holds enough to find it: the
// supervisor's start time, and the nonce that marks the command's environment.
func (r run) begin(env []string) (*tree, *launcher.Started, error) {
	self, ok := describe(os.Getpid())
	if !ok {
		return nil, nil, errors.New("the system does not say when a process started")
	}
	if err := keepOrphans(); err != nil {
		return nil, nil, fmt.Errorf("become a subreaper: %w", err)
	}
	stdout, err := r.createLog(stdoutFile)
	if err != nil {
		return nil, nil, err
	}
	defer stdout.Close()
	stderr, err := r.createLog(stderrFile)
	if err != nil {
		return nil, nil, err
	}
	defer stderr.Close()
	if err := os.WriteFile(r.path(spareFile), make([]byte, spareBytes), 0o600); err != nil {
		return nil, nil, err
	}
	if err := r.save(runnerFile, runner{self.Process, bootID()}); err != nil {
		return nil, nil, err
	}
	child, err := launcher.Start(process.Command{Argv: r.spec.Argv, Dir: r.spec.Dir, Env: r.marked(env)}, stdout, stderr)
	if err != nil {
		return nil, nil, err
	}
	return &tree{supervisor: self.Process, mark: r.mark(), child: child.PID}, child, nil
}

// watch returns when the command exits or must stop.
func (r run) watch(ctx context.Context, t *tree, child *launcher.Started) Result {
	stop := func(state State, reason string) Result {
		_ = r.requestCancel(reason) // Only so that Inspect says "cancelling".
		return Result{State: state, Detail: reason}
	}
	first, _ := describe(child.PID) // It may be gone already.
	if err := r.save(childFile, Process{child.PID, first.Start}); err != nil {
		return stop(Cancelled, "it could not be recorded: "+err.Error())
	}
	var deadline <-chan time.Time
	if r.spec.Timeout > 0 {
		deadline = time.After(r.spec.Timeout)
	}
	requests, records := time.Tick(cancelPoll), time.Tick(treePoll)
	var saved []Process
	for {
		select {
		case code := <-child.Exited:
			return Result{State: Finished, ExitCode: &code, Detail: describeExit(code)}
		case <-deadline:
			return stop(Timeout, fmt.Sprintf("it ran for over %s", r.spec.Timeout))
		case <-ctx.Done():
			return stop(Cancelled, "its supervisor was told to stop")
		case <-requests:
			if reason, _ := load[string](r, cancelFile); reason != nil {
				return stop(Cancelled, *reason)
			}
		case <-records:
			// A full disk is no reason to end the command. The next tick tries again.
			if t.look(false) == nil && !slices.Equal(t.known, saved) && r.save(treeFile, t.known) == nil {
				saved = t.known
			}
		}
	}
}

func describeExit(code int) string {
	if code < 0 {
		return "a signal ended it"
	}
	return fmt.Sprintf("it exited with code %d", code)
}
