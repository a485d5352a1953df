package mcp

import (
	"context"
	"encoding/json"
	"maps"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Question is a form that a server asks the user to fill in, while a tool runs.
type Question struct {
	// Server is the configured name of the server that asks.
	Server  string
	Message string
	// Schema is the JSON Schema of the form's fields.
	Schema json.RawMessage
}

// Answer is the user's reply to a [Question]. The zero value declines.
type Answer struct {
	Accept bool
	// Fields must fit the schema. An optional one left out gets its default.
	Fields map[string]any
}

func (c Connector) elicitor(server string) func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	return func(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		declined := &sdk.ElicitResult{Action: "decline"}
		if req.Params.URL != "" { // We offer only forms.
			return declined, nil
		}
		answer, err := c.Elicit(ctx, Question{server, req.Params.Message, encode(req.Params.RequestedSchema)})
		if err != nil || !answer.Accept {
			return declined, err
		}
		// The SDK fills in defaults, in place and only in a map that exists.
		fields := map[string]any{}
		maps.Copy(fields, answer.Fields)
		return &sdk.ElicitResult{Action: "accept", Content: fields}, nil
	}
}
