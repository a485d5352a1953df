package overview

import (
	"context"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Spend is what runs and the front door's keys have cost.
type Spend struct {
	Days  []string    `json:"days" doc:"Every date of the period, in UTC"`
	Lines []SpendLine `json:"lines"`
}

// SpendLine is a day's total for one key and model.
type SpendLine struct {
	Day    string    `json:"day"`
	Key    string    `json:"key" doc:"The front door key, or empty for runs"`
	Model  string    `json:"model"`
	Spent  money.USD `json:"spent_usd"`
	Held   money.USD `json:"held_usd"`
	Input  int64     `json:"input_tokens"`
	Output int64     `json:"output_tokens"`
}

// Spend returns the spend of the last days, today included.
func (v *Viewer) Spend(ctx context.Context, days int) (Spend, error) {
	since := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-days)
	spend := Spend{Lines: []SpendLine{}}
	for day := range days {
		spend.Days = append(spend.Days, since.AddDate(0, 0, day).Format(time.DateOnly))
	}
	charges, err := v.Store.Charges(ctx, since)
	if err != nil {
		return spend, err
	}
	usage, err := v.Store.Usage(ctx, since)
	for _, l := range slices.Concat(charges, usage) {
		spend.Lines = append(spend.Lines, SpendLine{l.Day, l.Key, l.Model, l.Spent, l.Held, l.Usage.Prompt(), l.Usage.Output})
	}
	return spend, err
}
