package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/contracts/modeldecl"
	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// The callers of describe. A session is an agent that starts a coding CLI itself.
const (
	callerSession = "session"
	callerProcess = "process"
)

type describeOptions struct {
	caller, self string
	requirements string
	exclude      []string
	transports   bool
	consent      route.ConsentChoice
}

func (a *app) modelsDescribe() *cobra.Command {
	o := describeOptions{caller: callerSession}
	cmd := &cobra.Command{
		Use: "describe ID...", Short: "Say which of some models could serve now, and who would pay", Args: cobra.MinimumNArgs(1),
		Long: `Say which of some models could serve now, and who would pay. It calls none of them.

The default is the first usable one. With none usable, the exit code is 1.`,
		Example: "  llm-kit models describe sonnet luna --consent\n  llm-kit models describe --caller process ollama/llama3.2,sonnet",
	}
	flags := cmd.Flags()
	flags.Func("caller", "`WHO` will call: session, an agent that starts a coding CLI (default), or process, llm-kit", func(s string) error {
		if o.caller = s; s != callerSession && s != callerProcess {
			return errors.New("it must be session or process")
		}
		return nil
	})
	flags.Func("dispatchable", "with `transport`, a session can also call HTTP models", func(s string) error {
		if o.transports = s == "transport"; !o.transports {
			return errors.New("it must be transport")
		}
		return nil
	})
	flags.StringVar(&o.self, "self", "", "mark the entry or model `ID` as the caller's own")
	flags.StringSliceVar(&o.exclude, "exclude", nil, "rule these `IDS` out")
	o.requirementsFlag(cmd)
	consentFlags(cmd, &o.consent)
	cmd.RunE = a.using(func(ctx context.Context, backends kit.Backends, router *route.Router) error {
		standings, err := a.survey(ctx, backends, router, flags.Args(), o)
		if err != nil {
			return err
		}
		return a.printStandings(standings, o)
	})
	return cmd
}

func (o *describeOptions) requirementsFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.requirements, "requirements", "", "rule out entries that do not meet these: `JSON`, or a file of it")
}

// survey fails unless one of the models is usable.
func (a *app) survey(ctx context.Context, backends kit.Backends, router *route.Router, lists []string, o describeOptions) ([]route.Standing, error) {
	survey := route.Survey{Exclude: o.exclude, Checkup: route.Checkup{Dir: a.settings.Env.Dir}}
	ids, err := modeldecl.Split(strings.Join(lists, ","))
	if err != nil {
		return nil, err
	}
	if _, err := backends.Registry.Resolve(o.exclude); err != nil {
		return nil, err
	}
	if survey.Models, err = backends.Registry.Resolve(ids); err != nil {
		return nil, err
	}
	if survey.Consent, err = a.settings.Env.Consent(o.consent); err != nil {
		return nil, err
	}
	if o.requirements != "" {
		if survey.Needs, err = a.readRequirements(o.requirements); err != nil {
			return nil, fmt.Errorf("--requirements: %w", err)
		}
	}
	survey.Unfit = func(e route.Entry) *route.Skip {
		if o.caller == callerSession && !e.IsHarness() && !o.transports {
			return &route.Skip{Disposition: route.Unroutable, Detail: "a session starts only coding CLIs: pass --caller process, or --dispatchable transport"}
		}
		return nil
	}
	standings := router.Survey(ctx, survey)
	if firstUsable(standings) < 0 {
		return nil, a.noneUsable(standings, o.caller)
	}
	return standings, nil
}

func firstUsable(standings []route.Standing) int {
	return slices.IndexFunc(standings, func(s route.Standing) bool { return s.Disposition == route.Usable })
}

func (a *app) noneUsable(standings []route.Standing, caller string) error {
	fault, views := &route.NoModelError{}, make([]map[string]any, len(standings))
	for i, s := range standings {
		fault.Skipped, views[i] = append(fault.Skipped, s.Skip), viewDisposition(s)
	}
	if !a.wantsJSON() {
		return exit(exitFailed, fault)
	}
	return a.exitWithJSON(exitFailed, map[string]any{"kind": "no-usable-routing-target", "message": fault.Error(), "caller": caller, "dispositions": views})
}

func viewDisposition(s route.Standing) map[string]any {
	view := map[string]any{"id": s.ID, "declared_index": s.Index, "disposition": s.Disposition, "detail": s.Detail, "resets_at": resetsAt(s.Halt)}
	if s.Disposition == route.SwitchedOff {
		view["cost_class"] = orNull(s.Class)
	}
	return view
}

