// Package sandboxtest checks implementations of [sandbox.Provider].
package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// Provider runs the conformance suite. Commands must find sh and the usual small tools.
func Provider(t *testing.T, p sandbox.Provider, image string) {
	id, err := p.Pin(t.Context(), image)
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]func(*Rig){
		"Streams":                streams,
		"WordsStayText":          wordsStayText,
		"DirAndEnv":              dirAndEnv,
		"BadCommands":            badCommands,
		"BadSpecs":               badSpecs,
		"OutputIsBounded":        outputIsBounded,
		"InterruptFiles":         interruptFiles,
		"StraysAreEnded":         straysAreEnded,
		"FieldFault47Timeout":    timeout,
		"FieldFault48Cancel":     cancel,
		"CloseEndsTheCommand":    closeEndsTheCommand,
		"ConcurrentRunsTakeTurn": takeTurns,
	} {
		t.Run(name, func(t *testing.T) {
			cache := t.TempDir()
			if err := os.WriteFile(filepath.Join(cache, "module"), []byte("cached"), 0o600); err != nil {
				t.Fatal(err)
			}
			test(Open(t, p, sandbox.Spec{Image: id, Env: []string{"A=spec", "B=spec"}, Caches: map[string]string{"CACHE": cache}}))
		})
	}
}

func streams(r *Rig) {
	big := strings.Repeat("\x00\xff\r\n", 1<<17)
	cmd := Sh("cat; echo warned >&2; exit 127")
	cmd.Stdin = []byte(big)
	got := r.Must(cmd)
	if got.ExitCode != 127 || got.Stdout.Text != big || got.Stderr.Text != "warned\n" || got.TimedOut || got.Wall <= 0 {
		r.Errorf("exit %d, %d bytes, stderr %q, in %v", got.ExitCode, len(got.Stdout.Text), got.Stderr.Text, got.Wall)
	}
	r.Prints(sandbox.Command{Argv: []string{"echo", "unread"}, Stdin: []byte(big)}, "unread")
	r.Prints(sandbox.Command{Argv: []string{"cat"}}, "")
}

func wordsStayText(r *Rig) {
	words := []string{"$(touch x)", "`touch x`", "; touch x", "*", "", "a  b", "'\"\\", "line\nbreak", "$A", "é"}
	r.Prints(sandbox.Command{Argv: append([]string{"printf", "[%s]"}, words...)}, "["+strings.Join(words, "][")+"]")
	// Whether these fail to start or exit 127, no shell may obey them.
	for _, argv := range [][]string{{"eval", "touch x"}, {"touch x"}, {"A=1", "touch", "x"}} {
		if got, err := r.Run(r.Context(), sandbox.Command{Argv: argv}); err == nil && got.ExitCode == 0 {
			r.Errorf("%q succeeded", argv)
		}
	}
	r.Prints(Sh("ls"), "")
}

func dirAndEnv(r *Rig) {
	r.Prints(Sh(`mkdir -p sub/dir; printf '#!/bin/sh\necho $A $B $(cat "$CACHE/module") >out' >sub/dir/run; chmod +x sub/dir/run`), "")
	r.Prints(sandbox.Command{Argv: []string{"./run"}, Dir: "sub/dir", Env: []string{"B=command"}}, "")
	if got, err := os.ReadFile(filepath.Join(r.Spec.Dir, "sub", "dir", "out")); string(got) != "spec command cached\n" {
		r.Errorf("the command wrote %q, %v", got, err)
	}
	r.Prints(Sh("echo $B"), "spec")
}

func badCommands(r *Rig) {
	r.Prints(Sh("ln -s / out; mkdir -p a/b; ln -s a/b deep; echo x >plain"), "")
	ok := []string{"true"}
	for name, cmd := range map[string]sandbox.Command{
		"no words":        {},
		"no such program": {Argv: []string{"no-such-program"}, MaxOutput: 1},
		"not a program":   {Argv: []string{"./plain"}},
		"an option":       {Argv: []string{"-c", "true"}},
		"NUL":             {Argv: []string{"echo", "\x00"}},
		"huge":            {Argv: []string{"echo", strings.Repeat("x", 128<<10)}},
		"no such dir":     {Argv: ok, Dir: "nope"},
		"dir above":       {Argv: ok, Dir: ".."},
		"absolute dir":    {Argv: ok, Dir: "/"},
		"linked dir":      {Argv: ok, Dir: "out"},
		"above by a link": {Argv: ok, Dir: "deep/../.."},
		"no value":        {Argv: ok, Env: []string{"HOME"}},
		"path for a name": {Argv: ok, Give: map[string][]byte{"../x": nil}},
		"past timeout":    {Argv: ok, Timeout: -1},
	} {
		if _, err := r.Run(r.Context(), cmd); !errors.Is(err, sandbox.ErrNotStarted) {
			r.Errorf("%s: error = %v, want ErrNotStarted", name, err)
		}
	}
	r.Prints(Sh("echo sound"), "sound")
}

