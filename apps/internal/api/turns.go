package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// Prompt asks an agent for a turn.
type Prompt struct {
	Config     string `json:"config" minLength:"1" maxLength:"1000" example:"llm_config.yaml" doc:"The agent's file, from the server's project directory"`
	Text       string `json:"text,omitempty" doc:"Absent to go on with the latest turn, as after an approval"`
	Background bool   `json:"background,omitempty" doc:"Return 202 as soon as the prompt is stored. The session then shows how the turn ends"`
	Capped
}

type turnReply struct {
	Status int
	Body   Turn
}

func (s *Server) takeTurn(ctx context.Context, in *struct {
	OfSession
	Body Prompt
}) (*turnReply, error) {
	if err := s.turns.take(); err != nil {
		return nil, err
	}
	var (
		turn         Turn
		err          error
		begun, ended = make(chan struct{}), make(chan struct{})
	)
	if in.Body.Background {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer close(ended)
		defer s.turns.free()
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		turn, err = s.runTurn(ctx, in.Session, in.Body, func() { close(begun) })
	}()
	if in.Body.Background {
		select {
		case <-begun:
		case <-ended:
		}
		select { // Asked again, since a quick turn has closed both.
		case <-begun:
			return &turnReply{http.StatusAccepted, Turn{Stop: agent.Running}}, nil
		default:
		}
	}
	<-ended
	return &turnReply{http.StatusOK, turn}, err
}

// runTurn calls begun once the prompt is stored and the session is held.
func (s *Server) runTurn(ctx context.Context, id string, prompt Prompt, begun func()) (_ Turn, err error) {
	cfg, err := s.agentConfig(ctx, id, prompt)
	if err != nil {
		return Turn{}, err
	}
	options := s.Agents
	options.OnEvent = func(ctx context.Context, e agent.Event) {
		if cfg.LogEvents {
			agent.LogEvents(slog.Default())(ctx, e)
		}
		if e.Type == agent.TurnStart {
			begun()
		}
	}
	// Read for each turn, as the command line would, so that a change holds at once.
	if options.Consent, err = s.Env.Consent(route.ConsentChoice{}); err != nil {
		return Turn{}, err
	}
	assistant, err := kit.Build(ctx, cfg, options)
	if err != nil {
		return Turn{}, err
	}
	defer func() { err = errors.Join(err, assistant.Close()) }()

	var result *agent.Result
	if session := assistant.Session(id); prompt.Text == "" {
		result, err = session.Resume(ctx)
	} else {
		result, err = session.Query(ctx, prompt.Text)
	}
	if result.Stop == agent.Aborted {
		return Turn{}, err
	}
	return s.turnOf(result, err), nil
}

func (s *Server) agentConfig(ctx context.Context, id string, prompt Prompt) (kit.Config, error) {
	limit, err := s.Limits.capOf(prompt.Capped)
	if err != nil {
		return kit.Config{}, err
	}
	path, err := locate(s.Env.Dir, prompt.Config)
	if err = errors.Join(err, durable.CheckID(id)); err != nil {
		return kit.Config{}, err
	}
	cfg, err := s.Env.LoadConfig(path)
	if err != nil {
		return cfg, err
	}
	cfg.Budget, _, err = cfg.CapFor(ctx, s.Engine.Store(), id, limit)
	return cfg, err
}

// Serve lasts as long as the server. Once drain is closed it ends the event streams
// and waits for the turns, which it cancels when ctx ends.
func (s *Server) Serve(ctx context.Context, drain <-chan struct{}) error {
	<-drain
	close(s.closing)
	defer context.AfterFunc(ctx, s.abandon)()
	for range maxTurns {
		s.turns.taken <- struct{}{}
	}
	return nil
}
