package agent

import (
	"context"
	"log/slog"
)

// LogEvents returns a subscriber that logs each event at the info level, as
// "runtime." and its type.
func LogEvents(logger *slog.Logger) func(context.Context, Event) {
	return func(ctx context.Context, e Event) {
		attrs := []slog.Attr{slog.String("session", e.Session), slog.Int("turn", e.Turn)}
		for _, field := range [][2]string{
			{"model", e.Model}, {"tool", e.Tool}, {"call_id", e.CallID}, {"stop", string(e.Stop)},
			{"text", e.Text}, {"phase", e.Phase}, {"error", e.Error},
		} {
			if field[1] != "" {
				attrs = append(attrs, slog.String(field[0], field[1]))
			}
		}
		if e.Usage != nil {
			attrs = append(attrs, slog.Int64("input_tokens", e.Usage.Prompt()), slog.Int64("output_tokens", e.Usage.Output),
				slog.String("cost", e.Cost.Total().String()))
		}
		if e.Duration > 0 {
			attrs = append(attrs, slog.Duration("duration", e.Duration))
		}
		logger.LogAttrs(ctx, slog.LevelInfo, "runtime."+string(e.Type), attrs...)
	}
}
