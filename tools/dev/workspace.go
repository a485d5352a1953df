package main

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// prefix starts the path of each of our modules.
const prefix = "github.com/llm-kit-go/llm-kit/"

// workspace is a shell in the directory of go.work.
type workspace struct{ shell }

// module is a shell in one module's directory, with the workspace turned off.
// It sees what an importer would: the workspace hides undeclared imports.
type module struct {
	shell
	path string
}

func (w workspace) modules(ctx context.Context) ([]module, error) {
	list, err := w.output(ctx, "go", "list", "-m", "-f", "{{.Path}} {{.Dir}}")
	if err != nil {
		return nil, err
	}
	var modules []module
	for line := range strings.Lines(list) {
		m := module{shell: w.with("GOWORK=off")}
		m.path, m.dir, _ = strings.Cut(strings.TrimSpace(line), " ")
		modules = append(modules, m)
	}
	return modules, nil
}

// released returns the modules that share the product's version.
func (w workspace) released(ctx context.Context) ([]module, error) {
	modules, err := w.modules(ctx)
	return slices.DeleteFunc(modules, func(m module) bool { return m.path == prefix+"test" || m.path == prefix+"tools" }), err
}

// goInModules runs one go command in every module, and reports all that fail.
func (w workspace) goInModules(ctx context.Context, args ...string) error {
	modules, err := w.modules(ctx)
	for _, m := range modules {
		err = errors.Join(err, m.run(ctx, "go", args...))
	}
	return err
}
