package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// OfSession names a session, which is also a run of the kind chat.
type OfSession struct {
	Session string `path:"session" maxLength:"200"`
}

// Prompt asks an agent for a turn.
type Prompt struct {
	Config string `json:"config" minLength:"1" maxLength:"1000" example:"llm_config.yaml" doc:"The agent's file, from the server's project directory"`
	Text   string `json:"text,omitempty" doc:"Absent to go on with the latest turn, as after an approval"`
}

// Turn is how a turn ended.
type Turn struct {
	Stop      agent.Stop `json:"stop" doc:"Only answered is a success"`
	Text      string     `json:"text"`
	Error     string     `json:"error,omitempty"`
	Questions []string   `json:"questions,omitempty" doc:"The ids of the tool calls that wait for approval"`
	Spent     money.USD  `json:"spent_usd"`
	Held      money.USD  `json:"held_usd"`
}

// Transcript is a session's conversation.
type Transcript struct {
	Messages []Message `json:"messages"`
}

// Message is one message of a conversation. A run's timeline has the tools' results.
type Message struct {
	Role  string   `json:"role"`
	Text  string   `json:"text"`
	Tools []string `json:"tools,omitempty" doc:"The tools that it calls"`
}

func (s *server) addSessions() {
	handle(s, reading("get-session", "/sessions/{session}", "Show a session's conversation"), s.transcript)
	handle(s, acting("take-turn", "/sessions/{session}/turns", token.Run, http.StatusOK, "Send a prompt, and wait for the turn to end. The first creates the session"), s.turn)
}

func (s *server) transcript(ctx context.Context, in *OfSession) (Transcript, error) {
	messages, err := agent.ReadTranscript(ctx, s.Engine.Store(), in.Session)
	t := Transcript{Messages: make([]Message, len(messages))}
	for i, m := range messages {
		t.Messages[i] = Message{Role: string(m.Role), Text: s.Viewer.Redactor.String(m.Text())}
		for _, call := range m.Calls() {
			t.Messages[i].Tools = append(t.Messages[i].Tools, call.Name)
		}
	}
	return t, err
}

func (s *server) turn(ctx context.Context, in *struct {
	OfSession
	Body Prompt
}) (_ Turn, err error) {
	path, err := locate(s.Env.Dir, in.Body.Config)
	if err = errors.Join(err, durable.CheckID(in.Session)); err != nil {
		return Turn{}, err
	}
	cfg, err := s.Env.LoadConfig(path)
	if err != nil {
		return Turn{}, err
	}
	options := s.Agents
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
	if session := assistant.Session(in.Session); in.Body.Text == "" {
		result, err = session.Resume(ctx)
	} else {
		result, err = session.Query(ctx, in.Body.Text)
	}
	if result.Stop == agent.Aborted {
		return Turn{}, err
	}
	turn := Turn{Stop: result.Stop, Text: s.Viewer.Redactor.String(result.Text), Spent: result.Cost.Spent, Held: result.Cost.Held}
	if err != nil {
		turn.Error = s.Viewer.Redactor.String(err.Error())
	}
	for _, approval := range result.Approvals {
		turn.Questions = append(turn.Questions, approval.ID)
	}
	return turn, nil
}
