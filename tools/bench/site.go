package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/access"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/token"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
)

// site is a running llm-kit-server, with a project and a filled store.
type site struct {
	siteSize
	*rig
	db           siteStore
	home, secret string
	// jobsRun and sheetRun are the paths of its jobs and of the pipeline that really ran.
	jobsRun, sheetRun string
}

type siteStore interface {
	store.Store
	meter.Store
	token.Store
	io.Closer
}

// storeKind makes empty stores of one kind. It also returns what --store calls each.
type storeKind struct {
	name string
	open func(ctx context.Context, dir string) (siteStore, string, error)
}

func onSQLite(bench func(context.Context, *rig, storeKind) error) func(context.Context, *rig) error {
	return func(ctx context.Context, r *rig) error {
		return bench(ctx, r, storeKind{"SQLite", func(ctx context.Context, dir string) (siteStore, string, error) {
			path := filepath.Join(dir, "store.db")
			db, err := sqlite.Open(ctx, path)
			return db, path, err
		}})
	}
}

func onPostgres(bench func(context.Context, *rig, storeKind) error) func(context.Context, *rig) error {
	return withPostgres(func(ctx context.Context, r *rig, server *pgtest.Server) error {
		return bench(ctx, r, storeKind{"PostgreSQL", func(ctx context.Context, _ string) (siteStore, string, error) {
			url, err := server.Database(ctx)
			if err != nil {
				return nil, "", err
			}
			db, err := postgres.Open(ctx, url)
			return db, url, err
		}})
	})
}

// withSites calls use with a site of each size.
func withSites(ctx context.Context, r *rig, kind storeKind, sizes []siteSize, use func([]*site) error) error {
	var sites []*site
	for i, size := range sizes {
		own := *r
		own.dir = filepath.Join(r.dir, fmt.Sprint("site-", i))
		s, model := &site{siteSize: size, rig: &own}, size.model()
		defer model.Close()
		if err := s.writeProject(model.URL); err != nil {
			return err
		}
		db, name, err := kind.open(ctx, s.dir)
		if err != nil {
			return err
		}
		defer db.Close()
		stop, err := s.serve(ctx, db, name)
		if err != nil {
			return err
		}
		defer stop()
		if err := s.fill(ctx); err != nil {
			return err
		}
		sites = append(sites, s)
	}
	return use(sites)
}

func (s *site) serve(ctx context.Context, db siteStore, name string) (stop func(), err error) {
	s.db = db
	if s.secret, err = access.Issue(ctx, db, "bench", access.AllScopes()); err != nil {
		return nil, err
	}
	cmd := s.command(ctx, s.server, "--parts", "workers,api,studio", "--listen", "127.0.0.1:0", "--store", name, "--api-rate", "0")
	cmd.Env = append(cmd.Env, "MODEL_ENDPOINTS_REGISTRY=models.yaml")
	log, _ := cmd.StderrPipe() // It fails only for a command that has started.
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	stop = func() { _ = errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()) }
	last := ""
	for lines := bufio.NewScanner(log); lines.Scan(); last = lines.Text() {
		var entry struct{ Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Address != "" {
			s.home = "http://" + entry.Address + "/"
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return stop, nil
		}
	}
	stop()
	return nil, fmt.Errorf("the server never listened: %s", last)
}

// call sends a GET, or with a body a POST, whose reply must be a success that has the text.
func (s *site) call(ctx context.Context, path, body, text string) (reply string, took time.Duration, err error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, s.home+"api/v1"+path, strings.NewReader(body))
	if err != nil {
		return "", 0, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + s.secret}, "Content-Type": {"application/json"}}
	start := time.Now()
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", 0, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if took, reply = time.Since(start), string(data); err == nil && (resp.StatusCode >= 300 || !strings.Contains(reply, text)) {
		err = fmt.Errorf("%s %s gave %s, and should have %q: %.500s", method, path, resp.Status, text, reply)
	}
	return reply, took, err
}

// start returns the path of a new run.
func (s *site) start(ctx context.Context, order string) (path string, took time.Duration, err error) {
	reply, took, err := s.call(ctx, "/runs", order, `"run"`)
	var started struct{ Run string }
	if err == nil {
		err = json.Unmarshal([]byte(reply), &started)
	}
	return "/runs/" + started.Run, took, err
}

// await returns once a run is in the state, and no process has it.
func (s *site) await(ctx context.Context, run, state string) error {
	for ; ; time.Sleep(20 * time.Millisecond) {
		reply, _, err := s.call(ctx, run, "", "")
		if err != nil {
			return fmt.Errorf("waiting for %s to be %s: %w", run, state, err)
		}
		if stored, err := s.db.Run(ctx, strings.TrimPrefix(run, "/runs/")); err != nil || !stored.Owned && strings.Contains(reply, `"state":"`+state+`"`) {
			return err
		} else if strings.Contains(reply, `"status":"completed"`) && !strings.Contains(reply, `"state":"`+state+`"`) {
			return fmt.Errorf("%s should be %s: %.500s", run, state, reply)
		}
	}
}
