package kit

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
)

//go:embed starter
var starter embed.FS

// StarterCouncil returns the files of a small council that is switched off, for .agent-kit.
func StarterCouncil() fs.FS {
	files, _ := fs.Sub(starter, "starter") // The name is valid.
	return files
}

// Scaffold copies files into a directory of the project at root. It replaces none:
// those that exist are returned as kept.
func Scaffold(root, dir string, files fs.FS) (written, kept []string, err error) {
	project, err := os.OpenRoot(root)
	if err != nil {
		return nil, nil, err
	}
	defer project.Close()
	written, kept = []string{}, []string{}
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		target := path.Join(dir, name)
		if err != nil || entry.IsDir() {
			return errors.Join(err, project.MkdirAll(target, 0o755))
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		out, err := project.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			kept = append(kept, target)
			return nil
		} else if err != nil {
			return err
		}
		_, err = out.Write(content)
		written = append(written, target)
		return errors.Join(err, out.Close())
	})
	return written, kept, err
}
