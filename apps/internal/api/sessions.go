package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// OfSession names a session, which is also a run of the kind chat.
type OfSession struct {
	Session string `path:"session" maxLength:"200"`
}

// Turn is how a turn ended, or that it has not.
type Turn struct {
	Stop      agent.Stop `json:"stop" doc:"Only answered is a success. It is running until the turn ends"`
	Text      string     `json:"text"`
	Error     string     `json:"error,omitempty"`
	Questions []string   `json:"questions,omitempty" doc:"The ids of the tool calls that wait for approval"`
	Spent     money.USD  `json:"spent_usd"`
	Held      money.USD  `json:"held_usd"`
}

// Transcript is a session's conversation.
type Transcript struct {
	Messages []Message `json:"messages"`
	Turn     Turn      `json:"turn" doc:"The latest"`
}

// Message is one message of a conversation. A run's timeline has the tools' results.
type Message struct {
	Role  string   `json:"role"`
	Text  string   `json:"text"`
	Tools []string `json:"tools,omitempty" doc:"The tools that it calls"`
}

func (s *Server) addSessions() {
	handle(s, reading("get-session", "/sessions/{session}", "Show a session's conversation"), s.transcript)
	turns := acting("take-turn", "/sessions/{session}/turns", token.Run, http.StatusOK, "Send a prompt. The first creates the session")
	register(s, turns, s.takeTurn)
	responses := s.api.OpenAPI().Paths[Prefix+turns.path].Post.Responses
	responses["202"] = &huma.Response{Description: "The turn goes on in the background", Content: responses["200"].Content}
}

func (s *Server) transcript(ctx context.Context, in *OfSession) (Transcript, error) {
	session, err := agent.ReadSession(ctx, s.Engine.Store(), in.Session)
	if err != nil {
		return Transcript{}, err
	}
	t := Transcript{Messages: make([]Message, len(session.Messages)), Turn: s.turnOf(&session.Latest, session.Err)}
	for i, m := range session.Messages {
		t.Messages[i] = Message{Role: string(m.Role), Text: s.Viewer.Redactor.String(m.Text())}
		for _, call := range m.Calls() {
			t.Messages[i].Tools = append(t.Messages[i].Tools, call.Name)
		}
	}
	open, err := s.Engine.Unanswered(ctx, in.Session)
	for _, question := range open {
		t.Turn.Questions = append(t.Turn.Questions, question.ID)
	}
	return t, err
}

func (s *Server) turnOf(result *agent.Result, err error) Turn {
	turn := Turn{Stop: result.Stop, Text: s.Viewer.Redactor.String(result.Text), Spent: result.Cost.Spent, Held: result.Cost.Held}
	if err != nil {
		turn.Error = s.Viewer.Redactor.String(err.Error())
	}
	for _, approval := range result.Approvals {
		turn.Questions = append(turn.Questions, approval.ID)
	}
	return turn
}
