package coding

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

type writeArguments struct {
	Path    string `json:"path"`
	Content string `json:"content" jsonschema:"the whole file"`
}

func (p *Plugin) write(ctx context.Context, in writeArguments) (string, error) {
	return fmt.Sprintf("Wrote %d bytes to %s.", len(in.Content), in.Path), p.cfg.Files.Write(ctx, in.Path, []byte(in.Content))
}

type editArguments struct {
	Path string `json:"path"`
	Old  string `json:"old" jsonschema:"the exact text to replace, with enough around it to occur only once"`
	New  string `json:"new" jsonschema:"the text to put in its place"`
	All  bool   `json:"all,omitempty" jsonschema:"replace every occurrence"`
}

func (p *Plugin) edit(ctx context.Context, in editArguments) (string, error) {
	text, err := p.text(ctx, in.Path)
	if err != nil {
		return "", err
	}
	// Models write "\n" whatever the file has.
	if lines := strings.Count(text, "\n"); lines > 0 && lines == strings.Count(text, "\r\n") {
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		in.Old, in.New = crlf.Replace(in.Old), crlf.Replace(in.New)
	}
	n := strings.Count(text, in.Old)
	switch {
	case in.Old == "":
		return "", errors.New("old is empty: give the text to replace")
	case n == 0:
		return "", fmt.Errorf("old is not in %q: read the file, and copy the text exactly", in.Path)
	case !in.All && strings.Index(text, in.Old) != strings.LastIndex(text, in.Old):
		return "", fmt.Errorf("old is in %q more than once: add the lines around it, or set all", in.Path)
	case int64(len(text))+int64(n)*int64(len(in.New)-len(in.Old)) > workspace.MaxFile:
		return "", fmt.Errorf("%q would be larger than %d MiB", in.Path, workspace.MaxFile>>20)
	}
	return fmt.Sprintf("Replaced %d in %s.", n, in.Path), p.cfg.Files.Write(ctx, in.Path, []byte(strings.ReplaceAll(text, in.Old, in.New)))
}
