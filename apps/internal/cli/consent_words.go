package cli

import "github.com/llm-kit-go/llm-kit/domain/route"

// consentWords returns the flags that make a choice again, for a command to paste.
func consentWords(choice route.ConsentChoice) (words []string) {
	switch {
	case choice.Scope != "":
		return []string{"--consent-scope", shellWord(choice.Scope)}
	case choice.Policy:
		return []string{"--consent"}
	}
	for _, class := range choice.Allow {
		words = append(words, "--allow", string(class))
	}
	return words
}
