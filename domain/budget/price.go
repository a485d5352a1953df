package budget

import (
	"math/bits"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Price is what a model costs per million tokens of each sort.
type Price struct {
	Input      money.USD `json:"input"`
	Output     money.USD `json:"output"`
	CacheHit   money.USD `json:"cache_hit"`
	CacheWrite money.USD `json:"cache_write"`
}

// Cost prices usage, rounding up.
func (p Price) Cost(u llm.Usage) money.USD {
	var hi, lo uint64 = 0, 1e6 - 1
	for _, line := range [...]struct {
		tokens int64
		price  money.USD
	}{{u.Input, p.Input}, {u.CacheRead, p.CacheHit}, {u.CacheWrite, p.CacheWrite}, {u.Output, p.Output}} {
		h, l := bits.Mul64(uint64(max(line.tokens, 0)), uint64(max(line.price, 0)))
		var carry uint64
		lo, carry = bits.Add64(lo, l, 0)
		hi += h + carry
	}
	// A server can report any count, and a sum that wrapped would free the cap.
	if hi >= 1e6 {
		return money.Max
	}
	nanos, _ := bits.Div64(hi, lo, 1e6)
	return money.USD(min(nanos, uint64(money.Max)))
}

// Worst returns the most that req can cost. Its MaxTokens must be set.
func (p Price) Worst(req llm.Request) money.USD { return p.Most(InputBound(req), int64(req.MaxTokens)) }

// Most returns the most that so many tokens can cost.
func (p Price) Most(input, output int64) money.USD {
	dearest := Price{Input: max(p.Input, p.CacheHit, p.CacheWrite), Output: p.Output}
	return dearest.Cost(llm.Usage{Input: input, Output: output})
}

// What providers add to a request, in tokens, with room to spare. If one ever
// bills more than was reserved, the account stops: see [ErrOverrun].
const (
	// templateTokens covers a chat template and its default system prompt.
	templateTokens = 256
	// framingTokens covers the markers around one message, part or tool.
	framingTokens = 16
	// toolPromptTokens covers the hidden instructions for tools or for a schema.
	toolPromptTokens = 1024
	// imageTokens covers the dearest way of counting a picture, in tiles.
	imageTokens = 50_000
)

// InputBound returns an upper bound on the input tokens of req. It rests on
// this: a token stands for at least one byte.
func InputBound(req llm.Request) int64 {
	n := templateTokens + len(req.System) + len(req.Schema)
	if len(req.Tools) > 0 || len(req.Schema) > 0 {
		n += toolPromptTokens
	}
	for _, tool := range req.Tools {
		n += framingTokens + len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	for name, value := range req.Extras {
		n += len(name) + len(value)
	}
	for _, message := range req.Messages {
		n += framingTokens
		for i := range message.Parts {
			n += partBound(&message.Parts[i])
		}
	}
	return int64(n)
}

// BodyBound is [InputBound] for a request that is already JSON, whose own syntax
// outweighs the markers around its parts. Size may leave out the images' data.
func BodyBound(size, images int, toolsOrSchema bool) int64 {
	n := int64(templateTokens + size + images*imageTokens)
	if toolsOrSchema {
		n += toolPromptTokens
	}
	return n
}

func partBound(p *llm.Part) int {
	n := framingTokens + len(p.Text)
	if p.Image != nil {
		n += imageTokens
	}
	if p.Call != nil {
		n += len(p.Call.ID) + len(p.Call.Name) + len(p.Call.Arguments)
	}
	if p.Result != nil {
		n += len(p.Result.CallID) + len(p.Result.Name) + len(p.Result.Content)
	}
	if p.State != nil {
		n += len(p.State.Data)
	}
	return n
}
