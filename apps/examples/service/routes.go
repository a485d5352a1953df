package main

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
)

type body struct {
	Text    string `json:"text"`
	Approve *bool  `json:"approve"`
	Reason  string `json:"reason"`
}

func routes(assistant *agent.Agent) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, do func(*http.Request, *agent.Session, body) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var in body
			err := durable.CheckID(r.PathValue("session"))
			if err == nil && r.ContentLength != 0 {
				decoder := json.NewDecoder(r.Body)
				decoder.DisallowUnknownFields()
				err = decoder.Decode(&in)
			}
			if err == nil && r.PathValue("id") != "" && in.Approve == nil { // A decision cannot be taken back.
				err = errors.New(`say "approve": true or false`)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			out, err := do(r, assistant.Session(r.PathValue("session")), in)
			if code := status(err); code != http.StatusOK {
				if code == http.StatusBadGateway { // The cause and its remedy are for whoever runs the service.
					log.Print(err)
					err = errors.New("the assistant could not answer")
				}
				http.Error(w, err.Error(), code)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(out) // The client has left.
		})
	}
	handle("GET /sessions/{session}", func(r *http.Request, s *agent.Session, _ body) (any, error) {
		return s.Transcript(r.Context())
	})
	handle("POST /sessions/{session}/messages", func(r *http.Request, s *agent.Session, in body) (any, error) {
		if strings.TrimSpace(in.Text) == "" { // As after a crash, or a client that left.
			return s.Resume(r.Context())
		}
		return s.Query(r.Context(), in.Text)
	})
	handle("POST /sessions/{session}/approvals/{id}", func(r *http.Request, s *agent.Session, in body) (_ any, err error) {
		if *in.Approve {
			err = s.Approve(r.Context(), r.PathValue("id"))
		} else {
			err = s.Reject(r.Context(), r.PathValue("id"), in.Reason)
		}
		if err != nil {
			return nil, err
		}
		return s.Resume(r.Context())
	})
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, 1<<20))
}

func status(err error) int {
	switch {
	case err == nil, errors.Is(err, agent.ErrWaiting):
		return http.StatusOK
	case errors.Is(err, durable.ErrNoInterrupt), errors.Is(err, agent.ErrNoTurn):
		return http.StatusNotFound
	case errors.Is(err, agent.ErrBusy), errors.Is(err, interrupt.ErrConflict):
		return http.StatusConflict
	}
	return http.StatusBadGateway
}
