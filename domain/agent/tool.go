package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/schema"
)

// maxState bounds a plugin's state, which is stored each time that it changes.
const maxState = 256 << 10

// Tool is a function that the model may call. Make one with [NewTool],
// [NewStateTool] or [NewRawTool].
//
// Its arguments are checked against its schema first. Its error, panic or
// timeout goes back to the model as the result, and the turn goes on.
type Tool struct {
	// Name is 1 to 64 letters, digits, dashes and underscores.
	Name        string
	Description string
	// Timeout replaces the agent's ToolTimeout.
	Timeout time.Duration

	repeatable, serial bool
	approval           func(arguments json.RawMessage) bool
	// schema is a function so that a package-level tool costs nothing at start.
	schema    func() (*schema.Schema, error)
	stateType reflect.Type
	run       func(ctx context.Context, arguments, state json.RawMessage) (result string, next json.RawMessage, err error)
}

// NewTool returns a tool whose arguments are the struct In. A field is required
// unless it is omitempty or omitzero, and its `jsonschema` tag describes it. The
// model gets a string result as it is, and any other as JSON.
func NewTool[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Tool {
	return Tool{
		Name: name, Description: description, schema: schema.For[In],
		run: func(ctx context.Context, arguments, _ json.RawMessage) (string, json.RawMessage, error) {
			result, err := callTyped(ctx, arguments, run)
			return result, nil, err
		},
	}
}

// NewStateTool is [NewTool] for a tool that remembers something for the length
// of a session. The tools of one plugin share one State, which starts as its
// zero value and is kept as JSON. A change counts only if the tool succeeds. The
// tool is [Tool.Serial].
func NewStateTool[State, In, Out any](name, description string, run func(context.Context, *State, In) (Out, error)) Tool {
	return Tool{
		Name: name, Description: description, schema: schema.For[In], serial: true, stateType: reflect.TypeFor[State](),
		run: func(ctx context.Context, arguments, stored json.RawMessage) (string, json.RawMessage, error) {
			var state State
			if stored != nil {
				if err := json.Unmarshal(stored, &state); err != nil {
					return "", nil, fmt.Errorf("its stored state cannot be read: %w", err)
				}
			}
			result, err := callTyped(ctx, arguments, func(ctx context.Context, in In) (Out, error) { return run(ctx, &state, in) })
			if err != nil {
				return "", nil, err
			}
			next, err := durable.Encode(&state)
			if len(next) > maxState {
				err = fmt.Errorf("its state would be %d bytes; the limit is %d", len(next), maxState)
			}
			return result, next, err
		},
	}
}

// NewRawTool returns a tool whose arguments are given by a JSON Schema. An empty
// one takes any object.
func NewRawTool(name, description string, parameters json.RawMessage, run func(context.Context, json.RawMessage) (string, error)) Tool {
	if len(parameters) == 0 {
		parameters = json.RawMessage(`{"type":"object"}`)
	}
	return Tool{
		Name: name, Description: description,
		schema: func() (*schema.Schema, error) { return schema.Compile(parameters) },
		run: func(ctx context.Context, arguments, _ json.RawMessage) (string, json.RawMessage, error) {
			result, err := run(ctx, arguments)
			return result, nil, err
		},
	}
}

func callTyped[In, Out any](ctx context.Context, arguments json.RawMessage, run func(context.Context, In) (Out, error)) (string, error) {
	var in In
	if err := json.Unmarshal(arguments, &in); err != nil {
		return "", fmt.Errorf("its arguments cannot be read, so it was not run: %w", err)
	}
	out, err := run(ctx, in)
	if err != nil {
		return "", err
	}
	if text, ok := any(out).(string); ok {
		return text, nil
	}
	encoded, err := durable.Encode(out)
	if err != nil {
		return "", fmt.Errorf("it ran, but its result has no JSON form: %w", err)
	}
	return string(encoded), nil
}

// Repeatable marks the tool as safe to run twice. Only such a tool is run again
// after a crash or a cancel left its outcome unknown.
func (t Tool) Repeatable() Tool {
	t.repeatable = true
	return t
}

// Serial makes the tool run alone: after the calls that the model put before
// it, and before those that it put after.
func (t Tool) Serial() Tool {
	t.serial = true
	return t
}

// NeedsApproval makes each call wait for a person. See [Session.Approve].
func (t Tool) NeedsApproval() Tool {
	return t.NeedsApprovalIf(func(json.RawMessage) bool { return true })
}

// NeedsApprovalIf makes some calls wait for a person. The function sees valid
// arguments, and must give the same answer for the same ones.
func (t Tool) NeedsApprovalIf(needs func(arguments json.RawMessage) bool) Tool {
	t.approval = needs
	return t
}

// Abort wraps a tool's error so that it ends the turn, as [Aborted], instead of
// going back to the model. The call's outcome is left unknown.
func Abort(err error) error { return abortError{err} }

type abortError struct{ error }

func (e abortError) Unwrap() error { return e.error }
