package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	dispatcher "github.com/llm-kit-go/llm-kit/adapters/postgres/tickets"
	"github.com/llm-kit-go/llm-kit/ports/dispatch"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
)

// backlog is a database in which so many calls or runs are already counted or queued.
type backlog struct {
	*postgres.Store
	size int
}

// benchBacklog sets PostgreSQL's CPU time for an operation behind a long backlog
// against that behind a short one. A ratio near 1 means that it does not grow.
func benchBacklog(ctx context.Context, _ *rig, server *pgtest.Server) error {
	const short, long = 200, 20_000
	for _, b := range []struct {
		measure string
		cost    func(backlog, context.Context) (time.Duration, error)
	}{
		{"to admit and correct a call, with 20,000 in the last minute", backlog.admit},
		{"a second for a worker that is full, with 20,000 runs queued", func(b backlog, ctx context.Context) (time.Duration, error) { return b.wait(ctx, false) }},
		{"a second for a worker that can take none of 20,000 placed runs", func(b backlog, ctx context.Context) (time.Duration, error) { return b.wait(ctx, true) }},
		{"to dispatch a run, with 20,000 queued", backlog.drain},
	} {
		var ms []float64
		for _, size := range []int{long, short} {
			url, err := server.Database(ctx)
			if err != nil {
				return err
			}
			db, err := postgres.Open(ctx, url)
			if err != nil {
				return err
			}
			cost, err := b.cost(backlog{db, size}, ctx)
			if err := errors.Join(err, db.Close()); err != nil {
				return err
			}
			ms = append(ms, cost.Seconds()*1000)
		}
		row{measure: "PostgreSQL's CPU ms " + b.measure, ours: ms[0], against: fmt.Sprint("with ", short), theirs: ms[1], lessIsBetter: true}.print()
	}
	return nil
}

// cpu returns the CPU time that the database's connections use during work. They must outlast it.
func (b backlog) cpu(ctx context.Context, work func() error) (time.Duration, error) {
	const used = `SELECT sum(split_part(pg_read_file('/proc/' || pid || '/schedstat', 0, 99, true), ' ', 1)::bigint)::bigint
		FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`
	var before, after int64
	err := errors.Join(b.Pool().QueryRow(ctx, used).Scan(&before), work(), b.Pool().QueryRow(ctx, used).Scan(&after))
	return time.Duration(after - before), err
}

func (b backlog) admit(ctx context.Context) (time.Duration, error) {
	const calls = 200
	call := func(times int) error {
		for range times {
			use, err := b.Admit(ctx, "m", math.MaxInt32, math.MaxInt32, 100)
			if err := errors.Join(err, b.Correct(ctx, use, 50)); err != nil {
				return err
			}
		}
		return nil
	}
	// The earlier calls are spread over the minute, so that they leave it as they would in use.
	_, err := b.Pool().Exec(ctx, `INSERT INTO uses (model, at, tokens)
		SELECT 'm', now() - interval '1 minute' * i / $1::int, 0 FROM generate_series(1, $1::int) i`, b.size)
	if err := errors.Join(err, call(10)); err != nil {
		return 0, err
	}
	cost, err := b.cpu(ctx, func() error { return call(calls) })
	return cost / calls, err
}

func (b backlog) queue(ctx context.Context, runs int, placed bool) error {
	_, err := b.Pool().Exec(ctx, `WITH r AS (INSERT INTO runs (id, kind, definition, cap, created_at)
			SELECT gen_random_uuid(), '', '', 0, now() FROM generate_series(1, $1) RETURNING no)
		INSERT INTO orders (run, placed) SELECT no, $2 FROM r`, runs, placed)
	return err
}

// served returns the cost of measured, while a worker whose turns are work has had time to settle.
func (b backlog) served(ctx context.Context, work func(stopped <-chan struct{}), measured func() error) (time.Duration, error) {
	serving, stop := context.WithCancel(ctx)
	ended := make(chan error)
	go func() {
		ended <- dispatcher.Dispatcher{Store: b.Store}.Serve(serving, dispatch.Node{
			Name: "n", Runs: 8, Shares: 2, Log: slog.New(slog.DiscardHandler), Able: func(context.Context, string) bool { return false },
			Work: func(dispatch.Ticket) bool { work(serving.Done()); return true },
		})
	}()
	time.Sleep(2 * postgres.LeaseTime)
	cost, err := b.cpu(ctx, measured)
	stop()
	return cost, errors.Join(err, <-ended)
}

func (b backlog) wait(ctx context.Context, placed bool) (time.Duration, error) {
	const seconds = 4
	if err := b.queue(ctx, b.size, placed); err != nil {
		return 0, err
	}
	cost, err := b.served(ctx, func(stopped <-chan struct{}) { <-stopped }, func() error {
		time.Sleep(seconds * time.Second)
		return nil
	})
	return cost / seconds, err
}

func (b backlog) drain(ctx context.Context) (time.Duration, error) {
	const runs = 200
	if err := b.queue(ctx, b.size, false); err != nil {
		return 0, err
	}
	var turns atomic.Int64
	begin, enough := make(chan struct{}), make(chan struct{})
	cost, err := b.served(ctx, func(stopped <-chan struct{}) {
		<-begin
		if turn := turns.Add(1); turn == runs {
			close(enough)
		} else if turn > runs {
			<-stopped
		}
	}, func() error {
		close(begin)
		<-enough
		return nil
	})
	return cost / runs, err
}
