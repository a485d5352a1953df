package launcher

import (
	"fmt"
	"os"

	"github.com/llm-kit-go/llm-kit/ports/process"
)

// Started is a program whose caller decides when it ends.
type Started struct {
	PID int
	// Exited delivers the exit code once, which is -1 if a signal ended the program.
	Exited <-chan int
	tree   *tree
}

// Start starts a program as [Launcher.Run] does, with no input and with its
// output in files. It uses only c's Argv, Dir and Env. The caller must call End.
func Start(c process.Command, stdout, stderr *os.File) (*Started, error) {
	cmd, err := resolve(c)
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	tree, exited, err := launch(cmd)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", c.Argv[0], err)
	}
	return &Started{PID: cmd.Process.Pid, Exited: exited, tree: tree}, nil
}

// End stops what is left of the program and all that it started.
func (s *Started) End() { s.tree.end(true) }
