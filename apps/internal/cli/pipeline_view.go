package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// shownReasons is how many reasons for failure a terminal is shown.
const shownReasons = 5

func (v *pipelineVerb) printReport(p *pipeline.Pipeline, report *pipeline.Report) error {
	if report.Obstacle != nil {
		v.notef("A run would stop: %v.", report.Obstacle)
	}
	if v.wantsJSON() {
		return v.printJSON(reportJSON(p, report))
	}
	if report.Trial != nil {
		if err := v.printTrial(report.Trial); err != nil {
			return err
		}
	}
	rows := report.Rows
	lines := [][2]string{{"Output", fmt.Sprint(p.Output)}}
	if v.cmd.Name() == "plan" {
		lines = append(lines, [2]string{"Rows", fmt.Sprintf("%d: %d fresh, %d stale, %d missing, %d edited by a person",
			rows.Total, rows.Fresh, rows.Stale, rows.Missing, rows.Edited)})
	} else {
		lines = append(lines, [2]string{"Rows", fmt.Sprintf("%d: %d ok, %d failed, %d pending", rows.Total, rows.OK, rows.Failed, rows.Pending)})
		if rows.Edited > 0 {
			lines = append(lines, [2]string{"Edits", "kept in " + plural(rows.Edited, "row")})
		}
	}
	if report.Forecast.Calls > 0 || v.cmd.Name() == "plan" {
		lines = append(lines, [2]string{"To do", describeForecast(report.Forecast)})
	}
	if run := report.Run; run != nil {
		spend := describeSpend(budget.Cost{Spent: run.Totals.Spent, Held: run.Totals.Held})
		lines = append(lines, [2]string{"Run", fmt.Sprintf("%s, %s: %s, %s", run.ID, run.Status, spend, describeCap(run.Cap))})
	}
	if report.Batches > 0 {
		lines = append(lines, [2]string{"Batches", fmt.Sprint(report.Batches, " with the provider")})
	}
	for _, f := range report.Failures[:min(len(report.Failures), shownReasons)] {
		lines = append(lines, [2]string{"Failed", fmt.Sprintf("%s, first on line %d: %s", plural(f.Rows, "row"), f.Line, f.Reason)})
	}
	for _, line := range lines {
		if _, err := fmt.Fprintf(v.stdout, "%-8s %s\n", line[0], oneLine(line[1])); err != nil {
			return err
		}
	}
	return nil
}

// printTrial shows each row's answers beside its longest input cell, and then the labels.
func (v *pipelineVerb) printTrial(t *pipeline.Trial) error {
	status := slices.Index(t.Columns, pipeline.StatusColumn)
	room := max(width(v.stdout)/(status-t.Inputs+1), 16)
	var rows [][]string
	for _, cells := range t.Rows {
		longest := slices.MaxFunc(cells[:t.Inputs], func(a, b table.Cell) int { return len(a.Text) - len(b.Text) })
		row := []string{clip(oneLine(longest.Text), room)}
		for _, c := range cells[t.Inputs:status] {
			row = append(row, clip(oneLine(c.Text), room))
		}
		rows = append(rows, append(row, cells[status+1].Text))
	}
	if err := v.printTable(slices.Concat([]string{"ROW"}, t.Columns[t.Inputs:status], []string{""}), rows); err != nil {
		return err
	}
	labels := t.Labels()
	for _, column := range t.Columns {
		counts := labels[column]
		if counts == nil {
			continue
		}
		var parts []string
		for _, label := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
			parts = append(parts, clip(oneLine(label), room)+" "+strconv.Itoa(counts[label]))
		}
		fmt.Fprintf(v.stdout, "\n%s: %s\n", oneLine(column), strings.Join(parts, ", "))
	}
	_, err := fmt.Fprintln(v.stdout)
	return err
}

func describeForecast(f pipeline.Forecast) string {
	if f.Calls == 0 {
		return "no calls"
	}
	if f.Cost == 0 && len(f.Unpriced) > 0 {
		return fmt.Sprintf("%s, at an unknown cost: the registry has no price for %s", plural(f.Calls, "call"), strings.Join(f.Unpriced, " or "))
	}
	text := fmt.Sprintf("%s, about %s", plural(f.Calls, "call"), f.Cost)
	if f.Time > 0 {
		text += " and " + max(f.Time.Round(time.Second), time.Second).String()
	}
	if len(f.Unpriced) > 0 {
		text += ", not counting " + strings.Join(f.Unpriced, " and ") + " for want of a price"
	}
	if !f.Measured {
		text += " (a guess: plan --sample measures it)"
	}
	return text
}

func reportJSON(p *pipeline.Pipeline, r *pipeline.Report) map[string]any {
	f := r.Forecast
	forecast := map[string]any{
		"calls": f.Calls, "cost_usd": f.Cost, "measured": f.Measured, "seconds": nil,
		"over_cap": f.Exceeds(r.Left), "unpriced": append([]string{}, f.Unpriced...),
	}
	if f.Time > 0 {
		forecast["seconds"] = f.Time.Seconds()
	}
	view := map[string]any{
		"output": fmt.Sprint(p.Output), "rows": r.Rows, "failures": append([]pipeline.Failure{}, r.Failures...),
		"forecast": forecast, "open_batches": r.Batches, "run": nil, "obstacle": nil,
	}
	if r.Obstacle != nil {
		view["obstacle"] = r.Obstacle.Error()
	}
	if run := r.Run; run != nil {
		var limit *money.USD
		if run.Cap != money.Unlimited {
			limit = &run.Cap
		}
		view["run"] = map[string]any{
			"id": run.ID, "status": run.Status, "reason": run.Reason, "cap_usd": limit, "spent_usd": run.Totals.Spent, "held_usd": run.Totals.Held,
			"input_tokens": run.Totals.Usage.Prompt(), "output_tokens": run.Totals.Usage.Output,
		}
	}
	if t := r.Trial; t != nil {
		rows := make([]json.RawMessage, len(t.Rows))
		for i, cells := range t.Rows {
			rows[i] = table.AppendObject(nil, t.Columns, cells)
		}
		view["sample"] = map[string]any{"rows": rows, "labels": t.Labels()}
	}
	return view
}
