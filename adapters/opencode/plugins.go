package opencode

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// refusePlugins turns down a run in a project that has OpenCode plugins. One of
// OpenCode's two loaders runs them with all the user's rights, whatever --pure
// and OPENCODE_DISABLE_PROJECT_CONFIG say. Those in home are the user's own.
func refusePlugins(dir, home string) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	homeInfo, _ := os.Stat(home)
	for _, at := range slices.Concat(lineage(dir), lineage(resolved)) {
		if info, err := os.Stat(at); err == nil && homeInfo != nil && os.SameFile(info, homeInfo) {
			continue
		}
		if path := pluginSource(at); path != "" {
			return harness.Refuse(harness.ParamDir,
				"OpenCode would run the plugins of %s outside every control: move it away, or use sandbox: %s", path, harness.FullAccess)
		}
	}
	return nil
}

// lineage returns dir and each directory above it.
func lineage(dir string) []string {
	dirs := []string{dir}
	for ; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	return dirs
}

// pluginSource returns a file of dir that is a plugin or may name one, or "".
func pluginSource(dir string) string {
	settings := filepath.Join(dir, ".opencode")
	for _, name := range []string{"plugin", "plugins"} {
		files, _ := os.ReadDir(filepath.Join(settings, name))
		for _, file := range files {
			if ext := filepath.Ext(file.Name()); ext == ".js" || ext == ".ts" {
				return filepath.Join(settings, name, file.Name())
			}
		}
	}
	for _, parent := range []string{dir, settings} {
		for _, name := range []string{"opencode.json", "opencode.jsonc"} {
			if path := filepath.Join(parent, name); mayNamePlugins(path) {
				return path
			}
		}
	}
	return ""
}

// mayNamePlugins searches and does not parse, as the file may have comments. An
// escape could spell the key, so one in the range of ASCII counts too.
func mayNamePlugins(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	if !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return true
	}
	config, _ := os.ReadFile(path) // What we cannot read, OpenCode cannot either.
	return slices.ContainsFunc([]string{`"plugin"`, `"plugins"`, `\u006`, `\u007`}, func(text string) bool {
		return bytes.Contains(config, []byte(text))
	})
}
