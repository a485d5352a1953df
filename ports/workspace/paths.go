package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

var (
	// ErrRefused means that a path is one that agents may not use.
	ErrRefused = errors.New("refused")
	// ErrTrackedSecret means that a commit holds files that look like secrets.
	ErrTrackedSecret = errors.New("the repository tracks files that may hold secrets")
)

const maxPath = 4096

// CheckPath returns [ErrRefused], with the reason, for a path that is absolute,
// climbs with "..", or is [Sensitive]. The rules are the same on every system.
func CheckPath(name string) error {
	slashed := strings.ReplaceAll(name, `\`, "/")
	var reason string
	switch {
	case name == "":
		reason = "empty"
	case len(name) > maxPath:
		reason = fmt.Sprintf("longer than %d bytes", maxPath)
	case strings.ContainsFunc(name, unicode.IsControl):
		reason = "not plain text"
	case slashed[0] == '/' || len(name) > 1 && name[1] == ':':
		reason = "absolute; give it relative to the workspace"
	case slices.Contains(strings.Split(slashed, "/"), ".."):
		reason = `written with ".."; give it from the top of the workspace`
	default:
		reason = Sensitive(name)
	}
	if reason == "" {
		return nil
	}
	return fmt.Errorf("%w: the path %.200q is %s", ErrRefused, name, reason)
}

// Sensitive says what kind of guarded file a path names, such as "a private
// key", or returns "". It judges by name alone, in any letter case.
func Sensitive(name string) string {
	parts := fold(name)
	for i, part := range parts {
		switch {
		case part == ".git" || part == "git~1":
			return "inside Git's own files"
		case i > 0 && slices.Contains(RecordDirs(), parts[i-1]+"/"+part):
			return "inside llm-kit's own records"
		}
	}
	return secretKind(parts)
}

// RefuseSecrets returns [ErrTrackedSecret], naming the files, if a commit tracks
// any that a worktree would hand to an agent's commands. Those in allowed, such
// as a test's throwaway key, pass.
func RefuseSecrets(ctx context.Context, trees Trees, commit string, allowed ...string) error {
	paths, err := trees.Paths(ctx, commit)
	if err != nil {
		return err
	}
	found := slices.DeleteFunc(paths, func(p string) bool {
		return Sensitive(p) == "" || meantToBeShared(p) || slices.Contains(allowed, p)
	})
	if len(found) == 0 {
		return nil
	}
	return fmt.Errorf("%w, namely %s; untrack them with git rm --cached, and commit", ErrTrackedSecret, Some(found))
}

// meantToBeShared reports whether a sensitive file is one that projects commit on purpose.
func meantToBeShared(name string) bool {
	return slices.Contains([]string{".envrc", ".gitignore", ".gitkeep"}, path.Base(name))
}

// Some quotes the first few of a list of paths, for a message.
func Some(paths []string) string {
	const few = 5
	var quoted []string
	for _, p := range paths[:min(few, len(paths))] {
		quoted = append(quoted, fmt.Sprintf("%q", p))
	}
	text := strings.Join(quoted, ", ")
	if len(paths) > few {
		text += fmt.Sprintf(" and %d more", len(paths)-few)
	}
	return text
}

// RecordDirs returns where in a project llm-kit keeps its store and evidence.
func RecordDirs() []string { return []string{".llm-kit/state", ".agent-kit/runtime"} }

// secretKind looks only at the end of a path: a directory named .env is
// usually a Python environment, and holds no secret.
func secretKind(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	name := parts[len(parts)-1]
	switch strings.Join(parts[max(0, len(parts)-2):], "/") {
	case ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml",
		".composer/auth.json", ".docker/config.json", ".aws/credentials":
		return "a credentials file"
	}
	switch name {
	case ".npmrc", ".pypirc", ".netrc", "_netrc", ".git-credentials":
		return "a credentials file"
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk":
		return "a private key"
	}
	switch path.Ext(name) {
	case ".pem", ".key", ".p12", ".pfx", ".ppk":
		return "a private key"
	case ".example", ".sample", ".template":
		return ""
	}
	if name == ".env" || name == ".envrc" || strings.HasPrefix(name, ".env.") {
		return "an environment file"
	}
	return ""
}

// fold splits a path into names, each reduced to what the most lenient file
// system would take it for. macOS ignores case and invisible characters, and
// Windows ignores trailing dots and spaces and reads "a:b" as a stream of a.
func fold(name string) []string {
	name = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r)) // By way of upper case, "ſ" becomes "s".
	}, name)
	var parts []string
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' || r == '\\' }) {
		part, _, _ = strings.Cut(part, ":")
		if part = strings.TrimRight(part, ". "); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}
