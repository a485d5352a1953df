//go:build unix

package rootfs_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/rootfs"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// setUp runs a script in a new directory, which has a file "outside" beside it.
func setUp(t *testing.T, script string) (workspace.Files, func(string) string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "w")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	sh := func(script string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", script, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	sh("echo secret >../outside;" + script)
	return rootfs.Open(dir), sh
}

func TestWrite(t *testing.T) {
	files, sh := setUp(t, "echo old >run; chmod 755 run; ln -s run link; ln ../outside hard")
	for _, name := range []string{"link", "hard", "./a//b/new"} {
		if err := files.Write(t.Context(), name, []byte("new ")); err != nil {
			t.Fatal(err)
		}
	}
	if got := sh("test -x run -a -L link -a ! -x a/b/new; cat run hard a/b/new ../outside; ls -A"); got != "new new new secret\na\nhard\nlink\nrun" {
		t.Errorf("files = %q", got)
	}
}

func TestWhatIsNotAFile(t *testing.T) {
	files, _ := setUp(t, "mkfifo pipe; mkdir dir; ln -s loop loop; head -c 4194305 /dev/zero >big")
	for name, says := range map[string]string{"pipe": "regular", "dir": "regular", ".": "regular", "loop": "40 symbolic links", "big/x": "not a directory"} {
		_, readErr := files.Read(t.Context(), name)
		for _, err := range []error{readErr, files.Write(t.Context(), name, nil)} {
			if err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("%s: error = %v, want one that says %q", name, err, says)
			}
		}
	}
	_, readErr := files.Read(t.Context(), "big")
	for _, err := range []error{readErr, files.Write(t.Context(), "new", make([]byte, workspace.MaxFile+1))} {
		if err == nil || !strings.Contains(err.Error(), "4 MiB") {
			t.Errorf("error = %v, want the size limit", err)
		}
	}
	if _, err := files.Read(t.Context(), "a/nope"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("error = %v, want ErrNotExist", err)
	}
}

func TestWalk(t *testing.T) {
	files, _ := setUp(t, `mkdir -p src node_modules/m .git .llm-kit/state; mkfifo pipe; ln -s src link; ln -s .. up
		touch b src/a src/.ENV node_modules/m/i .git/config .llm-kit/state/store.db .llm-kit/models.yaml`)
	for top, want := range map[string]string{
		".": ".llm-kit/models.yaml b src/a", "link": "src/a", "b": "b", "node_modules": "node_modules/m/i",
		"nope": `"nope": no such file or directory`,
	} {
		var got []string
		for name, err := range files.Walk(t.Context(), top) {
			if err != nil {
				name = err.Error()
			}
			got = append(got, name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("Walk(%s) = %q, want %s", top, got, want)
		}
	}
}

// However links are chained, no path reads or changes a guarded file.
func TestNoPathReachesASecret(t *testing.T) {
	files, sh := setUp(t, `mkdir -p d/e .git; echo secret >.env; echo secret >.git/config; echo open >d/f
		ln -s .. up; ln -s .. d/up; ln -s ../.. d/e/top; ln -s d/e deep; ln -s deep/../up/.env env; ln -s ../.git d/git
		ln -s "$PWD/../outside" abs; ln -s nope/../.env ghost; ln -s .git/hooks/x d/e/hook; ln -s ../outside out`)
	names := strings.Fields("d d e f up top deep env git config abs ghost hook out outside w . .. .env .git")
	random := rand.New(rand.NewPCG(1, 2))
	opened := 0
	for range 20000 {
		parts := make([]string, 1+random.IntN(4))
		for i := range parts {
			parts[i] = names[random.IntN(len(names))]
		}
		name := strings.Join(parts, "/")
		content, err := files.Read(t.Context(), name)
		switch {
		case err == nil && string(content) != "open\n":
			t.Fatalf("Read(%s) = %q", name, content)
		case err == nil:
			opened++
		case errors.Is(err, workspace.ErrRefused):
			if err := files.Write(t.Context(), name, nil); !errors.Is(err, workspace.ErrRefused) {
				t.Fatalf("Write(%s) error = %v, want ErrRefused", name, err)
			}
		}
	}
	if got := sh("cat ../outside .env .git/config; ls .git .."); opened == 0 || strings.Join(strings.Fields(got), " ") != "secret secret secret ..: outside w .git: config" {
		t.Errorf("%d paths led to the open file, and left %q", opened, got)
	}
}
