package secret_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/secret"
)

func ExampleParseRef() {
	ref, _ := secret.ParseRef("keychain:work/openai")
	fmt.Println(ref.Source, ref.Name)
	_, err := secret.ParseRef("sk-pasted-by-mistake")
	fmt.Println(err)
	// Output:
	// keychain work/openai
	// a credential is given as env:NAME or keychain:account, never as the key itself
}

func TestParseRef(t *testing.T) {
	for _, s := range []string{"env:A", "env:_KEY_2", "keychain:a", "keychain:me@example.com:prod"} {
		if ref, err := secret.ParseRef(s); err != nil || ref.String() != s {
			t.Errorf("ParseRef(%q) = %v, %v", s, ref, err)
		}
	}
	for _, s := range []string{
		"", "env", "env:", "env:2A", "env:A B", "env:A\n", "ENV:A", "keychain:", "keychain:-w", "keychain:é",
		"Zq81", "Zq81:x", "env:Zq81", "keychain:Zq81 Zq81", "keychain:" + strings.Repeat("Zq81", 33),
	} {
		if _, err := secret.ParseRef(s); err == nil || strings.Contains(err.Error(), "Zq81") {
			t.Errorf("ParseRef(%q) gave %v, want an error that does not quote it", s, err)
		}
	}
}
