package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// faulty fails in a different way on five requests out of sixteen.
func faulty(r modelserver.Request) modelserver.Reply {
	reply := modelserver.Reply{Text: strings.Repeat("word ", 40), Pieces: 8, Gap: time.Millisecond}
	switch r.Number % 16 {
	case 1:
		reply.Status = http.StatusInternalServerError
	case 4:
		reply.Status = http.StatusTooManyRequests
	case 7:
		reply.Break = true
	case 10:
		reply.Status, reply.Body = http.StatusOK, `{"error":{"code":502}}`
	case 13:
		reply.Hang = r.Number%(16*500) == 13 // It times out, and so rests its tier.
		reply.NoUsage = true
	}
	return reply
}

// benchSoak runs every pair of dialects against faulty upstreams, with clients that
// leave, for LLM_KIT_TEST_SOAK or ten minutes. It compares the last quarter with the second.
func benchSoak(ctx context.Context, r *rig) error {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("LLM_KIT_TEST_SOAK"), "10m"))
	if err != nil {
		return fmt.Errorf("LLM_KIT_TEST_SOAK: %w", err)
	}
	upstream, dead := modelserver.Listen(&modelserver.Handler{Script: faulty, NoLog: true}), modelserver.Listen(&modelserver.Handler{})
	defer upstream.Close()
	dead.Close()
	entries := []string{pricedEntry("dead", "openai", dead.URL, "routing: {group: g}")}
	for i, kind := range []string{"openai", "openai-responses", "anthropic", "gemini"} {
		entries = append(entries, pricedEntry(kind, kind, upstream.URL, fmt.Sprintf("first_byte_timeout: 2s, routing: {group: g, order: %d, max_parallel: 6}", i+2)))
	}
	door, err := startDoor(ctx, r, entries)
	if err != nil {
		return err
	}
	s := &soak{door: door, end: time.Now().Add(length)}
	failures := make([]error, 32)
	var clients sync.WaitGroup
	for i := range failures {
		clients.Go(func() { failures[i] = s.client(ctx, i) })
	}
	samples, err := s.watch(ctx, length/400)
	clients.Wait()
	if err := errors.Join(err, cmp.Or(failures...), door.finish(ctx, r, s.served.Load())); err != nil {
		return err
	}
	for i, name := range []string{"resident MB", "live heap MB", "goroutines"} {
		quarter := func(n int) float64 {
			values := slices.Sorted(slices.Values(samples[i][len(samples[i])*(n-1)/4 : len(samples[i])*n/4]))
			return values[len(values)/2]
		}
		row{measure: fmt.Sprintf("Front door soak of %s, last quarter: %s", length, name), ours: quarter(4), against: "Its second quarter", theirs: quarter(2), lessIsBetter: true, target: 0.9}.print()
	}
	row{measure: fmt.Sprintf("Front door soak, with %d upstream calls: usage rows", upstream.Count()), ours: float64(door.recorded), against: "Requests served", theirs: float64(s.served.Load()), target: 1}.print()
	return nil
}

type soak struct {
	door   *ourDoor
	end    time.Time
	served atomic.Int64
}

func (s *soak) client(ctx context.Context, n int) error {
	for ; time.Now().Before(s.end); n++ {
		path, prompt := []string{"chat/completions", "messages", "responses"}[n%3], `"messages":[{"role":"user","content":"hello"}]`
		if path == "responses" {
			prompt = `"input":"hello"`
		}
		resp, err := s.door.at("/v1/"+path).post(ctx, fmt.Appendf(nil, `{"model":"g","max_tokens":99,"stream":%t,"user":"u%d",%s}`, n%2 == 0, n, prompt))
		if err != nil {
			return err
		}
		if s.served.Add(1); n%7 != 0 { // The others leave mid-stream.
			_, err = io.Copy(io.Discard, resp.Body)
		}
		if err := errors.Join(err, resp.Body.Close()); err != nil {
			return err
		}
		if !slices.Contains([]int{200, 429, 502, 504}, resp.StatusCode) {
			return fmt.Errorf("%s answered with status %d", path, resp.StatusCode)
		}
	}
	return nil
}

// watch samples resident memory, the live heap and goroutines until the soak ends.
func (s *soak) watch(ctx context.Context, every time.Duration) (samples [3][]float64, _ error) {
	for ; time.Now().Before(s.end) || len(samples[0]) < 4; time.Sleep(every) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.door.root+"/metrics", nil)
		if err != nil {
			return samples, err
		}
		req.Header.Set("Authorization", s.door.header["Authorization"])
		resp, err := loadClient.Do(req)
		if err != nil {
			return samples, err
		}
		text, err := io.ReadAll(resp.Body)
		gauge := func(name string) (value float64) {
			_, rest, _ := strings.Cut(string(text), "\nllm_kit_frontdoor_"+name+" ")
			_, missing := fmt.Sscan(rest, &value)
			err = errors.Join(err, missing)
			return value
		}
		resident, unread := megabytes(s.door.cmd.Process.Pid, "VmRSS")
		for i, value := range []float64{resident, gauge("live_heap_bytes") / 1e6, gauge("goroutines")} {
			samples[i] = append(samples[i], value)
		}
		if err := errors.Join(err, unread, resp.Body.Close()); err != nil {
			return samples, err
		}
	}
	return samples, nil
}
