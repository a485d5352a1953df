package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// daemon is a server that a benchmark started.
type daemon struct {
	cmd *exec.Cmd
	// root is its address, as a URL.
	root   string
	output bytes.Buffer
	exited chan error
}

// startDaemon runs the command that build returns for a free port, and waits until that port is open.
func startDaemon(ctx context.Context, build func(port string) *exec.Cmd) (*daemon, error) {
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	d := &daemon{cmd: build(port), root: "http://" + address, exited: make(chan error, 1)}
	d.cmd.Stderr = &d.output
	if err := errors.Join(free.Close(), d.cmd.Start()); err != nil {
		return nil, err
	}
	go func() { d.exited <- d.cmd.Wait() }()
	for {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return d, conn.Close()
		}
		select {
		case err := <-d.exited:
			return nil, errors.Join(fmt.Errorf("%s ended before it listened: %.1000s", d.cmd, &d.output), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (d *daemon) stop() error { return errors.Join(d.cmd.Process.Signal(syscall.SIGTERM), <-d.exited) }

// ourDoor is the front door with everything on: a stored key with a cap, priced
// models, stored usage, metrics and the access log.
type ourDoor struct {
	*daemon
	header map[string]string
	// recorded is how many records its store had once it had stopped.
	recorded int64
}

// startDoor serves the registry entries, under the command in prefix if there is one.
func startDoor(ctx context.Context, r *rig, entries []string, prefix ...string) (*ourDoor, error) {
	if err := r.write("models.yaml", "models:\n  "+strings.Join(entries, "\n  ")+"\n"); err != nil {
		return nil, err
	}
	created, err := execute(r.command(ctx, r.llmKit, "frontdoor", "keys", "create", rand.Text(), "--daily-cap", "100000"))
	if err != nil {
		return nil, err
	}
	d, err := startDaemon(ctx, func(port string) *exec.Cmd {
		argv := slices.Concat(prefix, []string{r.llmKit, "frontdoor", "--registry", "models.yaml", "--port", port})
		return r.command(ctx, argv[0], argv[1:]...)
	})
	return &ourDoor{daemon: d, header: map[string]string{"Authorization": "Bearer " + strings.TrimSpace(created.stdout)}}, err
}

func (d *ourDoor) at(path string) *contender {
	return &contender{Name: "llm-kit", URL: d.root + path, Header: d.header, PID: d.cmd.Process.Pid}
}

// finish stops the door, and checks that it stored a record of each request.
func (d *ourDoor) finish(ctx context.Context, r *rig, requests int64) error {
	if err := d.stop(); err != nil {
		return fmt.Errorf("%w: %.1000s", err, &d.output)
	}
	printed, err := execute(r.command(ctx, r.llmKit, "usage", "--json"))
	var report struct{ Total struct{ Requests int64 } }
	if err := cmp.Or(err, json.Unmarshal([]byte(printed.stdout), &report)); err != nil {
		return err
	}
	if d.recorded = report.Total.Requests; d.recorded != requests {
		return fmt.Errorf("%d requests were served, and %d recorded", requests, report.Total.Requests)
	}
	return nil
}

func pricedEntry(id, kind, url, rest string) string {
	return fmt.Sprintf("%s: {kind: %s, base_url: %s/v1, model: %s, price: {input: 0.15, output: 0.6}, %s}", id, kind, url, benchModel, rest)
}

// cpuUsed returns the CPU time of a process's threads so far. Linux counts it in nanoseconds there.
func cpuUsed(pid int) (total time.Duration, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		var used time.Duration
		if stat, err := os.ReadFile(path); err == nil { // A thread may just have ended.
			_, _ = fmt.Sscan(string(stat), &used)
		}
		total += used
	}
	if total == 0 {
		return 0, fmt.Errorf("the CPU time of process %d cannot be read", pid)
	}
	return total, nil
}

// megabytes returns one of a process's figures of memory: VmRSS now, or VmHWM at its peak.
func megabytes(pid int, figure string) (float64, error) {
	kib, err := procFigure(pid, "status", figure)
	return kib * 1024 / 1e6, err
}

// procFigure returns a number from one of a process's files in /proc.
func procFigure(pid int, file, figure string) (float64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, found := strings.Cut(string(text), "\n"+figure+":")
	if !found {
		return 0, errors.Join(fmt.Errorf("process %d has no %s", pid, figure), err)
	}
	return strconv.ParseFloat(strings.Fields(rest)[0], 64)
}
