package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

const maxLinks = 40

var errOutside = fmt.Errorf("%w: a symbolic link leads outside the workspace", workspace.ErrRefused)

// resolve returns name with its symbolic links followed. The Root would follow
// them too, but not say where to, and an innocent name may lead to .env.
func resolve(root *os.Root, name string) (string, error) {
	done, rest := ".", strings.Split(filepath.ToSlash(name), "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(done, rest[0])
		rest = rest[1:]
		if !fs.ValidPath(next) {
			return "", errOutside
		}
		info, err := root.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", fmt.Errorf("it goes through more than %d symbolic links", maxLinks)
		}
		target, err := root.Readlink(next)
		if err != nil {
			return "", err
		}
		if target = filepath.ToSlash(target); path.IsAbs(target) || filepath.IsAbs(target) {
			return "", errOutside
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return done, workspace.CheckPath(done)
}
