package event_test

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
)

func ExampleEvent_Marshal() {
	line, err := event.Event{
		Seq:      2,
		Identity: event.Identity{RunID: "nightly", UnitID: "lint", AttemptID: "1"},
		Name:     event.Result,
		At:       event.At(time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)),
		Source:   event.Source{Plugin: "jobs"},
		Payload:  map[string]any{"status": "completed", "seconds": 3.0},
	}.Marshal()
	fmt.Println(string(line), err)
	// Output: {"at":"2030-06-01T12:00:00Z","event":"result","identity":{"attempt_id":"1","run_id":"nightly","unit_id":"lint"},"payload":{"seconds":3.0,"status":"completed"},"schema":"plugins-kit.execution-event/v1","seq":2,"source":{"plugin":"jobs"}} <nil>
}

func ExampleTokens_Payload() {
	fmt.Println(event.Tokens{Input: 12}.Payload())
	fmt.Println(event.Tokens{}.Payload() == nil)
	// Output:
	// map[cache_hit_tokens:<nil> input_tokens:12 output_tokens:0 total_tokens:<nil>]
	// true
}

func ExampleWriter_Emit() {
	w := event.NewWriter(os.Stdout)
	done := event.Event{
		Identity: event.Identity{RunID: "nightly"},
		Name:     event.Terminal,
		At:       "2030-06-01T12:00:00Z",
		Source:   event.Source{Plugin: "jobs"},
		Payload:  map[string]any{"state": "done"},
	}
	for range 2 {
		if _, err := w.Emit(done); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// {"at":"2030-06-01T12:00:00Z","event":"terminal","identity":{"run_id":"nightly"},"payload":{"state":"done"},"schema":"plugins-kit.execution-event/v1","seq":0,"source":{"plugin":"jobs"}}
	// invalid event: at /1/event: terminal comes after the terminal event
}

func ExampleReadAll() {
	_, err := event.ReadAll(strings.NewReader(`{"schema":"plugins-kit.execution-event/v1"}`))
	fmt.Println(err)
	// Output: invalid event on line 1: at /seq: the key is required
}
