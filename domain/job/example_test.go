package job_test

import (
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/job"
)

// A program can find all that is wrong with its jobs before it has a store or a model.
// Running them needs a store, so that example is in apps/examples/jobs.
func ExampleFile_Faults() {
	file := job.File{Jobs: []job.Job{
		{ID: "plan", Prompt: job.Prompt{User: "Why does TestRounding fail?"}, Schema: []byte(`{"required":["cause"]}`)},
		{
			ID: "fix", Needs: []string{"plan"}, Prompt: job.Prompt{User: "Mend this: ${plan.cause}"},
			Directory: "/src/shop", Contract: job.Contract{Command: []string{"go", "test", "./cart"}}, Prove: true,
		},
	}}
	for _, fault := range file.Faults() {
		fmt.Printf("%s: %v\n", file.Jobs[fault.Job].ID, fault.Err)
	}

	file.Jobs[1].Workspace.Isolate = true
	fmt.Println(len(file.Faults()), "faults")
	// Output:
	// fix: prove needs a worktree: add workspace: {isolate: true}
	// 0 faults
}
