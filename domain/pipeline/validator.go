package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// Validator judges an answer with a command, or with a function. It may be run
// more than once for an answer, and for several rows at a time.
type Validator struct {
	// Command reads {"answer": ..., "row": {...}} on its standard input, and accepts
	// by exiting with 0. Otherwise what it printed is the reason. No shell reads it.
	Command []string `json:"command,omitempty"`
	// Dir is where Command runs.
	Dir string `json:"dir,omitempty"`
	// Func returns why it rejects an answer, or "". Its error stops the run.
	Func func(context.Context, Candidate) (reason string, err error) `json:"-"`
	// Version must change when the validator's mind does. Stored answers are then
	// judged again, and only those that it rejects are paid for.
	Version string `json:"version,omitempty"`
}

// Candidate is an answer that awaits a verdict.
type Candidate struct {
	// Answer is JSON if the step has a schema, and otherwise text.
	Answer string
	// Columns and Cells are the input's row.
	Columns []string
	Cells   []table.Cell
}

// Text returns the row's cell in a column, or "".
func (c Candidate) Text(column string) string {
	if i := indexOf(c.Columns, column); i >= 0 {
		return c.Cells[i].Text
	}
	return ""
}

// keptOutput is how many bytes are kept from the end of each of a command's streams.
const keptOutput = 4 << 10

// verdict returns why a step's rules or validators reject an answer, or "".
func (s *session) verdict(ctx context.Context, st *step, r *row, answer string) (reason string, err error) {
	if reason = st.breaches(answer, r.Cells); reason != "" {
		return reason, nil
	}
	candidate := Candidate{Answer: answer, Columns: s.columns[:s.inputs], Cells: r.Cells[:s.inputs]}
	for _, v := range st.Validators {
		if v.Func != nil {
			reason, err = v.Func(ctx, candidate)
		} else {
			reason, err = s.execute(ctx, st, v, candidate)
		}
		if err != nil {
			return "", fmt.Errorf("a validator of step %s could not run: %w", st.ID, err)
		}
		if reason != "" {
			break
		}
	}
	return reason, nil
}

func (s *session) execute(ctx context.Context, st *step, v Validator, c Candidate) (string, error) {
	if s.Launcher == nil {
		return "", errors.New("the runner has no launcher")
	}
	answer := table.Text(c.Answer)
	if st.Schema != nil {
		answer.Kind = table.JSON
	}
	row := table.Cell{Text: string(table.AppendObject(nil, c.Columns, c.Cells)), Kind: table.JSON}
	input := table.AppendObject(nil, []string{"answer", "row"}, []table.Cell{answer, row})
	result, err := s.Launcher.Run(ctx, process.Command{
		Argv: v.Command, Dir: v.Dir, Env: s.Env, Stdin: bytes.NewReader(append(input, '\n')),
		Timeout: st.call.Timeout, MaxOutput: keptOutput,
	})
	output := strings.TrimSpace(strings.TrimSpace(result.Stdout.Text) + "\n" + strings.TrimSpace(result.Stderr.Text))
	switch {
	case result.TimedOut:
		return "its check ran out of time", err
	case result.ExitCode != 0:
		return cmp.Or(output, fmt.Sprint("its check exited with ", result.ExitCode)), err
	}
	return "", err
}
