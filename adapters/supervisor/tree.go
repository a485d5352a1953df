package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
)

// killWait bounds the wait for killed processes. One that is stuck in the
// kernel, or belongs to another user, may never go.
const killWait = 2 * time.Second

// tree finds and stops a command's processes. The launcher does so from memory,
// by process group. This must also work from the records of a dead supervisor,
// days later, so it trusts no id without its start time.
type tree struct {
	supervisor Process
	mark       string    // A variable that only the command's processes have.
	known      []Process // Those alive at the last look.
	// child is the command's id in its own supervisor, and elsewhere zero.
	child int
	// rebooted means that the records are from before the machine last started.
	rebooted bool
}

// entry is a row of the system's table of processes.
type entry struct {
	Process
	parent  int
	session int // Zero on a system that has none.
}

func (r run) mark() string { return "LLM_KIT_SUPERVISED_" + r.handle.Nonce + "=1" }

func (r run) marked(env []string) []string { return slices.Concat(env, []string{r.mark()}) }

// tree returns the tree as a supervisor that started the command recorded it.
func (r run) tree() (*tree, error) {
	owner, ownerErr := load[runner](r, runnerFile)
	child, childErr := load[Process](r, childFile)
	known, knownErr := load[[]Process](r, treeFile)
	if err := errors.Join(ownerErr, childErr, knownErr); err != nil {
		return nil, err
	}
	if owner == nil {
		return nil, fmt.Errorf("%s is missing", r.path(runnerFile))
	}
	t := &tree{supervisor: owner.Process, mark: r.mark(), rebooted: owner.Boot != bootID()}
	if known != nil {
		t.known = *known
	}
	if child != nil {
		t.known = append(t.known, *child)
	}
	return t, nil
}

// look brings known up to date. Thorough also reads the environment of every
// process that could be the command's.
func (t *tree) look(thorough bool) error {
	table, err := t.candidates()
	if err != nil {
		return err
	}
	members, sessions := map[int]Process{}, map[int]bool{}
	if t.child != 0 {
		members[t.supervisor.PID] = t.supervisor
	}
	for _, e := range table {
		if slices.Contains(t.known, e.Process) || thorough && hasVariable(e.PID, t.mark) {
			members[e.PID] = e.Process
		}
	}
	// No process can join a session, so one that holds a member holds only members.
	for before := -1; len(members)+len(sessions) > before; {
		before = len(members) + len(sessions)
		for _, e := range table {
			parent, inherits := members[e.parent]
			if _, is := members[e.PID]; is || inherits && parent.Start <= e.Start || sessions[e.session] {
				members[e.PID] = e.Process
				if t.isOurs(e.session) {
					sessions[e.session] = true
				}
			}
		}
	}
	t.known = []Process{}
	for _, e := range table {
		if _, is := members[e.PID]; !is {
			continue
		}
		if !isZombie(e.PID) {
			t.known = append(t.known, e.Process)
		} else if t.child != 0 && e.PID != t.child {
			reap(e.PID)
		}
	}
	return nil
}

// candidates returns the processes that are no older than the supervisor, but
// for the supervisor and this one.
func (t *tree) candidates() ([]entry, error) {
	if t.rebooted {
		return nil, nil
	}
	pids, err := ps.Pids()
	if err != nil {
		return nil, fmt.Errorf("list the processes: %w", err)
	}
	var table []entry
	for _, pid := range pids {
		e, ok := describe(int(pid))
		if ok && e.Start >= t.supervisor.Start && e.Process != t.supervisor && e.PID != os.Getpid() {
			table = append(table, e)
		}
	}
	return table, nil
}

// isOurs is false for a session that is older than the supervisor, even if the
// mark was passed into it, as a terminal multiplexer or a scheduler would.
func (t *tree) isOurs(session int) bool {
	if session <= 0 {
		return false
	}
	leader, ok := describe(session)
	return !ok || leader.Start >= t.supervisor.Start
}

// stop asks each process to end, and after grace kills all that are left. It asks
// only once, so that what a process runs in order to clean up is not cut short.
func (t *tree) stop(grace time.Duration) {
	kill := time.Now().Add(grace)
	for first := true; t.gone() != nil; first = false {
		late := time.Since(kill)
		for _, p := range t.known {
			if first {
				signal(p, syscall.SIGTERM)
			} else if late > 0 {
				signal(p, os.Kill)
			}
		}
		if late > killWait && !first {
			return
		}
		time.Sleep(poll)
	}
}

// gone returns an error unless nothing is left of the tree.
func (t *tree) gone() error {
	if err := t.look(true); err != nil {
		return err
	}
	// A look can miss a process that forks and exits, but a subreaper cannot.
	if len(t.known) > 0 || t.child != 0 && !childless() {
		return errors.New("some of its processes survive")
	}
	return nil
}

// signal reaches p only if its id has not passed to another process.
func signal(p Process, sig os.Signal) {
	// Where the system allows it, this handle stays with the process that is checked.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, ok := describe(p.PID); ok && now.Process == p {
		deliver(handle, sig)
	}
}
