// Package toolserver is the port to programs and services that offer tools
// through the Model Context Protocol (MCP).
package toolserver

import (
	"context"
	"encoding/json"
)

// Connector reaches tool servers. It is safe for concurrent use.
type Connector interface {
	// Connect starts or dials the server and shakes hands. It refuses a server
	// that fails [Server.Check]. ctx bounds only the connecting; if that fails,
	// nothing is left running.
	Connect(ctx context.Context, server Server) (Conn, error)
}

// Conn is a connection to one server. It is safe for concurrent use.
type Conn interface {
	// Tools returns all that the server offers, allowed or not, each name once.
	// [Server.Expose] picks those that a model may see.
	Tools(ctx context.Context) ([]Tool, error)
	// Call runs a tool, named as the server names it, with a JSON object of
	// arguments. It refuses a tool that is not among the server's AllowedTools.
	// A tool that ran and failed is a result, not an error.
	Call(ctx context.Context, tool string, arguments json.RawMessage) (Result, error)
	// Close ends the connection. When it returns, a server that Connect started
	// is gone, with all that it started.
	Close() error
}

// Tool is a tool as its server describes it.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of its arguments.
	Schema json.RawMessage
	Hints  Hints
}

// Hints are the annotations that a server set to true. They are its own claims:
// they inform a judgement of risk, and grant nothing.
type Hints struct {
	ReadOnly    bool
	Destructive bool
	Idempotent  bool
	OpenWorld   bool
}

// Risk is how much harm a tool may do.
type Risk string

// The risks.
const (
	RiskRead        Risk = "read"
	RiskWrite       Risk = "write"
	RiskNetwork     Risk = "network"
	RiskDestructive Risk = "destructive"
)

// Risk returns the gravest risk that the hints admit. With none it is [RiskWrite].
func (h Hints) Risk() Risk {
	switch {
	case h.Destructive:
		return RiskDestructive
	case h.OpenWorld:
		return RiskNetwork
	case h.ReadOnly:
		return RiskRead
	default:
		return RiskWrite
	}
}

// Result is what a tool returned.
type Result struct {
	// Text is the content for a model. Images, audio and other binary content
	// are named in it, not included.
	Text string
	// IsError means that the tool failed, and Text says why.
	IsError bool
}
