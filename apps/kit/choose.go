package kit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Choose resolves the models that a user named, or else their default. It never
// picks one for them: with neither, the error lists what looks usable.
func (b Backends) Choose(ctx context.Context, ids []string) ([]route.Entry, error) {
	if len(ids) == 0 && b.Registry.Default != "" {
		ids = []string{b.Registry.Default}
	}
	if len(ids) > 0 {
		return b.Registry.Resolve(ids)
	}
	text := fmt.Sprintf("no model is named: pass --model ID, or set default: in %s\n", b.Keys.Env.Path(RegistryFile))
	if usable := b.looksUsable(ctx); len(usable) > 0 {
		return nil, errors.New(text + "These look usable here:\n  " + strings.Join(usable, "\n  "))
	}
	return nil, errors.New(text + "No key or coding CLI was found. Set a key such as OPENAI_API_KEY and use openai/MODEL, or start Ollama and use ollama/MODEL.")
}

// looksUsable goes by files and variables alone, so that it is instant.
func (b Backends) looksUsable(ctx context.Context) (lines []string) {
	builtIn := route.NewRegistry().Entries()
	for _, e := range b.Registry.Entries() {
		if !slices.ContainsFunc(builtIn, func(other route.Entry) bool { return other.ID == e.ID && other.Model == e.Model }) {
			lines = append(lines, e.ID+" (in your registry)")
		}
	}
	for _, p := range llm.Providers {
		if key, _ := b.Keys.variable(ctx, p.KeyEnv); p.KeyEnv != "" && key.Value != "" {
			lines = append(lines, fmt.Sprintf("%s/MODEL (%s is set)", p.Kind, p.KeyEnv))
		}
	}
	for _, kind := range []string{route.KindClaude, route.KindCodex, route.KindOpenCode, "ollama"} {
		if slices.ContainsFunc(filepath.SplitList(b.Keys.Env.Get("PATH")), func(dir string) bool {
			_, err := exec.LookPath(filepath.Join(dir, kind))
			return filepath.IsAbs(dir) && err == nil
		}) {
			lines = append(lines, fmt.Sprintf("%s/MODEL (%[1]s is installed)", kind))
		}
	}
	return lines
}

// LoadSchema reads a JSON Schema from a JSON or YAML file.
func LoadSchema(path string) (*schema.Schema, error) {
	file, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	raw := file.Root.JSON()
	if err := file.Err(); err != nil {
		return nil, err
	}
	compiled, err := schema.Compile(raw)
	if err != nil {
		return nil, &os.PathError{Op: "schema", Path: path, Err: err}
	}
	return compiled, nil
}