func badSpecs(r *Rig) {
	for says, spoil := range map[string]func(*sandbox.Spec){
		"absolute":        func(s *sandbox.Spec) { s.Dir = "." },
		"nope":            func(s *sandbox.Spec) { s.Dir += "/nope" },
		"state directory": func(s *sandbox.Spec) { s.State = s.Dir + "/state" },
		"cache INSIDE":    func(s *sandbox.Spec) { s.Caches = map[string]string{"INSIDE": s.Dir} },
		"cache ABSENT":    func(s *sandbox.Spec) { s.Caches = map[string]string{"ABSENT": s.Dir + "-absent"} },
		"negative":        func(s *sandbox.Spec) { s.Limits.PIDs = -1 },
	} {
		spec := r.Spec
		spoil(&spec)
		if _, err := r.Provider.Open(r.Context(), spec); err == nil || !strings.Contains(err.Error(), says) {
			r.Errorf("Open() error = %v, want one that says %q", err, says)
		}
	}
}

func outputIsBounded(r *Rig) {
	cmd := Sh("yes | head -c 3000000; echo end; echo short >&2")
	if got := r.Must(cmd); len(got.Stdout.Text) != 1<<20 || !got.Stdout.Truncated {
		r.Errorf("by default %d bytes are kept, truncated %t", len(got.Stdout.Text), got.Stdout.Truncated)
	}
	cmd.MaxOutput = 6
	if got := r.Must(cmd); fmt.Sprint(got.Stdout, got.Stderr) != "{y\nend\n true} {short\n false}" {
		r.Errorf("output = %+v, %+v", got.Stdout, got.Stderr)
	}
}

func interruptFiles(r *Rig) {
	cmd := Sh(`test ! -e "$ASK"; cat "$ANSWER" >"$ASK"; ln -s /etc/hosts "$LINK"; mkfifo "$PIPE"; head -c 1048577 /dev/zero >"$BIG"`)
	cmd.Give, cmd.Collect = map[string][]byte{"ANSWER": []byte("yes")}, []string{"ASK", "LINK", "PIPE", "BIG", "NONE"}
	for range 2 { // The second finds nothing of the first.
		got := r.Must(cmd)
		if got.ExitCode != 0 || len(got.Files) != 4 || string(got.Files["ASK"].Content) != "yes" {
			r.Fatalf("exit %d, stderr %q, %d files", got.ExitCode, got.Stderr.Text, len(got.Files))
		}
		for _, name := range []string{"LINK", "PIPE", "BIG"} {
			if f := got.Files[name]; f.Problem == "" || f.Content != nil {
				r.Errorf("%s: problem %q, %d bytes", name, f.Problem, len(f.Content))
			}
		}
	}
}

func straysAreEnded(r *Rig) {
	r.Prints(Sh(Stray+"echo done"), "done")
	r.RequireNoStray()
}

func timeout(r *Rig) {
	cmd := Sh(`echo x >"$ASK"; echo so far; ` + Stray + "sleep 999 & wait")
	cmd.Collect = []string{"ASK"}
	// A busy machine may need longer to get the command going.
	for cmd.Timeout = time.Second; ; cmd.Timeout *= 2 {
		got := r.Must(cmd)
		if !got.TimedOut || got.ExitCode != -1 || len(got.Files) != 0 {
			r.Fatalf("result = %+v", got)
		}
		if r.StrayStarted() {
			if got.Stdout.Text != "so far\n" {
				r.Errorf("output = %q", got.Stdout.Text)
			}
			break
		}
	}
	r.RequireNoStray()
	r.Prints(Sh("echo again"), "again")
}

func cancel(r *Rig) {
	ctx, stop := context.WithCancel(r.Context())
	go func() { r.AwaitStray(); stop() }()
	got, err := r.Run(ctx, Sh("echo so far; trap '' TERM; "+Stray+"sleep 999"))
	if !errors.Is(err, context.Canceled) || got.Stdout.Text != "so far\n" || got.TimedOut || got.ExitCode != -1 {
		r.Errorf("Run() = %+v, %v", got, err)
	}
	r.RequireNoStray()
	if _, err := r.Run(ctx, Sh("touch late")); !errors.Is(err, context.Canceled) {
		r.Errorf("Run() after the cancel: %v", err)
	}
	r.Prints(Sh("test ! -e late"), "")
}

func closeEndsTheCommand(r *Rig) {
	closed := make(chan error)
	go func() { r.AwaitStray(); closed <- r.Close() }()
	if _, err := r.Run(r.Context(), Sh(Stray+"sleep 999")); err == nil {
		r.Error("a command that Close ended has no error")
	}
	if err := <-closed; err != nil {
		r.Error(err)
	}
	r.RequireNoStray()
	if _, err := r.Run(r.Context(), Sh("true")); err == nil {
		r.Error("a closed sandbox ran a command")
	}
}

func takeTurns(r *Rig) {
	var all sync.WaitGroup
	for i := range 4 {
		all.Go(func() { r.Prints(Sh(fmt.Sprint("mkdir turn; sleep 0.05; rmdir turn; echo ", i)), fmt.Sprint(i)) })
	}
	all.Wait()
}
