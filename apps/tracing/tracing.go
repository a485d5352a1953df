// Package tracing turns an agent's events into OpenTelemetry spans, in the
// semantic conventions for generative AI. It is a module of its own, so that
// only the programs that trace link OpenTelemetry.
package tracing

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/llm-kit-go/llm-kit/domain/agent"
)

// Config describes a subscriber. The zero value is ready to use.
type Config struct {
	// Provider makes the spans. Nil means OpenTelemetry's global one.
	Provider trace.TracerProvider
	// Agent is the agent's name, if it has one.
	Agent string
	// Content adds the redacted previews of tools' arguments and results, and the
	// text of errors. Without it a span holds nothing that a user, a model or a
	// tool wrote, but for the name and id of a tool call.
	Content bool
}

// Subscriber returns a function for [agent.Config.OnEvent]. Each turn becomes a
// span under the one in the caller's context, with a child for each request to a
// model and each tool call. One subscriber serves all the sessions of one agent.
func Subscriber(cfg Config) func(context.Context, agent.Event) {
	if cfg.Provider == nil {
		cfg.Provider = otel.GetTracerProvider()
	}
	s := &subscriber{Config: cfg}
	s.tracer = cfg.Provider.Tracer("github.com/llm-kit-go/llm-kit/apps/tracing", trace.WithSchemaURL(semconv.SchemaURL))
	return s.observe
}

type subscriber struct {
	Config
	tracer trace.Tracer
	turns  sync.Map // From session id to *turn.
}

// turn is the open spans of one session. Its events come one at a time, so it needs no lock.
type turn struct {
	span       trace.Span
	completion trace.Span
	// tools is by call id, which a model may give to several calls.
	tools map[string][]trace.Span
}

func (s *subscriber) observe(ctx context.Context, e agent.Event) {
	if e.Type == agent.TurnStart {
		span := s.start(ctx, e, semconv.GenAIOperationNameInvokeAgent, s.Agent, trace.SpanKindInternal, append(request(e), turnKey.Int(e.Turn))...)
		if s.Agent != "" {
			span.SetAttributes(semconv.GenAIAgentName(s.Agent))
		}
		s.turns.Store(e.Session, &turn{span: span, tools: map[string][]trace.Span{}})
		return
	}
	open, ok := s.turns.Load(e.Session)
	if !ok {
		return
	}
	t := open.(*turn)
	ctx = trace.ContextWithSpan(ctx, t.span)
	switch e.Type {
	case agent.CompletionStart:
		t.completion = s.start(ctx, e, semconv.GenAIOperationNameChat, e.Model, trace.SpanKindClient, request(e)...)
		t.span.SetAttributes(model(e)...)
	case agent.CompletionEnd:
		if e.Finish != "" {
			t.completion.SetAttributes(semconv.GenAIResponseFinishReasons(string(e.Finish)))
		}
		if e.Served != "" {
			t.completion.SetAttributes(semconv.GenAIResponseModel(e.Served))
		}
		s.end(t.completion, e, e.ErrorKind)
	case agent.ToolCall:
		span := s.start(ctx, e, semconv.GenAIOperationNameExecuteTool, e.Tool, trace.SpanKindInternal, tool(e)...)
		s.addContent(span, semconv.GenAIToolCallArgumentsKey, e.Text)
		t.tools[e.CallID] = append(t.tools[e.CallID], span)
	case agent.ToolResult:
		span := t.tools[e.CallID][0]
		t.tools[e.CallID] = t.tools[e.CallID][1:]
		s.addContent(span, semconv.GenAIToolCallResultKey, e.Text)
		s.end(span, e, "tool_error")
	case agent.ToolApproval, agent.ToolInterrupted:
		t.span.AddEvent(string(e.Type), trace.WithTimestamp(e.At), trace.WithAttributes(tool(e)...))
	case agent.Compacted:
		t.span.AddEvent(string(e.Type), trace.WithTimestamp(e.At))
	case agent.TurnEnd:
		s.turns.Delete(e.Session)
		t.span.SetAttributes(stopKey.String(string(e.Stop)))
		s.end(t.span, e, e.ErrorKind)
	}
}

func (s *subscriber) start(ctx context.Context, e agent.Event, operation attribute.KeyValue, subject string, kind trace.SpanKind, attrs ...attribute.KeyValue) trace.Span {
	_, span := s.tracer.Start(ctx, strings.TrimSpace(operation.Value.AsString()+" "+subject),
		trace.WithTimestamp(e.At), trace.WithSpanKind(kind),
		trace.WithAttributes(append(attrs, operation, semconv.GenAIConversationID(e.Session))...))
	return span
}

func (s *subscriber) end(span trace.Span, e agent.Event, errorType string) {
	span.SetAttributes(spending(e)...)
	if e.Error != "" {
		errorType = cmp.Or(errorType, semconv.ErrorTypeOther.Value.AsString())
		span.SetAttributes(semconv.ErrorTypeKey.String(errorType))
		if s.Content {
			span.SetStatus(codes.Error, e.Error)
		} else {
			span.SetStatus(codes.Error, errorType)
		}
	}
	span.End(trace.WithTimestamp(e.At))
}

func (s *subscriber) addContent(span trace.Span, key attribute.Key, text string) {
	if s.Content && text != "" {
		span.SetAttributes(key.String(text))
	}
}
