package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
)

// maxInputFile is far over the limit on an answer, to leave room for white space.
const maxInputFile = 16 * interrupt.MaxInputBytes

func (a *app) jobsResolve() *cobra.Command {
	var (
		input, inputFile string
		reject           bool
		decision         durable.Decision
	)
	cmd := &cobra.Command{
		Use: "resolve RUN ID", Short: "Answer or reject the question of a waiting job", Args: cobra.ExactArgs(2),
		Example: `  llm-kit jobs resolve nightly 3f9c1a07b2de --input '{"approved": true}'`,
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			decision.By = cmp.Or(decision.By, a.settings.Env.Get("USER"), a.settings.Env.Get("USERNAME"))
			switch {
			case reject:
				decision.Action = interrupt.Reject
				return nil
			case cmd.Flags().Changed("reason"):
				return errors.New("--reason goes only with --reject")
			case cmd.Flags().Changed("input-file"):
				input, err = readInputFile(inputFile)
			}
			// The space keeps an empty answer from meaning null.
			decision.Action, decision.Input = interrupt.Answer, []byte(input+" ")
			return orExit(exitRunner, err)
		},
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
			resolved, err := job.Resolve(ctx, engine, args[0], args[1], decision)
			if refusal, refused := errors.AsType[*job.Refusal](err); refused {
				if refusal.Message = a.settings.Redactor.String(refusal.Message); a.wantsJSON() {
					err = cmp.Or(a.printJSON(refusal), err)
				}
				return exit(exitFailed, err)
			}
			if err != nil {
				return err
			}
			if resolved.State == durable.Waiting {
				defer a.notef("Unless the run is still going, go on with: %s", a.jobsCommand("resume", resolved.Run))
			}
			if !a.wantsJSON() {
				return a.printTable([]string{"JOB", "STATE", "DECISION"}, [][]string{{resolved.JobID, resolved.State, resolved.Outcome}})
			}
			return a.printJSON(struct {
				*job.Resolved
				Store string `json:"store"`
			}{resolved, a.settings.StorePath()})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&input, "input", "", "the answer, as `JSON`")
	flags.StringVar(&inputFile, "input-file", "", "read the answer from `FILE`")
	flags.BoolVar(&reject, "reject", false, "say no, which ends the job")
	flags.StringVar(&decision.Reason, "reason", "", "the `TEXT` to record with a rejection")
	flags.StringVar(&decision.By, "by", "", "the `NAME` to record as who decided (default $USER)")
	cmd.MarkFlagsOneRequired("input", "input-file", "reject")
	cmd.MarkFlagsMutuallyExclusive("input", "input-file", "reject")
	return cmd
}

func readInputFile(path string) (string, error) {
	text, err := textfile.ReadFile(path, maxInputFile)
	return string(text), err
}
