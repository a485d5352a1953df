package main

import "context"

// benchStart times the whole process of llm-kit --help.
func benchStart(ctx context.Context, r *rig) error {
	wall := func(program string) func() (float64, error) {
		return func() (float64, error) {
			e, err := execute(r.command(ctx, program, "--help"))
			return milliseconds(e.wall), err
		}
	}
	m, err := medians(301, wall(r.llmKit), wall(r.peer("empty")))
	if err != nil {
		return err
	}
	row{measure: "`llm-kit --help`, ms", ours: m[0], against: "An empty Go program", theirs: m[1], lessIsBetter: true, target: 0.1}.print()
	return nil
}
