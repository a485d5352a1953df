package modelserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// Batches adds the batch APIs of OpenAI and Anthropic to a [Handler], whose script
// answers a batch's requests when it ends. Those have [InBatch] in their path.
type Batches struct {
	*Handler
	// Plan decides what becomes of each batch, counted from 1. Nil ends each at once.
	Plan func(number, size int) Fate

	mu      sync.Mutex
	files   map[string][]byte
	batches []*batch
}

// InBatch starts the path of a request that came in a batch.
const InBatch = "/in-batch"

// Fate is what becomes of a batch.
type Fate struct {
	// Until, if set, keeps it running until it is closed or the batch is cancelled.
	Until <-chan struct{}
	// Done is how many requests were answered if it is cancelled.
	Done int
	// Mute takes the batch, and never replies to the client that sent it.
	Mute bool
	// Skew is how far the provider's clock is ahead when it dates the batch.
	Skew time.Duration
	// Refusal, if set, is the code with which OpenAI fails the whole batch.
	Refusal string
}

type batch struct {
	Fate
	id, path  string
	anthropic bool
	created   time.Time
	metadata  json.RawMessage
	requests  []batchRequest

	cancelled, ended bool
	answered         int
}

type batchRequest struct {
	CustomID string          `json:"custom_id"`
	URL      string          `json:"url"`
	Body     json.RawMessage `json:"body"`
	Params   json.RawMessage `json:"params"`
}

// Sizes returns how many requests each batch so far has.
func (b *Batches) Sizes() (sizes []int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, one := range b.batches {
		sizes = append(sizes, len(one.requests))
	}
	return sizes
}

func (b *Batches) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, "/v1/")
	rest, anthropic := strings.CutPrefix(path, "messages/")
	parts := append(strings.Split(rest, "/"), "", "")
	if parts[0] != "batches" && parts[0] != "files" {
		b.Handler.ServeHTTP(w, r)
		return
	}
	b.mu.Lock()
	if b.files == nil {
		b.files = map[string][]byte{}
	}
	reply, mute := b.serve(r, anthropic, parts[0], parts[1], parts[2])
	b.mu.Unlock()
	switch content, raw := reply.([]byte); {
	case mute:
		<-r.Context().Done()
	case reply == nil:
		writeError(w, Chat, Reply{Status: http.StatusNotFound})
	case raw:
		_, _ = w.Write(content)
	default:
		writeJSON(w, http.StatusOK, reply.(object))
	}
}

// serve returns a JSON object, a file's bytes, or nil for a request that makes no sense.
func (b *Batches) serve(r *http.Request, anthropic bool, collection, id, action string) (reply any, mute bool) {
	at := slices.IndexFunc(b.batches, func(one *batch) bool { return one.id == id })
	switch post := r.Method == http.MethodPost; {
	case collection == "files" && post:
		return b.upload(r), false
	case collection == "files" && action == "content":
		return b.files[id], false
	case id == "" && post:
		return b.create(r, anthropic)
	case id == "":
		data := []object{}
		for _, one := range slices.Backward(b.batches) {
			data = append(data, b.describe(one))
		}
		return object{"data": data, "has_more": false}, false
	case at < 0:
		return nil, false
	case action == "results":
		return b.files[id+"-output"], false
	case action == "cancel" && post:
		b.batches[at].cancelled = true
	}
	return b.describe(b.batches[at]), false
}

func (b *Batches) upload(r *http.Request) any {
	file, _, err := r.FormFile("file")
	if err != nil || r.FormValue("purpose") != "batch" {
		return nil
	}
	defer file.Close()
	id := fmt.Sprint("file-", len(b.files))
	b.files[id], _ = io.ReadAll(file)
	return object{"id": id, "object": "file", "purpose": "batch"}
}

func (b *Batches) create(r *http.Request, anthropic bool) (reply any, mute bool) {
	var order struct {
		Requests []batchRequest  `json:"requests"`
		File     string          `json:"input_file_id"`
		Endpoint string          `json:"endpoint"`
		Window   string          `json:"completion_window"`
		Metadata json.RawMessage `json:"metadata"`
	}
	if json.NewDecoder(r.Body).Decode(&order) != nil || !anthropic && order.Window != "24h" {
		return nil, false
	}
	one := &batch{
		id: fmt.Sprint("batch_", len(b.batches)+1), path: "/v1/messages", anthropic: anthropic,
		created: time.Now(), metadata: order.Metadata, requests: order.Requests,
	}
	for line := range bytes.Lines(b.files[order.File]) {
		var request batchRequest
		if json.Unmarshal(line, &request) != nil || request.URL != order.Endpoint {
			return nil, false
		}
		one.path, one.requests = order.Endpoint, append(one.requests, request)
	}
	if b.batches = append(b.batches, one); b.Plan != nil {
		one.Fate = b.Plan(len(b.batches), len(one.requests))
		one.created = one.created.Add(one.Skew)
	}
	return b.describe(one), one.Mute
}

// end answers a batch's requests, last first, since results come in any order.
func (b *Batches) end(one *batch) {
	one.ended = true
	for i, request := range slices.Backward(one.requests) {
		file, line := one.id+"-output", object{"custom_id": request.CustomID}
		if one.Refusal != "" || one.cancelled && i >= one.Done {
			if !one.anthropic {
				continue
			}
			line["result"] = object{"type": "canceled"}
		} else {
			reply := httptest.NewRecorder()
			b.Handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, InBatch+one.path, bytes.NewReader(slices.Concat(request.Body, request.Params))))
			body, fine := json.RawMessage(reply.Body.Bytes()), reply.Code == http.StatusOK
			switch {
			case one.anthropic && fine:
				line["result"] = object{"type": "succeeded", "message": body}
			case one.anthropic:
				line["result"] = object{"type": "errored", "error": body}
			case fine:
				one.answered++
			default:
				file = one.id + "-errors"
			}
			if !one.anthropic {
				line["response"], line["error"] = object{"status_code": reply.Code, "body": body}, nil
			}
		}
		b.files[file] = append(append(b.files[file], encode(line)...), '\n')
	}
}

func (b *Batches) describe(one *batch) object {
	due := one.Until == nil || one.cancelled
	select {
	case <-one.Until:
		due = true
	default:
	}
	if due && !one.ended {
		b.end(one)
	}
	if one.anthropic {
		status, state := "in_progress", "processing"
		if one.ended {
			status, state = "ended", "succeeded"
		}
		return object{"id": one.id, "type": "message_batch", "processing_status": status, "created_at": one.created, "request_counts": object{state: len(one.requests)}}
	}
	described := object{
		"id": one.id, "object": "batch", "status": "completed", "created_at": one.created.Unix(), "metadata": one.metadata,
		"request_counts": object{"total": len(one.requests), "completed": one.answered},
	}
	switch {
	case !one.ended:
		described["status"] = "in_progress"
	case one.Refusal != "":
		described["status"], described["errors"] = "failed", object{"data": []object{{"code": one.Refusal, "message": "scripted failure"}}}
	case one.cancelled:
		described["status"] = "cancelled"
	}
	for field, file := range map[string]string{"output_file_id": one.id + "-output", "error_file_id": one.id + "-errors"} {
		if b.files[file] != nil {
			described[field] = file
		}
	}
	return described
}
