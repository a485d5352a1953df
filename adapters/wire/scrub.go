package wire

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// MaxMessageBytes limits the message of an error.
const MaxMessageBytes = 1000

var addresses = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`\b[a-z]+://[^\s"'<>]*[^\s"'<>.,)]`,
		`\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b`,
		`\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*(%\w+)?\](:\d+)?`,
		`\b([0-9a-f]{1,4}:){1,6}(:[0-9a-f]{1,4}){1,6}\b|\b([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}\b`,
		`\b([a-z0-9-]+\.)+(com|net|org|io|ai|dev|app|cloud|cn|co|internal|local|lan|corp|svc|test|example)\b(:\d+)?`,
		`\b([a-z0-9-]+\.)*[a-z][a-z0-9-]*:\d{4,5}\b`,
		`\blocalhost\b`,
	}, "|"))
})

// Providers quote a rejected key with its middle masked.
var maskedKeys = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\w-]*\*{3,}[\w-]+|\bsk-[\w*-]{8,}`)
})

// Scrub makes a provider's message fit to show and store: one bounded line
// without the endpoint's key, and without URLs, addresses or host names.
func Scrub(message string, ep llm.Endpoint) string {
	message = strings.ToValidUTF8(message, "\ufffd") // Dropping a bad byte later could join up a key.
	message = hide(message, ep.Key, "[key]")
	message = message[:min(len(message), 8*MaxMessageBytes)]
	message = maskedKeys().ReplaceAllString(message, "[key]")
	message = addresses().ReplaceAllString(message, "[address]")
	if base, err := url.Parse(ep.BaseURL); err == nil {
		message = hide(message, base.Hostname(), "[address]")
	}
	blank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	message = strings.Join(strings.FieldsFunc(message, blank), " ")
	if len(message) > MaxMessageBytes {
		message = message[:MaxMessageBytes-len("...")] + "..."
	}
	return strings.ToValidUTF8(message, "")
}

// hide replaces a short secret only as a whole word, or a placeholder key such
// as "x" would wreck the message.
func hide(message, secret, mark string) string {
	switch {
	case secret == "":
		return message
	case len(secret) >= 8:
		return strings.ReplaceAll(message, secret, mark)
	}
	word := regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(secret, "")) + `\b`)
	return word.ReplaceAllLiteralString(message, mark)
}
