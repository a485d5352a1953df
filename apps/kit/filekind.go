package kit

import "github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"

// FileKind tells by its keys whether a file is meant for "jobs" or for a "pipeline".
// It returns "" if that is not clear.
func FileKind(path string) string {
	source, err := yamlfile.Read(path)
	if err != nil {
		return ""
	}
	top := source.Root.Fields("jobs", "steps")
	switch jobs, steps := top.Get("jobs").Present(), top.Get("steps").Present(); {
	case jobs == steps:
		return ""
	case jobs:
		return "jobs"
	}
	return "pipeline"
}
