package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// Report is how a pipeline stands.
type Report struct {
	Rows Rows
	// Failures groups the failed rows by reason, commonest first.
	Failures []Failure
	// Forecast is of the work that a run would do next.
	Forecast Forecast
	// Obstacle says why the output may not be replaced, if so.
	Obstacle error
	// Run is the latest run, if there has been one.
	Run *durable.Summary
	// Left is what the cap leaves for the forecast work.
	Left money.USD
	// Stopped means that the pass was drained or cancelled, or its context ended.
	Stopped bool
	// Batches is how many a provider still has.
	Batches int
	// Trial is set by a pass with a sample.
	Trial *Trial
}

// Rows counts the input's rows in two ways, each of which adds up to Total.
type Rows struct {
	Total int `json:"total"`

	// By their status in the output.
	OK      int `json:"ok"`
	Failed  int `json:"failed"`
	Pending int `json:"pending"`

	// By where they stand. Fresh rows have all their answers. Stale ones had them
	// in the last output, and something has changed since. Missing ones had not,
	// or failed. Edited ones, whatever else they are, have a cell of a person's.
	Fresh   int `json:"fresh"`
	Stale   int `json:"stale"`
	Missing int `json:"missing"`
	Edited  int `json:"edited"`
}

// Failure is a reason for which rows failed.
type Failure struct {
	Reason string `json:"reason"`
	Rows   int    `json:"rows"`
	// Line is the first such row's.
	Line int `json:"line"`
}

// maxReasons is how many different reasons are told apart.
const maxReasons = 100

// Trial is the rows of a sample, as they would be in the output.
type Trial struct {
	Columns []string
	// Inputs is how many of the columns are the input's.
	Inputs int
	Rows   [][]table.Cell
}

// Labels counts the values in each of the steps' columns where some repeat.
func (t *Trial) Labels() map[string]map[string]int {
	labels, status := map[string]map[string]int{}, slices.Index(t.Columns, StatusColumn)
	for i := t.Inputs; i < status; i++ {
		counts, answers := map[string]int{}, 0
		for _, cells := range t.Rows {
			if cells[status].Text == OK {
				counts[cells[i].Text]++
				answers++
			}
		}
		if len(counts) < answers {
			labels[t.Columns[i]] = counts
		}
	}
	return labels
}

// tally gathers a report from the rows of one walk.
type tally struct {
	*session
	Report
	forecaster *forecaster
	reasons    map[string]Failure
	blamed     failedRows
	matched    map[rowID]bool
	// done holds the sorted ids of the rows that were ok in the last output.
	done []rowID
	// progress is that of the rows which the pass is limited to.
	progress Progress
}

// survey walks the input and reports on it. Each, if set, sees every row too.
func (s *session) survey(ctx context.Context, each func(*row) error) (*tally, error) {
	t := &tally{session: s, forecaster: newForecaster(s), reasons: map[string]Failure{}, matched: map[rowID]bool{}}
	err := s.walk(ctx, func(r *row) error {
		if err := t.count(ctx, r); err != nil || each == nil {
			return err
		}
		return each(r)
	})
	if err != nil {
		return nil, err
	}
	t.Failures = slices.SortedFunc(maps.Values(t.reasons), func(a, b Failure) int { return cmp.Or(b.Rows-a.Rows, a.Line-b.Line) })
	t.Forecast, t.Obstacle = t.forecaster.forecast(), cmp.Or(s.obstacle, s.orphans(t.matched))
	t.forecaster, t.done = nil, nil // They grow with the rows, and a report outlives its walk.
	return t, nil
}

func (t *tally) count(ctx context.Context, r *row) (err error) {
	rows, due := &t.Rows, t.due(r)
	status, reason := r.status()
	t.forecaster.add(r, due)
	rows.Total++
	switch status {
	case OK:
		rows.OK++
	case Pending:
		rows.Pending++
	default:
		rows.Failed++
		t.blame(r.Line, reason)
	}
	if due || t.chosen(r) && !t.pass.Retry {
		t.progress.add(status, due)
	}

	if status == Pending && t.done == nil {
		t.done, err = t.rowsThatWereOK(ctx)
	}
	switch _, was := slices.BinarySearch(t.done, r.id); {
	case r.edit != nil:
		rows.Edited++
		t.matched[r.id] = true
	case status == OK:
		rows.Fresh++
	case status == Pending && was:
		rows.Stale++
	default:
		rows.Missing++
	}
	return err
}

func (t *tally) blame(line int, reason string) {
	t.blamed.add(line, reason)
	reason = canon.Cut(reason, 300)
	if _, known := t.reasons[reason]; !known && len(t.reasons) >= maxReasons {
		reason = "other reasons"
	}
	f := t.reasons[reason]
	t.reasons[reason] = Failure{reason, f.Rows + 1, cmp.Or(f.Line, line)}
}
