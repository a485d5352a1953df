package builtin

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
)

type timeArguments struct {
	Timezone string `json:"timezone,omitempty" jsonschema:"IANA name such as Europe/Paris; UTC if left out"`
}

// Time returns the plugin "time", whose tool get_current_time reads the clock.
// A program for machines with no zone database should import time/tzdata.
func Time() agent.Plugin {
	return agent.NewPlugin("time", "The current date and time in any time zone.",
		agent.NewTool("get_current_time", "Get the current date and time, as ISO 8601.", currentTime).Repeatable())
}

func currentTime(_ context.Context, in timeArguments) (string, error) {
	zone, err := time.LoadLocation(cmp.Or(in.Timezone, "UTC"))
	if err != nil {
		return "", fmt.Errorf("%q is not a time zone: use an IANA name such as Europe/Paris", in.Timezone)
	}
	return time.Now().In(zone).Format("2006-01-02T15:04:05-07:00"), nil
}
