package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/llm-kit-go/llm-kit/domain/overview"
)

// heartbeat keeps proxies from closing a quiet stream. Its token is checked again as often.
const heartbeat = 15 * time.Second

type eventsInput struct {
	OfRun
	From   int64  `query:"from" minimum:"0" doc:"The seq of the first event to send"`
	Last   int64  `header:"Last-Event-ID" default:"-1" minimum:"-1" maximum:"9007199254740991" doc:"The id of the last event that arrived. It wins over from"`
	Secret string `header:"Authorization" hidden:"true"`
}

func (s *Server) addStreams() {
	register(s, reading("stream-events", "/runs/{run}/events", "Stream a run's events until it completes", "text/event-stream"), s.streamEvents)
}

func (s *Server) streamEvents(ctx context.Context, in *eventsInput) (*huma.StreamResponse, error) {
	if _, err := s.Viewer.Run(ctx, in.Run); err != nil {
		return nil, err
	}
	if in.Last >= 0 {
		in.From = in.Last + 1
	}
	if err := s.streams.take(); err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(hc huma.Context) {
		defer s.streams.free()
		hc.SetHeader("Content-Type", "text/event-stream")
		hc.SetHeader("X-Accel-Buffering", "no") // Or nginx holds events back.
		_, w := humago.Unwrap(hc)
		s.sendEvents(ctx, w, in)
	}}, nil
}

// sendEvents closes with an end event if the run has completed. A stream that
// stops without one is to be resumed.
func (s *Server) sendEvents(ctx context.Context, response http.ResponseWriter, in *eventsInput) {
	w, control, beat := impatient{response}, http.NewResponseController(response), time.NewTicker(heartbeat)
	defer beat.Stop()
	for batch, err := range s.Viewer.Follow(ctx, in.Run, in.From) {
		select {
		case <-s.closing:
			return
		case <-beat.C:
			if _, err := s.Identify(ctx, Bearer(in.Secret)); err != nil {
				return
			}
			fmt.Fprint(w, ":\n\n")
		default:
		}
		if writeEvents(w, batch); err != nil || control.Flush() != nil {
			return
		}
	}
	if ctx.Err() == nil {
		fmt.Fprint(w, "event: end\ndata: {}\n\n")
	}
}

// writeEvents can frame an event as it is, since canonical JSON has no line break.
func writeEvents(w io.Writer, batch overview.Batch) {
	for i, line := range batch.Events {
		fmt.Fprintf(w, "id: %d\ndata: %s\n\n", batch.From+int64(i), line)
	}
}
