package cli

import (
	"fmt"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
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

	mu             sync.Mutex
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
	p.success, p.total, p.cost, p.since = success, len(units), run.Cost(), time.Now()
	for _, u := range units {
		p.count(u)
	}
	p.before, run.Observe = p.ended, p.observe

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
		if p.count(u) && u.State != durable.Cancelled {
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
	line := fmt.Sprintf("%d/%d done, %d failed, %d running · %s", p.ended, p.total, p.failed, len(p.running), describeSpend(p.cost))
	if !p.terminal && line == p.logged {
		return
	}
	p.logged = line
	if now := p.ended - p.before; now > 0 {
		left := time.Since(p.since) / time.Duration(now) * time.Duration(p.total-p.ended)
		line += fmt.Sprintf(" · about %s left", left.Round(time.Second))
	}
	if p.terminal {
		fmt.Fprint(p.app.stderr, "\r", clip(line, width(p.app.stderr)-1), "\x1b[K")
	} else {
		p.app.notef("%s", line)
	}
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
