// Package batch reaches the batch APIs of OpenAI and Anthropic. Requests and
// replies inside a batch are those of a live call, so the same codecs serve.
package batch

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// New returns the batch API at an endpoint, or nil if its kind has none. It makes no connection.
func New(ep llm.Endpoint) llm.Batcher {
	switch {
	case ep.Kind == "openai" && (ep.Dialect == llm.DialectChat || ep.Dialect == llm.DialectResponses):
		return newOpenAI(ep)
	case ep.Kind == "anthropic" && ep.Dialect == llm.DialectMessages:
		return newAnthropic(ep)
	}
	return nil
}

const (
	// clockSkew is how far a provider's clock and ours may differ.
	clockSkew = time.Hour
	// newest is how many batches are looked at whatever their age, in case ours is
	// further off. To miss a batch is to pay for it twice.
	newest = 100
	// maxPages limits how far back a batch is looked for.
	maxPages = 1000
)

// service is what the two APIs have in common.
type service struct {
	client *httpcall.Client
	codec  wire.Codec
	// batches is the path of their collection.
	batches string
}

func (s service) path(id string) string { return s.batches + "/" + url.PathEscape(id) }

// Cancel implements [llm.Batcher].
func (s service) Cancel(ctx context.Context, id string) error {
	return s.client.JSON(ctx, http.MethodPost, s.path(id)+"/cancel", nil, new(struct{}))
}

// create posts a batch, and returns its id.
func (s service) create(ctx context.Context, body []byte) (string, error) {
	var created struct {
		ID string `json:"id"`
	}
	err := s.client.JSON(ctx, http.MethodPost, s.batches, body, &created)
	if e, ok := errors.AsType[*llm.Error](err); ok && e.Status >= 500 {
		e.Unbilled = false // It may have failed after it took the batch.
	}
	if err == nil && created.ID == "" {
		err = wire.Errorf(llm.Malformed, "the reply names no batch")
	}
	return created.ID, err
}

// appendRequest appends a request's id and body, the latter as the member that opening ends with.
func (s service) appendRequest(dst []byte, tag string, index int, opening string, req llm.Request) ([]byte, error) {
	dst = append(append(append(dst, `{"custom_id":`...), wire.JSON(tag+"-"+strconv.Itoa(index))...), opening...)
	start := len(dst)
	req.NoStream = true
	dst, err := s.codec.Append(dst, req)
	if err != nil {
		return nil, err
	}
	// A schema or an extra may come with line breaks, which in JSON are only space.
	for i := start; i < len(dst); i++ {
		if dst[i] == '\n' || dst[i] == '\r' {
			dst[i] = ' '
		}
	}
	return append(dst, '}'), nil
}

// result makes a result of a reply's body, or of a failure.
func (s service) result(customID string, body []byte, failure *llm.Error) (llm.BatchResult, error) {
	index, err := strconv.Atoi(customID[strings.LastIndexByte(customID, '-')+1:])
	if err != nil {
		return llm.BatchResult{}, wire.Errorf(llm.Malformed, "a result belongs to no request of ours")
	}
	result := llm.BatchResult{Index: index, Err: failure}
	if failure == nil {
		result.Response, err = llm.Drain(wire.Decode(bytes.NewReader(body), s.codec.NewDecoder()))
		result.Err, _ = errors.AsType[*llm.Error](err)
	}
	if result.Err != nil {
		s.client.Scrub(result.Err)
	}
	return result, nil
}

// unanswered is the failure of a request that was not run, and so not billed.
func unanswered(kind llm.ErrorKind, message string) *llm.Error {
	return &llm.Error{Kind: kind, Message: message, Unbilled: true}
}

// errEnough stops the reading of lines.
var errEnough = errors.New("no more lines are wanted")

// lines decodes each line of the JSON Lines at ref, and gives it to visit.
func lines[T any](ctx context.Context, s service, ref string, visit func(T) error) error {
	return s.client.Exchange(ctx, http.MethodGet, ref, nil, func(body io.Reader) error {
		scanner := bufio.NewScanner(body)
		scanner.Buffer(nil, wire.MaxReplyBytes)
		scanner.Split(linesThatFit())
		for scanner.Scan() {
			if len(bytes.TrimSpace(scanner.Bytes())) == 0 {
				continue
			}
			var line T
			if err := wire.Unmarshal(scanner.Bytes(), &line); err != nil && scanner.Err() != nil {
				break // The line was cut off, and why is the news.
			} else if err != nil {
				return err
			}
			if err := visit(line); err != nil {
				return err
			}
		}
		return scanner.Err()
	})
}

// linesThatFit splits as [bufio.ScanLines] does, but passes over a line that is too
// long. Its request then has no result, where an error would keep all the others from being read.
func linesThatFit() bufio.SplitFunc {
	skipping := false
	return func(data []byte, atEOF bool) (int, []byte, error) {
		n, line, err := bufio.ScanLines(data, atEOF)
		switch {
		case n == 0 && len(data) >= wire.MaxReplyBytes:
			skipping, n = true, len(data)
		case n > 0 && skipping:
			skipping, line = false, line[:0]
		}
		return n, line, err
	}
}

// list gives visit the batches, newest first, until it has seen enough.
func list[T any](ctx context.Context, s service, cursor string, visit func(T) (more bool, err error)) error {
	query := url.Values{"limit": {"100"}}
	for range maxPages {
		var page struct {
			Data    []T    `json:"data"`
			HasMore bool   `json:"has_more"`
			LastID  string `json:"last_id"`
		}
		if err := s.client.JSON(ctx, http.MethodGet, s.batches+"?"+query.Encode(), nil, &page); err != nil {
			return err
		}
		if page.Data == nil {
			return wire.Errorf(llm.Malformed, "the reply is not a list of batches")
		}
		for _, b := range page.Data {
			if more, err := visit(b); !more || err != nil {
				return err
			}
		}
		if !page.HasMore {
			return nil
		}
		query.Set(cursor, page.LastID)
	}
	return wire.Errorf(llm.Malformed, "the list of batches is over the limit of %d pages", maxPages)
}

// results turns a function that reads results into the iterator that the port wants.
func results(read func(emit func(llm.BatchResult) error) error) func(func(llm.BatchResult, error) bool) {
	return func(yield func(llm.BatchResult, error) bool) {
		err := read(func(result llm.BatchResult) error {
			if !yield(result, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(llm.BatchResult{}, err)
		}
	}
}
