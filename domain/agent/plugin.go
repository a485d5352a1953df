package agent

import "encoding/json"

// Plugin is the tools for one class of problem. One value serves all sessions at
// once, so what belongs to a session goes in the state of a [NewStateTool].
//
// A plugin may also be a [Prompter], a [Configurable] and an [io.Closer].
type Plugin interface {
	// Name is unique among an agent's plugins. A config file picks it by this.
	Name() string
	// Summary is one line that tells the model what the plugin is for.
	Summary() string
	// Tools is called when an agent is made or checked, and not for each turn.
	Tools() []Tool
}

// Prompter is a plugin that adds to the system prompt.
type Prompter interface {
	// Prompt returns a Markdown section on how to use the plugin's tools, or "".
	// It is called for each turn, with the session's [Session.User].
	Prompt(user any) string
}

// Configurable is a plugin that takes settings from a config file.
type Configurable interface {
	// Configure is given a JSON object, before Tools is called.
	Configure(settings json.RawMessage) error
}

// NewPlugin returns a plugin that is nothing but its tools.
func NewPlugin(name, summary string, tools ...Tool) Plugin { return plainPlugin{name, summary, tools} }

type plainPlugin struct {
	name, summary string
	tools         []Tool
}

func (p plainPlugin) Name() string    { return p.name }
func (p plainPlugin) Summary() string { return p.summary }
func (p plainPlugin) Tools() []Tool   { return p.tools }
