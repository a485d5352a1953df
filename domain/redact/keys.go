package redact

import "strings"

// keyLen returns the length of the provider key or JSON Web Token that starts s, or 0.
func keyLen(s string) int {
	if len(s) < 20 {
		return 0
	}
	var prefix int
	switch s[:3] {
	case "sk-", "sk_", "rk_", "hf_", "r8_": // OpenAI and its many imitators, Stripe, Hugging Face, Replicate
		prefix = 3
	case "xai", "gsk", "csk", "npm", "ghp", "gho", "ghu", "ghs", "ghr": // xAI, Groq, Cerebras, npm, GitHub
		if s[3] == '-' || s[3] == '_' {
			prefix = 4
		}
	case "git", "glp", "ppl", "nva", "xox", "AIz", "ya2", "pyp":
		prefix = prefixLen(s, "github_pat_", "glpat-", "pplx-", "nvapi-", "xoxb-", "xoxp-", "xoxa-", "AIza", "ya29.", "pypi-")
	case "AKI", "ASI": // AWS
		if s[3] == 'A' && all(s[:20], func(c byte) bool { return isUpper(c) || isDigit(c) }) && !isAlnum(at(s, 20)) {
			return 20
		}
	case "eyJ":
		return webTokenLen(s)
	}
	if prefix == 0 {
		return 0
	}
	// The start of the body settles it, which keeps the look-ahead bounded.
	head := s[prefix:min(len(s), 80)]
	if !looksRandom(head[:skip(head, 0, isKeyByte)]) {
		return 0
	}
	return skip(s, prefix, isKeyByte)
}

func isKeyByte(c byte) bool { return isAlnum(c) || c == '_' || c == '-' }

func prefixLen(s string, prefixes ...string) int {
	for _, p := range prefixes {
		if strings.HasPrefix(s, p) {
			return len(p)
		}
	}
	return 0
}

// webTokenLen measures a token of dotted parts, the first two being JSON objects in base64.
func webTokenLen(s string) int {
	head := s[:min(len(s), 512)]
	if header := skip(head, 0, isAlnum); !strings.HasPrefix(s[header:], ".eyJ") {
		return 0
	}
	return len(strings.TrimRight(s[:skip(s, 0, isWord)], "."))
}

// looksRandom tells generated text from words joined by hyphens: it has a long
// unbroken run, or mixes both cases with digits.
func looksRandom(s string) bool {
	if len(s) < minKey {
		return false
	}
	for i := 0; i < len(s); i++ {
		end := skip(s, i, isAlnum)
		if end-i >= minKey {
			return true
		}
		i = end
	}
	return some(s, isUpper) && some(s, isLower) && some(s, isDigit)
}
