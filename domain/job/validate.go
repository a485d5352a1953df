package job

import (
	"errors"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/policy"
	"github.com/llm-kit-go/llm-kit/domain/protect"
)

// Fault is something wrong with one job, under the key that a job file has for it.
type Fault struct {
	// Job is the job's index in the file.
	Job int
	Key string
	Err error
}

// Faults returns what is wrong with the way that the jobs' parts fit together.
func (f *File) Faults() (faults []Fault) {
	for i := range f.Jobs {
		if key, err := f.Jobs[i].fault(); err != nil {
			faults = append(faults, Fault{i, key, err})
		}
	}
	return append(faults, f.needFaults()...)
}

func (j *Job) fault() (key string, err error) {
	isolated, checked := j.Workspace.Isolate, len(j.Contract.Command) > 0
	const isolate = "needs a worktree: add workspace: {isolate: true}"
	for _, rule := range []struct {
		key, text string
		broken    bool
	}{
		{"tools", "tools: workspace " + isolate, j.Tools == WorkspaceTools && !isolated},
		{"setup", "setup " + isolate, len(j.Setup.Command) > 0 && !isolated},
		{"prove", "prove " + isolate, j.Prove && !isolated},
		{"workspace", "base_ref " + isolate, j.Workspace.BaseRef != "" && !isolated},
		{"workspace", "isolate needs a directory", isolated && j.Directory == ""},
		{"prove", "prove needs a contract to run", j.Prove && !checked},
		{"tools", "tools: workspace runs the model's commands, so say where: sandbox: {image: NAME} for a container, or sandbox: host for this machine with all your rights",
			j.Tools == WorkspaceTools && j.Sandbox.Image == "" && !j.Sandbox.Host},
		{"sandbox", "a sandbox is an image or the host, not both", j.Sandbox.Image != "" && j.Sandbox.Host},
		{"tools", "tools must be workspace or none", j.Tools != "" && j.Tools != WorkspaceTools && j.Tools != NoTools},
		{"max_steps", "max_steps limits tools: workspace, which this job does not have", j.MaxSteps != 0 && j.Tools != WorkspaceTools},
	} {
		if rule.broken {
			return rule.key, errors.New(rule.text)
		}
	}
	for _, glob := range j.Protect {
		if err := protect.CheckGlob(glob); err != nil {
			return "protect", fmt.Errorf("protect: %w", err)
		}
	}
	return "", nil
}

// validate holds a Go program's jobs to what the file loader asks of a file.
func (f *File) validate() error {
	if len(f.Jobs) == 0 {
		return errors.New("there are no jobs")
	}
	if _, err := policy.ParseRules(f.DisallowedTools); err != nil {
		return fmt.Errorf("disallowed_tools: %w", err)
	}
	seen := make(map[string]bool, len(f.Jobs))
	var faults []Fault
	for i := range f.Jobs {
		j := &f.Jobs[i]
		err := durable.CheckUnitID(j.ID)
		switch {
		case seen[j.ID]:
			err = errors.New("another job has this id")
		case j.Prompt.User == "":
			err = errors.New("it has no prompt")
		case len(j.Contract.Command) == 0 && j.Schema == nil:
			err = errors.New("nothing checks its answer: give it a contract or a schema")
		}
		if seen[j.ID] = true; err != nil {
			faults = append(faults, Fault{Job: i, Err: err})
		}
	}
	if faults = slices.Concat(faults, f.Faults()); len(faults) > 0 {
		return fmt.Errorf("job %q: %w", f.Jobs[faults[0].Job].ID, faults[0].Err)
	}
	return nil
}
