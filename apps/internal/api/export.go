package api

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/overview"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

type exportInput struct {
	OfRun
	Format string `query:"format" default:"events" enum:"events,report,rows" doc:"JSON Lines for any run, Markdown for jobs or a council, or CSV for a pipeline that workers ran"`
}

func (s *Server) addExport() {
	export := reading("export-run", "/runs/{run}/export", "Export a run", "application/jsonl", "text/markdown", "text/csv")
	export.failure = http.StatusUnprocessableEntity
	register(s, export, func(ctx context.Context, in *exportInput) (*huma.StreamResponse, error) {
		run, err := s.Viewer.Run(ctx, in.Run)
		switch {
		case err != nil:
			return nil, err
		case in.Format == "report":
			page, err := s.report(ctx, run)
			if err != nil {
				return nil, err
			}
			return s.download("text/markdown", func(w io.Writer) error {
				_, err := io.WriteString(w, page)
				return err
			})
		case in.Format == "rows":
			results, err := pipeline.Results(ctx, s.Engine.Store(), run.ID)
			if err != nil {
				return nil, err
			}
			return s.download("text/csv", func(w io.Writer) error { return writeRows(ctx, w, results) })
		}
		return s.download("application/jsonl", func(w io.Writer) error { return s.writeLines(ctx, w, run.ID) })
	})
}

func (s *Server) download(mediaType string, write func(io.Writer) error) (*huma.StreamResponse, error) {
	if err := s.exports.take(); err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(hc huma.Context) {
		defer s.exports.free()
		hc.SetHeader("Content-Type", mediaType+"; charset=utf-8")
		_, response := humago.Unwrap(hc)
		w := bufio.NewWriterSize(impatient{response}, 64<<10)
		if write(w) != nil || w.Flush() != nil {
			panic(http.ErrAbortHandler) // It cuts the connection, so that a part does not pass for the whole.
		}
	}}, nil
}

func (s *Server) report(ctx context.Context, run overview.Run) (string, error) {
	if run.Kind == council.Kind {
		found, err := s.Councils.Look(ctx, run.ID)
		if err != nil {
			return "", err
		}
		return found.Markdown(), nil
	}
	snap, err := job.Look(ctx, s.Engine.Store(), s.Viewer.Redactor, run.ID)
	if err != nil {
		return "", err
	}
	return job.Report(ctx, snap, s.Viewer.Repositories, s.Viewer.Redactor), nil
}

func (s *Server) writeLines(ctx context.Context, w io.Writer, run string) error {
	for line, err := range s.Engine.Events(ctx, run) {
		if err == nil {
			_, err = fmt.Fprintf(w, "%s\n", line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeRows goes by way of a file, so that the CSV is the very one that a run
// writes, in which no answer becomes a formula.
func writeRows(ctx context.Context, w io.Writer, results *pipeline.Output) error {
	dir, err := os.MkdirTemp("", "llm-kit-rows-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "rows.csv")
	if err := table.Copy(ctx, tablefile.File{Path: path}, results.Table); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}
