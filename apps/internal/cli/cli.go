// Package cli is the llm-kit command line. A command parses its arguments, calls
// the domain and prints. Results go to stdout, and all else to stderr.
package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/machine"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/redact"
)

// The exit codes that all verbs share.
const (
	exitFailed      = 1   // The work failed.
	exitUsage       = 2   // The command line is wrong.
	exitRunner      = 3   // The runner failed, or a file is invalid.
	exitWaiting     = 4   // The work waits on a person or on budget.
	exitInterrupted = 130 // A signal stopped the work.
)

// app is what every command has.
type app struct {
	args           []string
	stdin          *os.File
	stdout, stderr *os.File
	// settings is filled in by flags.
	settings wire.Settings
	json     bool
}

// Main runs the command line and returns its exit code.
func Main(args []string) int {
	a := &app{args: args, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, settings: wire.Settings{Redactor: redact.New()}}
	a.settings.StorePaused = func(cause error) { a.notef("Waiting for the store, for up to 15 minutes: %v", cause) }
	var err error
	if a.settings.Env, err = kit.SystemEnv(); err != nil {
		return a.report(exit(exitRunner, err), nil)
	}
	root := a.root()
	// Cobra's own --version would read the build's details on every start, and print them differently.
	if len(args) > 0 && args[0] == "--version" {
		args = append([]string{"version"}, args[1:]...)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(context.Background())
	return a.report(err, cmd)
}

// The groups in which help lists the verbs.
const (
	groupEveryday   = "everyday"
	groupCalls      = "calls"
	groupUnattended = "unattended"
	groupServing    = "serving"
)

func (a *app) root() *cobra.Command {
	root := group("llm-kit", "Run LLM work that nobody is watching")
	root.Example = `  llm-kit init --quickstart && llm-kit jobs run quickstart/jobs.yaml
  llm-kit doctor
  llm-kit ask -m ollama/llama3.2 "Why is the sky blue?"`
	root.SilenceErrors, root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true, true
	add := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	add(groupEveryday, "Everyday:", a.ask(), a.chat(), a.initProject(), a.runs(), a.usage(), a.doctor(), a.fileSchema(), a.version())
	add(groupCalls, "Calls:", a.completion(), a.models(), a.consent(), a.account(), a.credential(), a.provider(), a.mcp())
	add(groupUnattended, "Unattended:", a.jobs(), a.pipeline(), a.orchestrate(), a.supervise())
	add(groupServing, "Serving:", a.frontdoor(), a.studio(), a.token())
	root.AddCommand(shellCompletion())
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Example = "  llm-kit help jobs run"
	}
	return root
}

// group returns a command that only holds others. Its example is the first one's, unless it is given its own.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs,
		// Left to itself, cobra answers a misspelt verb with help and exit 0.
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				cmd.SetOut(cmd.ErrOrStderr())
				return exit(exitUsage, cmd.Help())
			}
			return unknownVerb(cmd, args[0])
		},
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
	}
	if cmd.AddCommand(commands...); len(commands) > 0 {
		cmd.Example = commands[0].Example
	}
	return cmd
}

func shellCompletion() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use: "shell-completion bash|zsh|fish|powershell", Short: "Print a shell's completion script",
		Example: "  source <(llm-kit shell-completion bash)", ValidArgs: shells,
		Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			return map[string]func(io.Writer) error{
				"bash":       func(w io.Writer) error { return root.GenBashCompletionV2(w, true) },
				"zsh":        root.GenZshCompletion,
				"fish":       func(w io.Writer) error { return root.GenFishCompletion(w, true) },
				"powershell": root.GenPowerShellCompletionWithDesc,
			}[args[0]](cmd.OutOrStdout())
		},
	}
}

// exitError ends a command with a code. Any other error is one of usage.
type exitError struct {
	code int
	// cause is nil if all has been said.
	cause error
}

func exit(code int, cause error) error { return &exitError{code, cause} }

func (e *exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

// orExit gives err an exit code, unless it is nil or has one.
func orExit(code int, err error) error {
	if _, has := errors.AsType[*exitError](err); has || err == nil {
		return err
	}
	return exit(code, err)
}

// report prints how a command ended, and returns its exit code.
func (a *app) report(err error, cmd *cobra.Command) int {
	if err == nil {
		return 0
	}
	e, hasCode := errors.AsType[*exitError](err)
	if !hasCode {
		err = explainUsage(cmd, err)
	}
	if text := machine.Describe(err); text != "" {
		a.notef("llm-kit: %s", text)
	}
	if hasCode {
		a.advise(context.Background(), cmd, err)
		return e.code
	}
	a.notef("See '%s --help'.", cmd.CommandPath())
	return exitUsage
}
