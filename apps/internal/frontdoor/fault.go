package frontdoor

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/messages"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// statusLeft records a request whose client left. No client sees it.
const statusLeft = 499

// fault is an error for a client, in no dialect yet.
type fault struct {
	status        int
	code, message string
	retryAfter    time.Duration
}

func (f *fault) Error() string { return f.message }

func (f *fault) wire() wire.Fault {
	return wire.Fault{Status: f.status, Code: f.code, Message: f.message}
}

func (f *fault) write(w http.ResponseWriter, dialect wire.Server) {
	if f.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(f.retryAfter.Seconds()))))
		w.Header().Set("Retry-After-Ms", strconv.FormatInt(f.retryAfter.Milliseconds()+1, 10))
	}
	body, _ := dialect.Fault(f.wire())
	writeJSON(w, f.status, body)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallLimit))
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has left cannot be told.
}

// serverOf returns the dialect in which a client expects its errors.
func serverOf(r *http.Request) wire.Server {
	if api := apiOf(r); api != nil {
		return api.server
	}
	if r.Header.Get("Anthropic-Version") != "" {
		return messages.Server{}
	}
	return chat.Server{}
}

// turnAway answers a request that has no good key, or whose key could not be looked up.
func turnAway(w http.ResponseWriter, r *http.Request, lookup error) {
	f := &fault{status: http.StatusUnauthorized, code: "invalid_api_key", message: "the key is missing, unknown or revoked: send one as a bearer token or in x-api-key"}
	if lookup != nil {
		f = faultOf(lookup)
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	f.write(w, serverOf(r))
}

// faultOf words one of our own errors. Any but a refusal is about the request.
func faultOf(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	if refusal, ok := errors.AsType[*gateway.Refusal](err); ok {
		status := map[gateway.Reason]int{
			gateway.Unfit: http.StatusBadRequest, gateway.Forbidden: http.StatusForbidden, gateway.OverCap: http.StatusPaymentRequired,
			gateway.Throttled: http.StatusTooManyRequests, gateway.Busy: http.StatusServiceUnavailable, gateway.Left: statusLeft,
		}[refusal.Reason]
		return &fault{status, string(refusal.Reason), refusal.Message, refusal.RetryAfter}
	}
	f := &fault{status: http.StatusBadRequest, code: string(llm.BadRequest), message: err.Error()}
	if e, ok := errors.AsType[*llm.Error](err); ok {
		f.message = e.Message
	}
	return f
}

// upstreamFault words the failure of the last tier. A tier's own key or credit is
// not the client's, so those failures are a bad gateway.
func upstreamFault(t *gateway.Tier, e *llm.Error) *fault {
	f := &fault{http.StatusBadGateway, "upstream_" + string(e.Kind), t.ID + ": " + e.Message, e.RetryAfter}
	switch {
	case e.Kind == llm.ContextLength:
		f.status, f.code, f.message = http.StatusBadRequest, "context_length_exceeded", e.Message
	case e.Kind == llm.BadRequest && e.Status/100 == 4:
		f.status, f.message = e.Status, e.Message
	case e.Kind == llm.BadRequest && e.Status == 0:
		f.status, f.message = http.StatusBadRequest, e.Message
	case route.IsThrottle(e.Kind):
		f.status = http.StatusTooManyRequests
	case e.Kind == llm.Timeout:
		f.status = http.StatusGatewayTimeout
	case e.Kind == llm.Cancelled:
		f.status = statusLeft
	}
	return f
}
