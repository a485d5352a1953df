package manual

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"gopkg.in/yaml.v3"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/apps/kit/fileschema"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

type object = map[string]any

// schemas holds each kind's schema as an editor would read it.
var schemas = sync.OnceValue(func() map[string]*jsonschema.Resolved {
	all := map[string]*jsonschema.Resolved{}
	for _, k := range fileschema.Kinds() {
		schema := new(jsonschema.Schema)
		all[k.Name] = must(must(schema, json.Unmarshal(k.JSON(), schema)).Resolve(nil))
	}
	return all
})

func decode(text string) (document any, err error) {
	err = yaml.Unmarshal([]byte(text), &document)
	return document, err
}

// kindOf returns the first kind whose schema a document fits.
func kindOf(document any) (fileschema.Kind, error) {
	var errs []error
	for _, k := range fileschema.Kinds() {
		err := schemas()[k.Name].Validate(document)
		if err == nil {
			return k, nil
		}
		errs = append(errs, fmt.Errorf("as %s: %.200w", k.Name, err))
	}
	return fileschema.Kind{}, fmt.Errorf("it fits no schema:\n%w", errors.Join(errs...))
}

// completions returns the documents that a fragment could stand for: whole with
// the fragment's keys at its top, or in the first item of one of its lists.
func completions(whole, fragment any) (documents []any) {
	top, _ := whole.(object)
	keys, ok := fragment.(object)
	if top == nil || !ok {
		return nil
	}
	documents = append(documents, merged(top, keys))
	for name, value := range top {
		if list, _ := value.([]any); len(list) > 0 {
			if first, ok := list[0].(object); ok {
				documents = append(documents, merged(top, object{name: []any{merged(first, keys)}}))
			}
		}
	}
	return documents
}

func merged(base, over object) object {
	all := object{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// usualPath is where a file of a kind is looked for.
func usualPath(env kit.Env, k fileschema.Kind) string {
	for _, own := range []kit.UserFile{kit.RegistryFile, kit.OverridesFile, kit.ConsentFile} {
		if path := env.Path(own); filepath.Base(path) == k.File {
			return path
		}
	}
	return filepath.Join(env.Dir, k.File)
}

func write(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600))
}

// load gives text to the real loader of its kind, and leaves the file there as it was.
func load(env kit.Env, k fileschema.Kind, text string) error {
	registry, err := kit.LoadRegistry(env)
	if err != nil {
		return err
	}
	path := usualPath(env, k)
	if old, err := os.ReadFile(path); err == nil {
		defer func() { _ = write(path, string(old)) }() // The write below fails first.
	} else {
		defer os.Remove(path)
	}
	if err := write(path, text); err != nil {
		return err
	}
	return loadFile(env, registry, k.Name, path)
}

func loadFile(env kit.Env, registry *route.Registry, kind, path string) (err error) {
	switch kind {
	case "jobs":
		_, err = kit.LoadJobs(env, registry, path, nil)
	case "pipeline":
		_, err = kit.LoadPipeline(env, registry, path, env.Dir, nil)
	case "agent":
		_, err = env.LoadConfig(path)
	case "registry", "overrides":
		_, err = kit.LoadRegistry(env)
	case "consent":
		_, err = kit.LoadConsent(env)
	case "models":
		_, err = kit.ParseProject(path, must(os.ReadFile(path)), registry)
	case "selections":
		project := must(kit.ParseProject("models.yaml", must(os.ReadFile(strings.Replace(path, ".local", "", 1))), registry))
		_, err = kit.ParsePersonal(must(os.ReadFile(path)), project)
	case "council", "roster":
		// Each needs the other.
		if _, _, err = kit.Scaffold(env.Dir, ".agent-kit", kit.StarterCouncil()); err == nil {
			_, err = kit.LoadCouncil(env, registry)
		}
	default:
		err = fmt.Errorf("the kind %s has no loader here", kind)
	}
	return err
}
