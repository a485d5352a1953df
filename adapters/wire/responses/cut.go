package responses

import "github.com/llm-kit-go/llm-kit/ports/llm"

// HidesCuts reports whether a provider may call a reply completed though the cap
// cut it, as llama.cpp does in this dialect.
func HidesCuts(p llm.Provider) bool { return p.SelfHosted && p.Dialect == llm.DialectResponses }

// MarkCut corrects such a provider's reply, which may be nil, by its count of tokens.
func MarkCut(r *llm.Response, maxTokens int) {
	if r != nil && maxTokens > 0 && r.Finish == llm.FinishStop && r.Usage != nil && r.Usage.Output >= int64(maxTokens) {
		r.Finish = llm.FinishLength
	}
}
