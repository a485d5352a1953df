package kit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/schema"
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
	return nil, errors.New(text + "No key or coding CLI was found. Set a key such as OPENAI_API_KEY and use openai/MODEL, or start Ollama and use ollama/MODEL.\n" +
		"For any other server: llm-kit init --registry")
}

// looksUsable goes by files and variables alone, so that it is instant.
func (b Backends) looksUsable(ctx context.Context) (lines []string) {
	own := len(b.Registry.Own())
	b.Keys.Keychain = nil // It may ask to be unlocked, so a key there is taken on trust.
	for i, e := range b.configured(ctx) {
		if _, err := b.Keys.Find(ctx, e); e.Disabled || errors.Is(err, ErrNoKey) {
			continue
		}
		if i < own {
			lines = append(lines, e.ID+" (in your registry)")
		} else {
			lines = append(lines, fmt.Sprintf("%s (%s is set)", e.ID, e.KeyEnv))
		}
	}
	for _, kind := range []string{route.KindClaude, route.KindCodex, route.KindOpenCode, "ollama"} {
		if b.Keys.Env.onPath(kind) {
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
	refuseSlips(file.Root)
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
