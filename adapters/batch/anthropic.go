package batch

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/messages"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// anthropic takes its requests in the body that creates the batch.
type anthropic struct{ service }

type anthropicBatch struct {
	ID      string         `json:"id"`
	Status  string         `json:"processing_status"`
	Created time.Time      `json:"created_at"`
	Counts  map[string]int `json:"request_counts"`
}

const anthropicEnded = "ended"

type anthropicResult struct {
	CustomID string `json:"custom_id"`
	Result   struct {
		Type    string          `json:"type"`
		Message json.RawMessage `json:"message"`
		Error   json.RawMessage `json:"error"`
	} `json:"result"`
}

func newAnthropic(ep llm.Endpoint) anthropic {
	codec := messages.New(ep)
	return anthropic{service{httpcall.New(ep, codec, httpcall.WithHeader(messages.Header(ep.Key))), codec, "messages/batches"}}
}

func (a anthropic) Submit(ctx context.Context, tag string, requests []llm.Request) (_ string, err error) {
	body := []byte(`{"requests":[`)
	for i, req := range requests {
		if i > 0 {
			body = append(body, ',')
		}
		if body, err = a.appendRequest(body, tag, i, `,"params":`, req); err != nil {
			return "", err
		}
	}
	return a.create(ctx, append(body, "]}"...))
}

// Find has no label to go by. A batch of the right size and age is known to be
// ours only once it has ended, by the ids in its results.
func (a anthropic) Find(ctx context.Context, tag string, size int, submitted time.Time) (id string, err error) {
	undecided, seen := false, 0
	err = list(ctx, a.service, "after_id", func(b anthropicBatch) (bool, error) {
		total := 0
		for _, n := range b.Counts {
			total += n
		}
		switch seen++; {
		case seen > newest && b.Created.Before(submitted.Add(-clockSkew)):
			return false, nil
		case total != size || seen > newest && b.Created.After(submitted.Add(clockSkew)):
			return true, nil
		case b.Status != anthropicEnded:
			undecided = true
			return true, nil
		}
		err := lines(ctx, a.service, a.path(b.ID)+"/results", func(first anthropicResult) error {
			if strings.HasPrefix(first.CustomID, tag+"-") {
				id = b.ID
			}
			return errEnough
		})
		if errors.Is(err, errEnough) {
			err = nil
		}
		return id == "", err
	})
	if err == nil && id == "" && undecided {
		err = llm.ErrUndecided
	}
	return id, err
}

func (a anthropic) Ended(ctx context.Context, id string) (bool, error) {
	var b anthropicBatch
	err := a.client.JSON(ctx, http.MethodGet, a.path(id), nil, &b)
	return b.Status == anthropicEnded, err
}

// Results does not follow the batch's results_url, so that the key goes to no other host.
func (a anthropic) Results(ctx context.Context, id string) iter.Seq2[llm.BatchResult, error] {
	return results(func(emit func(llm.BatchResult) error) error {
		return lines(ctx, a.service, a.path(id)+"/results", func(line anthropicResult) error {
			var failure *llm.Error
			switch line.Result.Type {
			case "succeeded":
			case "errored":
				failure = wire.Failure(line.Result.Error)
				failure.Unbilled = true
			case "canceled", "expired":
				failure = unanswered(llm.Cancelled, "the batch was "+line.Result.Type+" before it got to this request")
			default:
				failure = wire.Errorf(llm.Malformed, "the result is of the unknown type %q", line.Result.Type)
			}
			result, err := a.result(line.CustomID, line.Result.Message, failure)
			if err != nil {
				return err
			}
			return emit(result)
		})
	})
}
