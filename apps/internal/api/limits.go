package api

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/time/rate"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

const (
	// maxBody leaves room for the largest answer to a question.
	maxBody = 256 << 10
	// maxStreams is how many event streams may be open at once, as each polls the store.
	maxStreams = 256
	// maxExports is how many exports may be under way, as one of rows takes a file of their size.
	maxExports = 16
	// maxTurns is how many turns may run at once, as each starts its own MCP servers.
	maxTurns = 64
	// burstSeconds is how many seconds' worth of requests a caller may make at once.
	burstSeconds = 5
	// readWait keeps a read from waiting out a store that is away, as work does.
	readWait = 30 * time.Second
	// writeWait is how long a client may leave a stream or an export unread.
	writeWait = time.Minute
)

// Limits are those that whoever runs the server chooses.
type Limits struct {
	// MaxBudget is the highest cap that a request may set, or [money.Unlimited].
	MaxBudget money.USD
	// Rate is how many requests a second one token may make. Zero means any number.
	Rate uint
}

// DefaultLimits returns the limits of a server that is told none.
func DefaultLimits() Limits { return Limits{MaxBudget: 100 * money.Dollar, Rate: 100} }

// Capped is a request that may set a cap.
type Capped struct {
	Budget string `json:"budget,omitempty" maxLength:"32" example:"2.50" doc:"The cap on the run's whole spend in dollars, or none. The server's --max-budget bounds it"`
}

// capOf returns the cap that a request sets, or nil.
func (l Limits) capOf(c Capped) (*money.USD, error) {
	if c.Budget == "" {
		return nil, nil
	}
	amount, err := budget.ParseCap(c.Budget)
	if err != nil {
		return nil, fmt.Errorf("budget: %w", err)
	}
	if l.MaxBudget != money.Unlimited && (amount == money.Unlimited || amount > l.MaxBudget) {
		return nil, huma.Error403Forbidden(fmt.Sprintf(
			"budget: a request may set a cap of %s at most: put a higher one in the file, or start the server with a higher --max-budget", l.MaxBudget))
	}
	return &amount, nil
}

// pacer limits each caller's requests. Only a stored token gets an entry.
type pacer struct {
	perSecond uint
	byName    sync.Map
}

func (p *pacer) allow(name string) bool {
	if p.perSecond == 0 {
		return true
	}
	limiter, _ := p.byName.LoadOrStore(name, rate.NewLimiter(rate.Limit(p.perSecond), burstSeconds*int(min(p.perSecond, 1e6))))
	return limiter.(*rate.Limiter).Allow()
}

// places limits how many there are of something at once.
type places struct {
	of    string
	taken chan struct{}
}

func newPlaces(n int, of string) places { return places{of, make(chan struct{}, n)} }

// take refuses at once if all are taken.
func (p places) take() error {
	select {
	case p.taken <- struct{}{}:
		return nil
	default:
		return huma.ErrorWithHeaders(huma.Error429TooManyRequests(fmt.Sprintf("this server has %d %s, which is the most: try again when one has ended", cap(p.taken), p.of)),
			http.Header{"Retry-After": {"1"}})
	}
}

func (p places) free() { <-p.taken }

// impatient is a response whose writes fail once its client has stopped reading.
type impatient struct{ http.ResponseWriter }

func (w impatient) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeWait)) // Without one, writing still works.
	return w.ResponseWriter.Write(p)
}
