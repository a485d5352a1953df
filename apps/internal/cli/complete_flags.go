package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// completeOptions holds the flags of "completion complete".
type completeOptions struct {
	requestFile, root string
	plain             bool
	consent           route.ConsentChoice

	// The rest describe the call, as a request file would.
	direct                               completion.Direct
	systemFile, promptFile, requirements string
}

// callFlags are those that a request file leaves no room for.
var callFlags = []string{
	"models", "requirements", "max-attempts", "model", "cheap", "system", "system-file", "prompt", "prompt-file",
	"max-tokens", "temperature", "timeout", "max-retries", "effort", "cwd",
}

func (o *completeOptions) addFlags(cmd *cobra.Command) {
	flags, req, task := cmd.Flags(), &o.direct, &o.direct.Task
	flags.StringVar(&o.requestFile, "request-file", "", "read a JSON request from `FILE`, or with - from stdin")
	flags.StringVar(&o.root, "project-root", "", "the project's `DIR` (default the current one)")
	flags.Func("format", "print the result as `json|text` (default json)", func(s string) error {
		if o.plain = s == "text"; s != "text" && s != "json" {
			return errors.New("it must be json or text")
		}
		return nil
	})
	consentFlags(cmd, &o.consent)

	flags.Func("models", "registry `IDS`, in the order to try them", appendIDs(&req.Endpoints))
	flags.StringVar(&o.requirements, "requirements", "", "pass over entries that do not meet these: `JSON`, or a file of it")
	countFlag(cmd, "max-attempts", &req.MaxAttempts, math.MaxInt32, "call at most `N` of the entries")
	flags.StringVar(&req.Model, "model", "", "another model at the entry's endpoint, by `NAME`")
	flags.BoolVar(&req.Cheap, "cheap", false, "use the endpoint's cheap model, if it has one")
	flags.StringVar(&task.System, "system", "", "the system prompt's `TEXT`")
	flags.StringVar(&o.systemFile, "system-file", "", "read the system prompt from `FILE`")
	flags.StringVar(&task.Prompt, "prompt", "", "the prompt's `TEXT`")
	flags.StringVar(&o.promptFile, "prompt-file", "-", "read the prompt from `FILE`")
	countFlag(cmd, "max-tokens", &task.MaxTokens, math.MaxInt32, "cap the output at `N` tokens")
	temperatureFlag(cmd, &task.Temperature)
	durationFlag(cmd, "timeout", &task.Timeout, "give up on a try after `SECONDS`")
	flags.Func("max-retries", "ask an HTTP model again at most `N` times (default 2)", func(s string) error {
		retries, err := strconv.ParseUint(s, 10, 8)
		if task.Tries = int(retries) + 1; err != nil {
			return errors.New("it must be a whole number from 0 to 255")
		}
		return nil
	})
	flags.StringVar(&task.Effort, "effort", "", "how hard to reason: a `LEVEL` such as low or high")
	flags.StringVar(&task.Dir, "cwd", "", "let a coding CLI use its tools in `DIR`")
	cmd.MarkFlagsMutuallyExclusive("system", "system-file")
	cmd.MarkFlagsMutuallyExclusive("prompt", "prompt-file")
}

func (*completeOptions) callFlagsGiven(cmd *cobra.Command) string {
	given := slices.DeleteFunc(slices.Clone(callFlags), func(name string) bool { return !cmd.Flags().Changed(name) })
	if len(given) == 0 {
		return ""
	}
	return "--" + strings.Join(given, ", --")
}

// request fills in what the flags only name.
func (o *completeOptions) request(cmd *cobra.Command, a *app) (req *completion.Direct, err error) {
	req = &o.direct
	if o.requirements != "" {
		if req.Requirements, err = a.readRequirements(o.requirements); err != nil {
			return nil, fmt.Errorf("--requirements: %w", err)
		}
	}
	switch {
	case req.Requirements != nil && len(req.Endpoints) == 0:
		return nil, errors.New("--requirements chooses among --models, and none are given")
	case req.MaxAttempts > 0 && !req.Routed():
		return nil, errors.New("--max-attempts needs several --models, or --requirements")
	}
	if o.systemFile != "" {
		if req.Task.System, err = a.readInput(o.systemFile); err != nil {
			return nil, err
		}
	}
	if !cmd.Flags().Changed("prompt") && (o.promptFile != "-" || !isTerminal(a.stdin)) {
		if req.Task.Prompt, err = a.readInput(o.promptFile); err != nil {
			return nil, err
		}
	}
	if strings.TrimSpace(req.Task.Prompt) == "" {
		return nil, errors.New("there is no prompt: give --prompt, --prompt-file or text on stdin")
	}
	return req, nil
}

// readRequirements takes JSON, or the path of a file that holds it.
func (a *app) readRequirements(text string) (needs route.Requirements, err error) {
	if trimmed := strings.TrimSpace(text); !strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "[") {
		if text, err = a.readInput(text); err != nil {
			return nil, err
		}
	}
	return route.ParseRequirements([]byte(text))
}
