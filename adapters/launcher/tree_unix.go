//go:build unix

package launcher

import (
	"crypto/rand"
	"os/exec"
	"syscall"
	"time"
)

const (
	// grace is the time between SIGTERM and SIGKILL.
	grace = 400 * time.Millisecond
	// shortRun is the age below which a tree is not worth a look at every process.
	shortRun = time.Second
)

// tree is a program and its descendants.
//
// A process can start a session but never join one, and the program starts its
// own. So a session that holds one descendant holds nothing but descendants,
// and the tree is a set of sessions.
type tree struct {
	leader   int
	began    time.Time
	mark     string // An environment variable that only this tree has.
	sessions map[int]bool
	clues
}

// proc is a live process that may be part of a tree.
type proc struct {
	pid, parent, group, session int
	// marked means that it shows a sign of the tree other than its ancestry.
	marked bool
}

func start(cmd *exec.Cmd) (*tree, error) {
	// The name is what is unique, so that trees within trees keep every mark.
	t := &tree{began: time.Now(), mark: "LLM_KIT_TREE_" + rand.Text()[:16] + "=1"}
	cmd.Env = append(cmd.Env, t.mark)
	cmd.SysProcAttr = attributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t.leader = cmd.Process.Pid
	t.sessions = map[int]bool{t.leader: true}
	t.watch(cmd)
	return t, nil
}

// end stops what is left of the tree. Running says that the leader is among it.
func (t *tree) end(running bool) {
	defer t.unwatch()
	// Look before signalling: a dead parent no longer leads to its children.
	groups := t.groups(running)
	seen := len(groups) > 0
	groups[t.leader] = true
	if reached := signal(groups, syscall.SIGTERM); !reached && !seen {
		return
	}
	kill := time.Now().Add(grace)
	for pause := time.Millisecond; len(groups) > 0; pause = min(2*pause, 25*time.Millisecond) {
		late := time.Since(kill)
		if late > 0 {
			signal(groups, syscall.SIGKILL)
		}
		if late > killWait {
			return
		}
		time.Sleep(pause)
		groups = t.groups(true)
	}
	// In case the system would not show us its processes.
	signal(map[int]bool{t.leader: true}, syscall.SIGKILL)
}

// groups returns the process groups in which the tree has live members.
// Signalling groups, and not processes, also reaches a child being forked.
// Expected says that there is reason to think some are alive.
func (t *tree) groups(expected bool) map[int]bool {
	procs := t.candidates(expected)
	groups, members := map[int]bool{}, map[int]bool{}
	for grew := true; grew; {
		grew = false
		for _, p := range procs {
			if !members[p.pid] && (p.marked || t.sessions[p.session] || members[p.parent]) {
				members[p.pid], groups[p.group], t.sessions[p.session], grew = true, true, true, true
			}
		}
	}
	return groups
}

func signal(groups map[int]bool, sig syscall.Signal) (reached bool) {
	for group := range groups {
		// To kill, 0 is our own group and -1 is everyone.
		if group > 1 && syscall.Kill(-group, sig) == nil {
			reached = true
		}
	}
	return reached
}
