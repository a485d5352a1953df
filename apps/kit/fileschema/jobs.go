package fileschema

import (
	"slices"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/job"
)

const (
	timeForms = " Seconds, or a time such as 2m."
	noShell   = " One line or a list of words; no shell reads it."
	runCap    = "The most that one run may cost, in dollars, or none. The default is 5."
)

func jobs() *node {
	list := listOf(object(append([]field{need("id", word(), "The job's name, unique in the file.")}, jobKeys()...)...))
	return either(object(
		need("jobs", list, "The jobs. Each needs a prompt, and a schema or a contract."),
		key("defaults", object(jobKeys()...), "What each job has unless it says otherwise."),
		key("max_parallel", integer(1, kit.MaxParallel), "How many jobs run at once. The default is 1."),
		key("budget", budget(), runCap),
		key("timeout", duration(), "The time for one attempt's call and check together. The default is 15m."+timeForms),
		key("quota_wait", wait(), "How long a run may sleep until a quota returns, or none. The default is 12h."),
		key("disallowed_tools", oneOrMany(text()), "Tools that no job may use, such as Bash(git push *)."),
		key("workspace_root", word(), "The directory in which worktrees are made."),
	), list)
}

// callKeys shape one call, in a job, a pipeline's step or an agent.
func callKeys() []field {
	return []field{
		key("max_tokens", count(), "The most tokens that one answer may have."),
		key("temperature", number(0, 2), "The sampling temperature."),
		key("effort", text(), "How hard the model reasons, such as low or high."),
	}
}

func extras() field {
	return key("extras", freeform(), "More fields for each request, sent as they are.")
}

func jobKeys() []field {
	system, user := key("system", text(), "The system prompt."), key("user", text(), "The request to the model.")
	check := need("command", command(), "The program that reads the answer, and accepts it by exiting with 0."+noShell)
	options := append(callKeys(), extras())
	requirements := either(listOf(&node{}), freeform())
	return append([]field{
		key("prompt", either(text(), object(system, user, alias("system_prompt", text(), "system"), alias("user_prompt", text(), "user"))),
			"The request to the model. ${ID} is the answer of a job that this one needs."),
		system, alias("user", text(), "prompt"),
		key("needs", oneOrMany(word()), "The jobs that must be accepted first."),
		key("models", oneOrMany(text()), "Model ids, in order of preference. The default is the registry's."),
		key("schema", freeform(), "A JSON Schema that the answer must fit."),
		key("contract", either(scalar(), listOf(scalar()), object(check, key("directory", word(), "Where it runs."), alias("cwd", word(), "directory"))),
			check.value.Description),
		alias("command", command(), "contract"),
		key("contract_directory", word(), "Where the contract runs."),
		key("directory", word(), "Where the model works and the contract runs, from this file's directory."),
		alias("cwd", word(), "directory"),
		key("max_attempts", integer(1, kit.MaxAttempts), "How many answers may be asked for. The default is 1."),
		key("options", object(slices.Concat(options, []field{
			key("allowed_tools", oneOrMany(text()), "The tools that a coding CLI may use."),
			key("disallowed_tools", oneOrMany(text()), "Tools to deny, beside those that the file and the defaults deny."),
			key("system_prompt_mode", oneOf("replace", "append"), "Whether the system prompt replaces a coding CLI's own, or follows it."),
		})...), "What shapes the job's calls."),
		key("requirements", requirements, "What a model must be capable of. One that falls short is skipped."),
		key("model_options", mapOf(object(options...)), "Options for each of the job's models, by its id."),
		key("model_efforts", mapOf(text()), "The effort of each of the job's models, by its id."),
		key("model_requirements", mapOf(requirements), "Requirements for each of the job's models, by its id."),
	}, codingKeys()...)
}

func codingKeys() []field {
	return []field{
		key("workspace", either(word(), object(
			key("directory", word(), "The directory to work in."), alias("path", word(), "directory"), alias("cwd", word(), "directory"),
			key("isolate", boolean(), "Give each attempt a git worktree of its own."),
			key("base_ref", word(), "What worktrees start from. The default is HEAD."),
			key("allow_unchanged", boolean(), "Accept an attempt that changed no file, such as a review."),
			key("allow_files", oneOrMany(word()), "Tracked files that only look like secrets, by their paths from the repository's root."),
		)), "Where the job works: a directory, or its settings."),
		key("tools", oneOf(job.WorkspaceTools, job.NoTools), "With workspace, an HTTP model can read, edit and run in the worktree. With none, any model only answers."),
		key("max_steps", integer(1, kit.MaxSteps), "Rounds of tool calls in one attempt under tools: workspace. The default is 50."),
		key("setup", either(scalar(), listOf(scalar()), object(
			need("command", command(), "The command."+noShell), key("network", boolean(), "Let it reach the network."),
		)), "A command for each new worktree, such as one that installs dependencies."),
		key("sandbox", either(oneOf("host"), object(
			need("image", word(), "A local container image with your toolchain."),
			key("env", mapOf(scalar()), "Variables to set in the container."),
			key("caches", mapOf(word()), "Directories of this machine to share, each by the variable that names it, such as GOMODCACHE."),
			key("memory_mb", integer(16, 1<<20), "The container's memory."),
			key("cpus", number(0.01, 1024), "The container's share of processors."),
			key("pids", integer(16, 1<<20), "The most processes in the container."),
		)), "Where the setup, the contract and the model's commands run: a container, or host for this machine with all your rights."),
		key("prove", boolean(), "Require the contract to fail before the change."),
		key("protect", oneOrMany(word()), "Globs of more files that an attempt must leave alone."),
	}
}
