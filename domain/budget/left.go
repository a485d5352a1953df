package budget

import "github.com/llm-kit-go/llm-kit/ports/money"

// Left returns the most that a reservation could be granted, once others have ended.
func (a *Account) Left() money.USD {
	if !a.Capped() {
		return money.Unlimited
	}
	return a.limit - a.Cost().Total()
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
