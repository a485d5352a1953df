package modelserver

import (
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"
)

// Script decides the reply to a request. It is called concurrently, and may block.
type Script func(Request) Reply

// Say answers every request with text.
func Say(text string) Script { return Sequence(Reply{Text: text}) }

// Sequence gives the replies in order of arrival, and then repeats the last.
func Sequence(replies ...Reply) Script {
	var served atomic.Int64
	return func(Request) Reply { return replies[min(int(served.Add(1)), len(replies))-1] }
}

// Reply is what the model says, or how the server fails.
type Reply struct {
	Text      string
	Reasoning string
	Calls     []Call
	// Finish is [Length], [Refusal], or any other word, which is sent as it is.
	// Zero means the dialect's word for a normal end.
	Finish string
	// Model is the name to report. Zero means the one requested.
	Model string
	// Usage is the count to report. Nil means a token for every four bytes of
	// the request and of the reply. NoUsage reports none.
	Usage   *Usage
	NoUsage bool

	// Delay comes before the first byte.
	Delay time.Duration
	// Pieces is the number of deltas that Text is streamed in. Zero means two.
	Pieces int
	// Gap comes after each delta.
	Gap time.Duration

	// Status, if set, is sent with Body in place of an answer. With no Body,
	// it is sent with the dialect's error object, whose message is Text.
	Status int
	Body   string
	// Header is added to any reply.
	Header http.Header
	// Hang sends nothing, until the client leaves.
	Hang bool
	// Break drops the connection after the first delta, or halfway through a
	// reply that is not streamed.
	Break bool
}

// Reasons to finish that each dialect spells in its own way.
const (
	Length  = "length"
	Refusal = "refusal"
)

// Call is a tool call by the model.
type Call struct {
	// ID is made up if it is zero.
	ID   string
	Name string
	// Arguments is sent as it is, so it can be broken JSON. Zero means "{}".
	Arguments string
	// Namespace and Custom apply to Responses. A custom tool takes Arguments as free text.
	Namespace string
	Custom    bool
}

// CallTool returns a reply that calls one tool, with args encoded as JSON.
func CallTool(name string, args any) Reply {
	return Reply{Calls: []Call{{Name: name, Arguments: string(encode(args))}}}
}

// Usage counts tokens. Input, CacheRead and CacheWrite do not overlap, and
// Reasoning is a part of Output. Each dialect adds them up in its own way.
type Usage struct {
	Input, CacheRead, CacheWrite, Output, Reasoning int
}

func (u Usage) prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

type object = map[string]any

// encode panics on a value that is not JSON, which is a mistake in the script.
func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
