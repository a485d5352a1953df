package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// databaseEngine lasts as long as the process, since testcontainers keeps to the first engine that it meets.
var databaseEngine *testenv.Engine

// withPostgres runs a benchmark beside a PostgreSQL server that syncs to the disk.
func withPostgres(bench func(context.Context, *rig, *pgtest.Server) error) func(context.Context, *rig) error {
	return func(ctx context.Context, r *rig) error {
		if databaseEngine == nil {
			engine, err := testenv.StartEngine(ctx)
			if err != nil {
				return err
			}
			databaseEngine = engine
		}
		server, err := pgtest.Start(ctx, databaseEngine)
		if err != nil {
			return err
		}
		return errors.Join(bench(ctx, r, server), server.Stop())
	}
}

// benchStepsOnPostgres is benchSteps with a new database for each measurement, on
// one server. Both sides commit synchronously, and have their default pools.
func benchStepsOnPostgres(ctx context.Context, r *rig, server *pgtest.Server) error {
	return compareSteps(ctx, r, "PostgreSQL", 3, func() (string, error) { return server.Database(ctx) },
		func(url string) (closingStore, error) { return postgres.Open(ctx, url) })
}

// benchWorkers measures how a pipeline's rate grows with workers that are limited by
// their concurrency. The rows grow with the workers, so both runs last as long.
func benchWorkers(ctx context.Context, r *rig, database *pgtest.Server) error {
	const delay, concurrency, rowsEach = 200 * time.Millisecond, 32, 4096
	server := newLabelServer(delay)
	defer server.Close()
	var rates []float64
	for _, workers := range []int{1, 4} {
		url, err := database.Database(ctx)
		if err != nil {
			return err
		}
		server.calls.Store(0)
		server.most.Store(0)
		rows := workers * rowsEach
		took, err := r.labelOnWorkers(ctx, url, server.URL+"/v1", workers, concurrency, rows)
		if err != nil {
			return err
		}
		if calls, most := server.calls.Load(), server.most.Load(); calls != int64(rows) || most > int64(workers*concurrency) {
			return fmt.Errorf("%d workers made %d calls for %d rows, up to %d at once", workers, calls, rows, most)
		}
		rates = append(rates, float64(rows)/took.Seconds())
	}
	row{measure: "Pipeline rows a second on one worker, 200 ms upstream and 32 at once", ours: rates[0], against: "the ideal", theirs: concurrency / delay.Seconds()}.print()
	row{measure: "The same on four workers", ours: rates[1], against: "one worker", theirs: rates[0], target: 3.6}.print()
	return nil
}

// labelOnWorkers returns the time from the start of the submission until the run has
// completed, and then checks every row.
func (r *rig) labelOnWorkers(ctx context.Context, url, baseURL string, workers, concurrency, rows int) (time.Duration, error) {
	dir := strconv.Itoa(workers)
	submit, err := r.ourLabeller(ctx, dir, baseURL, concurrency)
	if err = errors.Join(err, r.write(filepath.Join(dir, "in.csv"), tickets(rows))); err != nil {
		return 0, err
	}
	inTeam := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.Dir, cmd.Env = filepath.Join(r.dir, dir), append(cmd.Env, "LLM_KIT_STORE="+url, "MODEL_ENDPOINTS_REGISTRY=models.yaml")
		return cmd
	}
	db, err := postgres.Open(ctx, url)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	for range workers {
		worker := inTeam(r.command(ctx, r.server, "--parts", "workers", "--listen", "127.0.0.1:0", "--log-level", "warn"))
		worker.Stderr = os.Stderr
		if err := worker.Start(); err != nil {
			return 0, err
		}
		defer func() { _ = errors.Join(worker.Process.Signal(syscall.SIGTERM), worker.Wait()) }()
	}
	time.Sleep(2 * time.Second) // A team's workers are up before work comes.

	start := time.Now()
	submit.Args = append(submit.Args, "--submit")
	if _, err := execute(inTeam(submit)); err != nil {
		return 0, err
	}
	run, err := awaitOnlyRun(ctx, db)
	took := time.Since(start)
	if err == nil {
		_, err = execute(inTeam(r.command(ctx, r.llmKit, "runs", "fetch", run, "out.json")))
	}
	if err != nil {
		return 0, err
	}
	return took, checkLabels(filepath.Join(r.dir, dir, "out.json"), rows)
}

func awaitOnlyRun(ctx context.Context, db store.Reader) (string, error) {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		switch runs, err := db.Runs(ctx); {
		case err != nil:
			return "", err
		case runs[0].Status == store.Completed:
			return runs[0].ID, nil
		case runs[0].Status == store.Waiting:
			return "", errors.New(runs[0].Reason)
		}
	}
	return "", errors.New("the run did not end")
}

func tickets(rows int) string {
	var input strings.Builder
	input.WriteString("id,text\n")
	for i := range rows {
		fmt.Fprintf(&input, "T%d,\"%s\"\n", i, ticketText(i))
	}
	return input.String()
}
