package worker

import (
	"context"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
)

// Kinds returns the kinds of run that llm-kit has.
func Kinds(jobs *job.Runner, rows *pipeline.Worker, councils *council.Runner) map[string]Kind {
	return map[string]Kind{
		job.Kind: {Able: jobs.Able, Work: func(ctx context.Context, run string, drain <-chan struct{}) error {
			return jobs.Resume(ctx, run, job.Pass{Drain: drain})
		}},
		council.Kind: {Able: councils.Able, Work: func(ctx context.Context, run string, drain <-chan struct{}) error {
			_, err := councils.Resume(ctx, run, council.Pass{Drain: drain})
			return err
		}},
		pipeline.Kind:      {Able: rows.Able, Work: rows.Resume},
		pipeline.ChunkKind: {Work: rows.ResumeChunk},
	}
}
