package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/responses"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const (
	// boundary cannot occur in the file, whose lines all start with a brace.
	boundary = "llm-kit-batch"
	// tagField is the field of a batch's metadata by which it is found again.
	tagField = "llm_kit_tag"
)

// openAI takes its requests in an uploaded file, and gives its results in two more.
type openAI struct {
	service
	uploads *httpcall.Client
}

type openAIBatch struct {
	ID       string            `json:"id"`
	Status   string            `json:"status"`
	Created  int64             `json:"created_at"`
	Metadata map[string]string `json:"metadata"`
	Output   string            `json:"output_file_id"`
	Failures string            `json:"error_file_id"`
	Counts   struct {
		Completed int `json:"completed"`
	} `json:"request_counts"`
	Errors struct {
		Data []openAIError `json:"data"`
	} `json:"errors"`
}

type openAIError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

type openAIResult struct {
	CustomID string `json:"custom_id"`
	Response *struct {
		Status int             `json:"status_code"`
		Body   json.RawMessage `json:"body"`
	} `json:"response"`
	Error openAIError `json:"error"`
}

func newOpenAI(ep llm.Endpoint) openAI {
	var codec wire.Codec = chat.New(ep)
	if ep.Dialect == llm.DialectResponses {
		codec = responses.New(ep)
	}
	client := func(contentType string) *httpcall.Client {
		header := chat.Header(ep.Key)
		header["Content-Type"] = contentType
		return httpcall.New(ep, codec, httpcall.WithHeader(header))
	}
	return openAI{service{client(""), codec, "batches"}, client("multipart/form-data; boundary=" + boundary)}
}

func (o openAI) Submit(ctx context.Context, tag string, requests []llm.Request) (string, error) {
	endpoint := "/v1/" + o.codec.Path(false)
	file, err := o.upload(ctx, tag, endpoint, requests)
	if err != nil {
		if e, ok := errors.AsType[*llm.Error](err); ok {
			e.Unbilled = true // A file is no batch yet.
		}
		return "", err
	}
	return o.create(ctx, wire.JSON(map[string]any{
		"input_file_id": file, "endpoint": endpoint, "completion_window": "24h", "metadata": map[string]string{tagField: tag},
	}))
}

func (o openAI) upload(ctx context.Context, tag, endpoint string, requests []llm.Request) (id string, err error) {
	// Nothing fails that writes to a buffer.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.SetBoundary(boundary)
	_ = form.WriteField("purpose", "batch")
	var file io.Writer
	file, _ = form.CreateFormFile("file", tag+".jsonl")
	var line []byte
	for i, req := range requests {
		if line, err = o.appendRequest(line[:0], tag, i, `,"method":"POST","url":"`+endpoint+`","body":`, req); err != nil {
			return "", err
		}
		_, _ = file.Write(append(line, '\n'))
	}
	_ = form.Close()
	var uploaded struct {
		ID string `json:"id"`
	}
	err = o.uploads.JSON(ctx, http.MethodPost, "files", body.Bytes(), &uploaded)
	return uploaded.ID, err
}

func (o openAI) Find(ctx context.Context, tag string, _ int, submitted time.Time) (id string, err error) {
	seen := 0
	err = list(ctx, o.service, "after", func(b openAIBatch) (bool, error) {
		if b.Metadata[tagField] == tag {
			id = b.ID
		}
		seen++
		return id == "" && (seen < newest || time.Unix(b.Created, 0).After(submitted.Add(-clockSkew))), nil
	})
	return id, err
}

func (o openAI) batch(ctx context.Context, id string) (b openAIBatch, err error) {
	err = o.client.JSON(ctx, http.MethodGet, o.path(id), nil, &b)
	return b, err
}

func (o openAI) Ended(ctx context.Context, id string) (bool, error) {
	b, err := o.batch(ctx, id)
	return slices.Contains([]string{"completed", "failed", "expired", "cancelled"}, b.Status), err
}

func (o openAI) Results(ctx context.Context, id string) iter.Seq2[llm.BatchResult, error] {
	return results(func(emit func(llm.BatchResult) error) error {
		b, err := o.batch(ctx, id)
		answered := 0
		for _, file := range []string{b.Output, b.Failures} {
			if err != nil || file == "" {
				continue
			}
			err = lines(ctx, o.service, "files/"+url.PathEscape(file)+"/content", func(line openAIResult) error {
				body, failure := line.outcome()
				result, err := o.result(line.CustomID, body, failure)
				if err != nil {
					return err
				}
				if failure == nil {
					answered++
				}
				return emit(result)
			})
		}
		if err != nil || answered < b.Counts.Completed { // Then some of the rest were billed.
			return err
		}
		rest := unanswered(llm.Cancelled, "the batch was "+b.Status+" before it got to this request")
		if len(b.Errors.Data) > 0 {
			rest = b.Errors.Data[0].failure()
			o.client.Scrub(rest)
		}
		return emit(llm.BatchResult{Index: llm.TheRest, Err: rest})
	})
}

func (r openAIResult) outcome() (body []byte, failure *llm.Error) {
	switch {
	case r.Response == nil:
		return nil, r.Error.failure()
	case r.Response.Status != http.StatusOK:
		return nil, wire.Rejection(r.Response.Status, nil, r.Response.Body)
	}
	return r.Response.Body, nil
}

func (e openAIError) failure() *llm.Error {
	kind := llm.BadRequest
	switch e.Code {
	case "token_limit_exceeded", "request_limit_exceeded": // Of all that the account has queued.
		kind = llm.RateLimited
	case "batch_expired", "request_timeout":
		kind = llm.Timeout
	case "batch_cancelled":
		kind = llm.Cancelled
	}
	return unanswered(kind, e.Code+": "+e.Message)
}
