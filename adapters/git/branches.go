package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// staleLock is how long a ref's lock may stand. git holds one for milliseconds,
// so an older one was left by a process that was killed.
const staleLock = 5 * time.Second

// tip is the commit at the end of a branch.
type tip struct{ commit, tree, parents string }

// tips returns the branches at and under a prefix such as "refs/heads/a", by name.
func (r *repository) tips(ctx context.Context, prefix string) (map[string]tip, error) {
	out, err := r.refs().run(ctx, "for-each-ref", "--format=%(refname:strip=2) %(objectname) %(tree) %(parent)", prefix)
	if err != nil {
		return nil, err
	}
	tips := map[string]tip{}
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		tips[fields[0]] = tip{commit: fields[1], tree: fields[2], parents: fields[3]}
	}
	return tips, nil
}

func (r *repository) Commit(ctx context.Context, c workspace.Commit) (string, error) {
	commit, err := r.commit(ctx, c)
	if err != nil {
		return "", fmt.Errorf("commit to branch %.200q: %w", c.Branch, err)
	}
	return commit, nil
}

func (r *repository) commit(ctx context.Context, c workspace.Commit) (string, error) {
	if err := checkIDs(c.Base, c.Tree); err != nil {
		return "", err
	}
	ref, err := r.refOf(ctx, c.Branch)
	if err != nil {
		return "", err
	}
	commit, err := r.store(ctx, c)
	if err != nil {
		return "", err
	}
	from := ""
	if c.Reserved {
		if from, err = r.reservedAt(ctx, ref, c.Base); err != nil {
			return "", err
		}
	}
	creating := r.point(ctx, ref, from, commit)
	if creating == nil {
		return commit, nil
	}
	tips, err := r.tips(ctx, ref)
	t, found := tips[c.Branch]
	switch {
	case !found:
		return "", errors.Join(creating, err)
	case t.tree != c.Tree || t.parents != c.Base:
		return "", fmt.Errorf("%w: commit %.12s", workspace.ErrBranchTaken, t.commit)
	}
	return t.commit, nil
}

func (r *repository) refOf(ctx context.Context, branch string) (string, error) {
	ref := "refs/heads/" + branch
	_, err := r.refs().run(ctx, "check-ref-format", ref)
	if answeredNo(err) || strings.HasPrefix(branch, "-") || branch == "HEAD" {
		err = errors.New("git does not allow that name")
	}
	return ref, err
}

// store writes the commit object.
func (r *repository) store(ctx context.Context, c workspace.Commit) (string, error) {
	message := strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(c.Message, "\x00", ""), "\uFFFD"))
	if message == "" {
		return "", errors.New("the message is empty")
	}
	p, err := r.private()
	if err != nil {
		return "", err
	}
	defer p.close()
	if c.Time.IsZero() {
		c.Time = time.Now()
	}
	date := fmt.Sprintf("@%d +0000", c.Time.Unix())
	return p.withEnv(r.identity()...).withEnv("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).
		withInput(message+"\n").line(ctx, "commit-tree", "--no-gpg-sign", "-p", c.Base, c.Tree)
}

// point moves a ref from one commit to another. With no from, it must not exist yet.
func (r *repository) point(ctx context.Context, ref, from, commit string) error {
	s, err := r.refWriter(ctx)
	if err != nil {
		return err
	}
	lock := filepath.Join(r.commonDir, ref+".lock")
	for waiting := time.Now(); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		info, err := os.Stat(lock)
		if err != nil {
			break
		}
		if time.Since(info.ModTime()) > staleLock || time.Since(waiting) > staleLock {
			_ = os.Remove(lock) // If it stays, git says so.
			break
		}
	}
	_, err = s.withConfig(setting{"core.filesRefLockTimeout", fmt.Sprint(staleLock.Milliseconds())}).
		run(ctx, "update-ref", "--no-deref", "-m", "llm-kit", ref, commit, from)
	return err
}
