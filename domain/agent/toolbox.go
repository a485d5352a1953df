package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// toolbox is the tools that an agent offers. What is offered and what can be
// run are one list, so a withheld tool is simply unknown.
type toolbox struct {
	byName  map[string]*offered
	names   []string
	schemas []*llm.Tool
	// plugins leaves out those that had tools and lost them all to the lists.
	plugins []Plugin
}

// offered is a tool that is ready to run.
type offered struct {
	Tool
	// plugin is empty for one of Config.Tools.
	plugin    string
	arguments *schema.Schema
}

func (o *offered) origin() string {
	if o.plugin == "" {
		return "Config.Tools"
	}
	return "plugin " + o.plugin
}

// UnknownToolError is a name in Allow, Deny or Approve that no tool has.
type UnknownToolError struct {
	// List is "allow", "deny" or "approve".
	List, Name string
	Known      []string
}

func (e *UnknownToolError) Error() string {
	return fmt.Sprintf("the %s list names %q, and there is no such tool: %s", e.List, e.Name, spell.Hint(e.Name, e.Known))
}

func (b *toolbox) fill(cfg *Config) error {
	all, err := gather(cfg)
	if err != nil {
		return err
	}
	if err := checkLists(cfg, all); err != nil {
		return err
	}
	b.byName = map[string]*offered{}
	hasTools := map[string]bool{}
	for _, t := range all {
		kept := (cfg.Allow == nil || slices.Contains(cfg.Allow, t.Name)) && !slices.Contains(cfg.Deny, t.Name)
		if hasTools[t.plugin] = hasTools[t.plugin] || kept; !kept {
			continue
		}
		if slices.Contains(cfg.Approve, t.Name) {
			t.Tool = t.NeedsApproval()
		}
		if err := t.compile(); err != nil {
			return fmt.Errorf("tool %s of %s: %w", t.Name, t.origin(), err)
		}
		b.byName[t.Name], b.names = t, append(b.names, t.Name)
		b.schemas = append(b.schemas, &llm.Tool{Name: t.Name, Description: t.Description, Parameters: t.arguments.Raw()})
	}
	for _, p := range cfg.Plugins {
		if has, had := hasTools[p.Name()]; has || !had {
			b.plugins = append(b.plugins, p)
		}
	}
	return nil
}

// gather returns every tool, with names that are valid and distinct.
func gather(cfg *Config) ([]*offered, error) {
	var all []*offered
	for _, t := range cfg.Tools {
		all = append(all, &offered{Tool: t})
	}
	for i, p := range cfg.Plugins {
		switch {
		case p == nil || p.Name() == "" || p.Summary() == "":
			return nil, fmt.Errorf("plugin %d needs a name and a summary", i+1)
		case slices.ContainsFunc(cfg.Plugins[:i], func(q Plugin) bool { return q.Name() == p.Name() }):
			return nil, fmt.Errorf("two plugins are named %s", p.Name())
		}
		for _, t := range p.Tools() {
			all = append(all, &offered{Tool: t, plugin: p.Name()})
		}
	}
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	byName, states := map[string]*offered{}, map[string]reflect.Type{}
	for _, t := range all {
		switch shared := states[t.plugin]; {
		case t.Name == "" || len(t.Name) > 64 || strings.Trim(t.Name, letters) != "":
			return nil, fmt.Errorf("tool %q of %s: a name is 1 to 64 letters, digits, dashes and underscores", t.Name, t.origin())
		case t.run == nil:
			return nil, fmt.Errorf("tool %s of %s: make it with NewTool, NewStateTool or NewRawTool", t.Name, t.origin())
		case byName[t.Name] != nil:
			return nil, fmt.Errorf("tool %s is declared by both %s and %s", t.Name, byName[t.Name].origin(), t.origin())
		case t.stateType != nil && shared != nil && shared != t.stateType:
			return nil, fmt.Errorf("the tools of %s share one state, which cannot be both %s and %s", t.origin(), shared, t.stateType)
		case t.stateType != nil:
			states[t.plugin] = t.stateType
		}
		byName[t.Name] = t
	}
	return all, nil
}

func checkLists(cfg *Config, all []*offered) error {
	known := make([]string, len(all))
	for i, t := range all {
		known[i] = t.Name
	}
	for _, list := range []struct {
		name  string
		names []string
	}{{"allow", cfg.Allow}, {"deny", cfg.Deny}, {"approve", cfg.Approve}} {
		for _, name := range list.names {
			if !slices.Contains(known, name) {
				return &UnknownToolError{list.name, name, known}
			}
		}
	}
	return nil
}

func (o *offered) compile() (err error) {
	if o.arguments, err = o.schema(); err != nil {
		return err
	}
	var top struct{ Type any }
	if json.Unmarshal(o.arguments.Raw(), &top) != nil || top.Type != nil && top.Type != "object" {
		return errors.New("its arguments must be an object: use a struct, and not a pointer to one")
	}
	return nil
}

// admit returns the tool for a call, or else tells the model why it cannot run.
func (b *toolbox) admit(call *llm.ToolCall) (*offered, string) {
	tool := b.byName[call.Name]
	switch {
	case tool == nil:
		return nil, fmt.Sprintf("There is no tool named %q: %s", call.Name, spell.Hint(call.Name, b.names))
	case call.Broken != "":
		return nil, "The arguments were cut off or were not a JSON object, so the tool was not run. Send them again, whole."
	}
	if err := tool.arguments.Check(call.Arguments); err != nil {
		return nil, "The arguments are not valid, so the tool was not run. " + err.Error()
	}
	return tool, ""
}
