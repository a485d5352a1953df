package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/process"
)

const (
	// callTimeout ends a call that hangs, as one does on a .gitignore that is a pipe.
	callTimeout = 10 * time.Minute
	// maxListing is enough for the names of a million files.
	maxListing = 256 << 20
)

var errTooLong = errors.New("the output is too long")

// session is a setting in which to run git.
type session struct {
	*Git
	dir    string
	env    []string
	config []setting
	stdin  string
	limit  int // Of standard output. Zero means maxListing.
}

type setting struct{ key, value string }

func (s session) withEnv(env ...string) session {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s session) withConfig(config ...setting) session {
	s.config = slices.Concat(s.config, config)
	return s
}

func (s session) withInput(stdin string) session {
	s.stdin = stdin
	return s
}

func (s session) withLimit(limit int) session {
	s.limit = limit
	return s
}

// run returns git's standard output, beside an error too.
func (s session) run(ctx context.Context, args ...string) (string, error) {
	out := head{room: maxListing}
	if s.limit > 0 {
		out.room = s.limit
	}
	result, err := s.launcher.Run(ctx, process.Command{
		Argv: append([]string{"git"}, args...), Dir: s.dir, Env: s.environment(),
		Stdin: strings.NewReader(s.stdin), Stdout: &out, Timeout: callTimeout, MaxOutput: 2 << 10,
	})
	switch {
	case err != nil:
		err = fmt.Errorf("git %s: %w", args[0], err)
	case result.TimedOut:
		err = fmt.Errorf("git %s did not finish in %v", args[0], callTimeout)
	case result.ExitCode != 0:
		err = &exitError{verb: args[0], code: result.ExitCode, stderr: strings.TrimSpace(result.Stderr.Text)}
	}
	return out.text.String(), err
}

// line runs a command that prints one line.
func (s session) line(ctx context.Context, args ...string) (string, error) {
	out, err := s.run(ctx, args...)
	return strings.TrimSpace(out), err
}

// list runs a command that ends each item with NUL.
func (s session) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := s.run(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// settings returns the configuration. Reading it runs nothing that it names.
func (s session) settings(ctx context.Context) (map[string]string, error) {
	entries, err := s.list(ctx, "config", "--list", "-z")
	settings := make(map[string]string, len(entries))
	for _, entry := range entries {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		settings[key] = value
	}
	return settings, err
}

func (s session) environment() []string {
	env := slices.Concat(s.system, s.env, []string{
		"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1",
		// A partial clone would fetch what it lacks, through programs that its config names.
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none",
		"GIT_CONFIG_COUNT=" + strconv.Itoa(len(s.config)),
	})
	// Unlike -c, these variables take any key as it is.
	for i, c := range s.config {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, c.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, c.value))
	}
	return env
}

// exitError is a git command that ran and failed.
type exitError struct {
	verb, stderr string
	code         int
}

func (e *exitError) Error() string {
	return fmt.Sprintf("git %s exited %d: %s", e.verb, e.code, e.stderr)
}

func (e *exitError) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(e.stderr, p) })
}

// answeredNo reports whether git exited 1, which is how its queries say no.
func answeredNo(err error) bool {
	e, ok := errors.AsType[*exitError](err)
	return ok && e.code == 1
}

// head keeps the start of a stream, and fails once it is full.
type head struct {
	text strings.Builder
	room int
}

func (h *head) Write(p []byte) (int, error) {
	n, _ := h.text.Write(p[:min(len(p), h.room)])
	h.room -= n
	if n < len(p) {
		return n, errTooLong
	}
	return n, nil
}

// nulTerminated joins items as git's -z options read them.
func nulTerminated(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

// checkIDs refuses anything but full object ids, which cannot pass for options.
func checkIDs(ids ...string) error {
	for _, id := range ids {
		if len(id) != 40 && len(id) != 64 || strings.Trim(id, "0123456789abcdef") != "" {
			return fmt.Errorf("%.80q is not the full id of a commit or tree", id)
		}
	}
	return nil
}