func (a *app) printStandings(standings []route.Standing, o describeOptions) error {
	chosen := firstUsable(standings)
	var rendered, off []map[string]any
	var rows [][]string
	for i, s := range standings {
		rows = append(rows, []string{s.ID, string(s.Disposition), string(s.Class), cmp.Or(s.Detail, s.Reason)})
		if i == chosen {
			rows[i][1] += ", default"
		}
		switch s.Disposition {
		case route.SwitchedOff:
			off = append(off, viewDisposition(s))
		case route.Usable, route.OutOfQuota, route.Unreachable:
			view := viewStanding(s)
			view["declared_index"], view["default"], view["is_self"] = s.Index, i == chosen, o.self == s.ID || o.self == s.Entry.Model
			rendered = append(rendered, view)
		}
	}
	consent := consentNote(o.consent)
	if o.consent.Policy {
		var err error
		if consent["policy"], err = viewConsent(a.settings.Env, o.consent.Scope); err != nil {
			return err
		}
	}
	view := map[string]any{
		"caller": o.caller, "default": standings[chosen].ID, "rendered_entries": rendered, "consent": consent,
		"rule": "Use the default. If it halts, use the next usable entry. Report a spent quota with llm-kit models record-halt ID.",
	}
	if off != nil {
		view["switched_off"] = off
	}
	return a.printEither(view, []string{"ID", "STANDING", "CLASS", "WHY"}, rows)
}

func viewStanding(s route.Standing) map[string]any {
	e := s.Entry
	view := map[string]any{
		"id": e.ID, "kind": entryKind(e), "harness": nil, "model": e.Model, "family": orNull(e.Family), "tier": orNull(e.Tier),
		"usable": s.Disposition == route.Usable, "usability": nil, "reachability": cmp.Or(s.Health.Reach, route.Unchecked),
		"detail": s.Detail, "resets_at": resetsAt(s.Halt), "cost": viewClass(s.Classified),
	}
	if e.IsHarness() {
		view["harness"] = e.Kind
	}
	if s.Disposition == route.OutOfQuota {
		view["usability"] = s.Disposition
	}
	return view
}

func (a *app) modelsResolve() *cobra.Command {
	var lists []string
	var model string
	var cheap bool
	o := describeOptions{caller: callerProcess}
	cmd := &cobra.Command{
		Use: "resolve", Short: "Say which entry, model and effort a call would use", Args: cobra.NoArgs,
		Example: "  llm-kit models resolve --models ollama/llama3.2,sonnet",
		RunE: a.using(func(ctx context.Context, backends kit.Backends, router *route.Router) error {
			e, err := a.firstToServe(ctx, backends, router, lists, o)
			if err == nil {
				e, err = completion.Pick(e, model, cheap)
			}
			if err != nil {
				return err
			}
			return a.printEither(map[string]any{
				"endpoint": e.ID, "kind": entryKind(e), "backend": e.Adapter(), "model": e.Model,
				"effort": orNull(sentEffort(e)), "declared_effort": orNull(e.DefaultEffort), "effort_delivery": viewDelivery(e),
			}, []string{"ID", "KIND", "MODEL", "EFFORT"}, [][]string{{e.ID, e.Kind, e.Model, sentEffort(e)}})
		}),
	}
	cmd.Flags().StringArrayVar(&lists, "models", nil, "take the first usable of these `IDS`, in place of your default")
	cmd.Flags().StringVar(&model, "model", "", "use this `MODEL` of the entry's service")
	cmd.Flags().BoolVar(&cheap, "cheap", false, "use the entry's cheap model, if it has one")
	o.requirementsFlag(cmd)
	return cmd
}

// firstToServe returns the first usable of some models, or with none the default.
func (a *app) firstToServe(ctx context.Context, backends kit.Backends, router *route.Router, lists []string, o describeOptions) (route.Entry, error) {
	switch {
	case len(lists) > 0:
	case o.requirements != "":
		return route.Entry{}, errors.New("--requirements chooses among --models, and none are given")
	case backends.Registry.Default == "":
		return route.Entry{}, errors.New("no model is named: pass --models IDS, or set default: in " + a.settings.Env.Path(kit.RegistryFile))
	default:
		return backends.Endpoint("")
	}
	standings, err := a.survey(ctx, backends, router, lists, o)
	if err != nil {
		return route.Entry{}, err
	}
	return standings[firstUsable(standings)].Entry, nil
}
