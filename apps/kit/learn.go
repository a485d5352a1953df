package kit

import (
	"context"
	"os"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/route"
)

// learn tells the redactor of every key that the user has set up, short of the
// keychain. Any could turn up in a prompt or a tool's output, used by us or not.
func (k Keys) learn(registry *route.Registry) {
	names := KeyVariables(registry)
	for _, name := range names {
		k.Redactor.Add(k.Env.Get(name))
	}
	// A fault in a file is reported when a key is wanted from it.
	for _, path := range []string{k.Env.projectKeysFile(), k.Env.Path(KeysFile)} {
		if !isPlainFile(path) {
			continue
		}
		file, _ := readEnvFile(path)
		for _, line := range file {
			if slices.Contains(names, line.name) {
				k.Redactor.Add(line.value)
			}
		}
	}
	for _, e := range registry.Entries() {
		if isPlainFile(e.KeyFile) {
			key, _ := readKeyFile(context.Background(), e.KeyFile)
			k.Redactor.Add(key.Value)
		}
	}
}

// isPlainFile rules out the pipes by which password managers serve keys, as reading one may ask the user.
func isPlainFile(path string) bool {
	if path == "" {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
