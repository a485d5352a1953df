package kit

import (
	"context"
	_ "embed" // For the templates.
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// StarterJobs is a job file for fixing bugs, which is refused until its prompt is written.
//
//go:embed templates/jobs.yaml
var StarterJobs string

// StarterRegistry is a registry whose entries are all commented out.
//
//go:embed templates/model-endpoints.yaml
var StarterRegistry string

//go:embed templates/pipeline.yaml
var pipelineTemplate string

// StarterPipeline returns a pipeline file, for the current directory, that classifies
// a table by its wordiest column.
func StarterPipeline(ctx context.Context, env Env, file tablefile.File) (string, error) {
	path, input := file.Path, strconv.Quote(file.Path)
	if file.Sheet != "" {
		input += "\nsheet: " + strconv.Quote(file.Sheet)
	}
	if file.Encoding != "" {
		input += "\nencoding: " + strconv.Quote(file.Encoding)
	}
	file.Path = env.Abs(env.Dir, path)
	columns, err := surveyColumns(ctx, file)
	if err != nil {
		return "", err
	}
	const listed = 20
	var slots []string
	key, field := "# key: id                       # the column that tells rows apart", "label"
	for i, c := range slices.Backward(columns) {
		if c.isKey() {
			key = "key: " + strconv.Quote(c.name)
		}
		if i < listed {
			slots = slices.Insert(slots, 0, "${"+strings.Join(strings.Fields(c.name), " ")+"}")
		}
	}
	for slices.ContainsFunc(columns, func(c column) bool { return strings.EqualFold(c.name, field) }) {
		field = "new_" + field
	}
	wordiest := slices.MaxFunc(columns, func(a, b column) int { return a.bytes - b.bytes }).name
	ext := filepath.Ext(path)
	return fmt.Sprintf(pipelineTemplate, input, strconv.Quote(strings.TrimSuffix(path, ext)+"-labelled"+ext),
		key, strings.Join(slots, ", "), strconv.Quote(wordiest+": ${"+wordiest+"}"), field), nil
}

// column is what the first rows of a table show of one.
type column struct {
	name  string
	bytes int
	seen  map[string]bool
	// ambiguous means that a cell was empty or repeated.
	ambiguous bool
}

func (c column) isKey() bool {
	words := strings.FieldsFunc(strings.ToLower(c.name), func(r rune) bool { return strings.ContainsRune(" _-", r) })
	return !c.ambiguous && slices.Contains(words, "id")
}

func surveyColumns(ctx context.Context, source table.Source) (columns []column, err error) {
	const surveyed = 1000
	reader, err := source.Open(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	for _, name := range reader.Columns() {
		columns = append(columns, column{name: name, seen: map[string]bool{}})
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("%s has no columns", source)
	}
	for range surveyed {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for i, cell := range row.Cells[:min(len(row.Cells), len(columns))] {
			c := &columns[i]
			if c.bytes += len(cell.Text); c.isKey() {
				c.ambiguous, c.seen[cell.Text] = cell.Text == "" || c.seen[cell.Text], true
			}
		}
	}
	return columns, nil
}
