package cli

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// How often the status line is drawn on a terminal, and added to a log.
const (
	drawEvery = 100 * time.Millisecond
	logEvery  = 5 * time.Second
)

// progress shows a run as it goes, on stderr: a line for each unit that fails,
// and a status line.
type progress struct {
	app      *app
	terminal bool
	done     chan struct{}
	ticking  sync.WaitGroup

	mu sync.Mutex
	// rows, if set, counts a pipeline's rows, which are no units of its run.
	rows           func() pipeline.Progress
	success        string
	running        map[string]bool
	total, ended   int
	failed, before int
	cost           budget.Cost
	since          time.Time
	logged         string
}

func newProgress(a *app) *progress {
	return &progress{app: a, terminal: isTerminal(a.stderr), done: make(chan struct{}), running: map[string]bool{}}
}

// follow starts to show a run whose units succeed by ending in the given state.
func (p *progress) follow(run *durable.Run, success string) {
	units := run.Units()
	p.success, p.total = success, len(units)
	for _, u := range units {
		p.count(u)
	}
	p.start(run)
}

// followRows starts to show the run of a pipeline.
func (p *progress) followRows(run *durable.Run, rows func() pipeline.Progress) {
	p.rows = rows
	p.start(run)
}

// counts returns how the units, or the rows, stand.
func (p *progress) counts() pipeline.Progress {
	if p.rows != nil {
		return p.rows()
	}
	return pipeline.Progress{Total: p.total, Done: p.ended, Failed: p.failed, Running: len(p.running)}
}

func (p *progress) start(run *durable.Run) {
	p.before, p.cost, p.since, run.Observe = p.counts().Done, run.Cost(), time.Now(), p.observe
	every := logEvery
	if p.terminal {
		every = drawEvery
	}
	p.ticking.Go(func() {
		for tick := time.Tick(every); ; {
			select {
			case <-tick:
				p.draw()
			case <-p.done:
				return
			}
		}
	})
}

// count notes a unit's state, and reports whether that is a failure.
func (p *progress) count(u store.Unit) (failed bool) {
	delete(p.running, u.ID)
	switch {
	case u.State == durable.Running:
		p.running[u.ID] = true
	case u.State == p.success:
		p.ended++
	case durable.IsFinal(u.State):
		p.ended, p.failed = p.ended+1, p.failed+1
		return true
	}
	return false
}

func (p *progress) observe(f store.Facts) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range f.Charges {
		p.cost = p.cost.Plus(budget.Cost{Spent: c.Spent, Held: c.Held})
	}
	for _, u := range f.Units {
		if p.rows == nil && p.count(u) && u.State != durable.Cancelled {
			p.erase()
			p.app.notef("%s: %s: %s", u.ID, u.State, canon.Cut(oneLine(u.Reason), 300))
		}
	}
}

// say prints a line above the status line.
func (p *progress) say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.app.notef("%s", text)
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.counts()
	line := fmt.Sprintf("%d/%d done, %d failed, %d running · %s", c.Done, c.Total, c.Failed, c.Running, describeSpend(p.cost))
	if !p.terminal && line == p.logged {
		return
	}
	p.logged = line
	if now := c.Done - p.before; now > 0 {
		if p.rows != nil {
			line += fmt.Sprintf(" · %.1f rows/s", float64(now)/time.Since(p.since).Seconds())
		}
		left := time.Since(p.since) / time.Duration(now) * time.Duration(c.Total-c.Done)
		line += fmt.Sprintf(" · about %s left", left.Round(time.Second))
	}
	if p.terminal {
		line = bar(c.Done, c.Total, width(p.app.stderr)-1-canon.Len(line)) + line
		fmt.Fprint(p.app.stderr, "\r", clip(line, width(p.app.stderr)-1), "\x1b[K")
	} else {
		p.app.notef("%s", line)
	}
}

// bar draws the share that is done in up to room columns, or nothing in too few.
func bar(done, total, room int) string {
	cells := min(room-1, 20)
	if cells < 5 || total == 0 {
		return ""
	}
	full := min(done, total) * cells / total
	return strings.Repeat("█", full) + strings.Repeat("░", cells-full) + " "
}

func (p *progress) erase() {
	if p.terminal && p.logged != "" {
		fmt.Fprint(p.app.stderr, "\r\x1b[K")
	}
}

// stop takes the status line away.
func (p *progress) stop() {
	close(p.done)
	p.ticking.Wait()
	p.erase()
}
