package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The model that gateways are asked for, and the key that they are sent.
const (
	benchModel = "gpt-4o-mini"
	benchKey   = "dummy-bench-key"
)

const (
	streamChunks = 200
	lastWord     = "omega"
)

// gatewayLoad is a request, which every client sends again as soon as it has its answer.
type gatewayLoad struct {
	name   string
	prompt string
	// turns is the length of the agent transcript that comes before the prompt.
	turns  int
	stream bool
}

// The upstream paces a stream by the tag in its prompt.
var (
	smallLoad  = gatewayLoad{name: "small", prompt: strings.Repeat("Sort this ticket, please. ", 7)}
	largeLoad  = gatewayLoad{name: "large", prompt: "Go on.", turns: 97}
	streamLoad = gatewayLoad{name: "stream", prompt: "Tell a story.", stream: true}
	pacedLoad  = gatewayLoad{name: "paced", prompt: "Tell a story. #paced", stream: true}
	openLoad   = gatewayLoad{name: "open", prompt: "Tell a story. #open", stream: true}
)

// body returns the request in the chat dialect, or in the messages one.
func (l gatewayLoad) body(messages bool) []byte {
	type object = map[string]any
	source := strings.Repeat("\tif err := step(ctx, \"name\"); err != nil {\n\t\treturn fmt.Errorf(\"step %d: %w\", i, err)\n\t}\n", 19)
	var turns []object
	for i := range l.turns {
		id, input := fmt.Sprint("call_", i), fmt.Sprintf(`{"path":"src/file%d.go"}`, i)
		if messages {
			turns = append(turns,
				object{"role": "assistant", "content": []object{{"type": "tool_use", "id": id, "name": "read", "input": json.RawMessage(input)}}},
				object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": source}}})
		} else {
			turns = append(turns,
				object{"role": "assistant", "tool_calls": []object{{"id": id, "type": "function", "function": object{"name": "read", "arguments": input}}}},
				object{"role": "tool", "tool_call_id": id, "content": source})
		}
	}
	body, _ := json.Marshal(object{"model": benchModel, "max_tokens": 256, "stream": l.stream, "messages": append(turns, object{"role": "user", "content": l.prompt})})
	return body
}

// cannedUpstream is a chat server that does next to nothing, so that it never holds a gateway back.
type cannedUpstream struct {
	// release ends the streams of openLoad, which until then get a chunk every two seconds.
	release chan struct{}
}

func (u *cannedUpstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const (
		head  = `{"id":"chatcmpl-1","created":1700000000,"model":"` + benchModel + `","object":"chat.completion`
		usage = `"usage":{"prompt_tokens":60,"completion_tokens":200,"total_tokens":260}}`
	)
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodGet {
		fmt.Fprintf(w, `{"object":"list","data":[{"id":%q,"object":"model","created":1700000000,"owned_by":"bench"}]}`, benchModel)
		return
	}
	var read bytes.Buffer
	read.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	if _, err := read.ReadFrom(r.Body); err != nil {
		return
	}
	says := func(text string) bool { return read.Len() < 4096 && bytes.Contains(read.Bytes(), []byte(text)) }
	if !says(`"stream":true`) && !says(`"stream": true`) {
		fmt.Fprint(w, head+`","choices":[{"index":0,"message":{"role":"assistant","content":"It is a billing matter. `+lastWord+`"},"finish_reason":"stop"}],`+usage)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	chunk := func(delta, finish string) {
		fmt.Fprint(w, `data: `+head+`.chunk","choices":[{"index":0,"delta":{`+delta+`},"finish_reason":`+finish+"}]}\n\n")
		_ = http.NewResponseController(w).Flush()
	}
	chunk(`"role":"assistant","content":""`, "null")
	paced, open := says("#paced"), says("#open")
	for i := range streamChunks - 1 {
		// Some gateways take the same chunk over and over for a model in a loop.
		if chunk(fmt.Sprintf(`"content":" word%d"`, i), "null"); paced {
			time.Sleep(10 * time.Millisecond)
		} else if open {
			select {
			case <-u.release:
				open = false
			case <-time.After(2 * time.Second): // Long enough to outlast the benchmark.
			}
		}
	}
	chunk(`"content":" `+lastWord+`"`, "null")
	chunk("", `"stop"`)
	fmt.Fprint(w, `data: `+head+`.chunk","choices":[],`+usage+"\n\ndata: [DONE]\n\n")
}

// contender is a gateway that is running. Its JSON form is how one is named from outside.
type contender struct {
	Name string `json:"name"`
	// URL is where requests are posted, with benchKey unless Header has another.
	URL    string            `json:"url"`
	Header map[string]string `json:"header"`
	PID    int               `json:"pid"`
	// Targets are the least ratios wanted against it, by the name of the load.
	Targets map[string]float64 `json:"targets"`
}

var loadClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}

func (c *contender) post(ctx context.Context, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + benchKey}}
	for name, value := range c.Header {
		req.Header.Set(name, value)
	}
	return loadClient.Do(req)
}

// ask sends a request and checks its whole answer. Begun, if set, hears of the answer's first byte.
func (c *contender) ask(ctx context.Context, l gatewayLoad, body []byte, begun func()) error {
	resp, err := c.post(ctx, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	in := bufio.NewReaderSize(resp.Body, 16)
	if _, err := in.Peek(1); err == nil && begun != nil {
		begun()
	}
	answer, err := io.ReadAll(in)
	if err == nil && (resp.StatusCode != http.StatusOK || !bytes.Contains(answer, []byte(lastWord)) || l.stream && bytes.Count(answer, []byte(" word")) != streamChunks-1) {
		err = fmt.Errorf("a wrong answer, with status %d: %.200q", resp.StatusCode, answer)
	}
	return err
}

// drive has 16 clients ask for at least the given time, and returns how many answers they got.
func (c *contender) drive(ctx context.Context, l gatewayLoad, length time.Duration) (int64, error) {
	ctx, stop := context.WithTimeout(ctx, length+time.Minute)
	defer stop()
	defer loadClient.CloseIdleConnections() // A gateway may close one just as it is used again.
	body, end := l.body(strings.HasSuffix(c.URL, "/messages")), time.Now().Add(length)
	var answers atomic.Int64
	var clients sync.WaitGroup
	failures := make([]error, 16)
	for i := range failures {
		clients.Go(func() {
			for more := true; more; more = failures[i] == nil && time.Now().Before(end) {
				failures[i] = c.ask(ctx, l, body, nil)
				answers.Add(1)
			}
		})
	}
	clients.Wait()
	return answers.Load(), cmp.Or(failures...)
}
