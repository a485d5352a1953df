// Package pgtest starts PostgreSQL for tests and benchmarks: with testcontainers, on
// the private Docker engine, from an image that needs no registry, and with fsync on.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// Image is the image that the service postgres of .ci/services builds.
const Image = "llm-kit-test/postgres"

// Password is that of every database. It is odd enough to be searched for in output.
const Password = "dummy-Wq7xPassw0rd"

// Server is one PostgreSQL server.
type Server struct {
	// Addr is its host and port, on loopback.
	Addr string

	container testcontainers.Container
	dir       string
	databases atomic.Int64
}

const script = `export PATH=/usr/lib/postgresql/bin:/usr/bin PGDATA=/data/cluster
echo "$0" >/tmp/password
[ -d $PGDATA ] || initdb --no-sync -E UTF8 --no-locale -U postgres --pwfile /tmp/password --auth scram-sha-256
serve="postgres -p $1 -h 127.0.0.1 -c unix_socket_directories= -c fsync=on -c max_connections=200"
[ "$2" ] || exec $serve
until $serve; do sleep 0.5; done`

// Start starts a server, which the caller must Stop.
func Start(ctx context.Context, engine *testenv.Engine) (*Server, error) {
	return start(ctx, engine, "")
}

// StartSmall starts a server on a disk that [Server.Fill] can fill. When it fails it is
// started again, as a service manager would do. Its data does not outlast [Server.Crash].
func StartSmall(ctx context.Context, engine *testenv.Engine) (*Server, error) {
	return start(ctx, engine, "size=128m,uid=999")
}

// Fill leaves no room on a small server's disk, until free is called. Its log still has most of a file.
func (s *Server) Fill(ctx context.Context) (free func() error, err error) {
	run := func(command string) error {
		code, _, err := s.container.Exec(ctx, []string{"sh", "-c", command})
		if err == nil && code != 0 {
			err = fmt.Errorf("%s exited with %d", command, code)
		}
		return err
	}
	return func() error { return run("rm /data/filler") }, errors.Join(s.TurnLog(ctx), run("! head -c 200000000 /dev/zero >/data/filler"))
}

// TurnLog makes the server begin the next file of its log. With no room for that, it stops.
func (s *Server) TurnLog(ctx context.Context) error {
	return Exec(ctx, s.url("postgres"), `SELECT pg_switch_wal(), pg_logical_emit_message(true, '', '')`)
}

// start keeps the data on a tmpfs with these options, if there are any.
func start(ctx context.Context, engine *testenv.Engine, tmpfs string) (*Server, error) {
	// The engine's own storage is in memory, where a sync would cost nothing.
	dir, err := os.MkdirTemp("", "postgres-")
	if err != nil {
		return nil, err
	}
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: free.Addr().String(), dir: dir}
	_, port, _ := net.SplitHostPort(s.Addr)
	if err := errors.Join(free.Close(), os.Chown(dir, 999, 999), engine.Load(ctx, Image),
		os.Setenv("DOCKER_HOST", engine.Host), os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")); err != nil {
		return nil, err
	}
	s.container, err = testcontainers.Run(ctx, Image, testcontainers.WithEntrypoint("sh", "-ec", script, Password, port, tmpfs),
		testcontainers.WithConfigModifier(func(c *container.Config) { c.User = "postgres" }),
		// On the engine's network, which is this process's own, the port outlasts a restart.
		testcontainers.WithHostConfigModifier(func(c *container.HostConfig) {
			if c.NetworkMode, c.Binds = "host", []string{dir + ":/data"}; tmpfs != "" {
				c.Binds, c.Tmpfs = nil, map[string]string{"/data": tmpfs}
			}
		}))
	if err != nil {
		return nil, err
	}
	return s, s.await(ctx)
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@%s/%s?sslmode=disable", Password, s.Addr, database)
}

func (s *Server) await(ctx context.Context) error {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := Exec(ctx, s.url("postgres"), "SELECT 1"); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Database creates an empty database, and returns its URL.
func (s *Server) Database(ctx context.Context) (string, error) {
	name := fmt.Sprint("db", s.databases.Add(1))
	return s.url(name), Exec(ctx, s.url("postgres"), "CREATE DATABASE "+name)
}

// Crash kills the server, calls outage while it is down, and starts it again.
func (s *Server) Crash(ctx context.Context, outage func()) error {
	if err := s.container.Stop(ctx, new(time.Duration(0))); err != nil {
		return err
	}
	outage()
	return errors.Join(s.container.Start(ctx), s.await(ctx))
}

// Stop removes the server and its data.
func (s *Server) Stop() error {
	return errors.Join(testcontainers.TerminateContainer(s.container, testcontainers.StopTimeout(0)), os.RemoveAll(s.dir))
}

// Exec runs one statement on a connection of its own, and scans its row if into is given.
func Exec(ctx context.Context, url, sql string, into ...any) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if len(into) > 0 {
		return conn.QueryRow(ctx, sql).Scan(into...)
	}
	_, err = conn.Exec(ctx, sql)
	return err
}
