package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
)

// shell runs commands in one directory.
type shell struct {
	dir string
	// base is the environment to start from. Nil is this process's.
	base []string
	// env is added to base.
	env      []string
	out, log io.Writer
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

// run's error holds the command, so that it can be repeated by hand.
func (s shell) run(ctx context.Context, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = s.dir, s.base
	cmd.Env = append(cmd.Environ(), s.env...)
	cmd.Stdout, cmd.Stderr = s.out, s.log
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("in %s: %s: %w", s.dir, strings.Join(slices.Concat(s.env, cmd.Args), " "), err)
	}
	return nil
}

func (s shell) output(ctx context.Context, name string, args ...string) (string, error) {
	var out strings.Builder
	s.out = &out
	err := s.run(ctx, name, args...)
	return out.String(), err
}
