package workspace_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func TestCheckPathRefuses(t *testing.T) {
	for says, names := range map[string][]string{
		"empty":       {""},
		"longer":      {strings.Repeat("a/", 2049)},
		"plain text":  {"a\x00b", "a\nb"},
		"absolute":    {"/etc/passwd", `C:\x`, "c:x", `\\server\share`},
		`".."`:        {"..", "a/../b", `a\..\b`},
		"Git's own":   {".git", "a/.git/config", `.git\hooks\x`, ".git./x", ".git /x", "git~1/config", ".g\u200cit/x", ".git::$INDEX_ALLOCATION/x"},
		"environment": {".env", "a/.env.local", ".env/", ".envrc", ".env::$DATA", ".env.example.bak"},
		"private key": {"id_rsa", "id_rſa", "a/id_ed25519", "tls.pem", "tls.\u212Aey", "a.p12", "a.pfx"},
		"credentials": {".npmrc", "a/.pypirc", ".netrc", ".git-credentials", ".cargo/credentials.toml", "h/.m2/settings.xml"},
		"records":     {".llm-kit/state", "a/.llm-kit/./state/store.db", ".agent-kit//runtime/runs/x"},
	} {
		for _, name := range names {
			for _, name := range []string{name, strings.ToUpper(name)} {
				if err := workspace.CheckPath(name); !errors.Is(err, workspace.ErrRefused) || !strings.Contains(err.Error(), says) {
					t.Errorf("CheckPath(%.40q) = %v, want a refusal that says %s", name, err, says)
				}
			}
		}
	}
}

func TestCheckPathAllowsOrdinaryFiles(t *testing.T) {
	for name := range strings.FieldsSeq(`. ./a a..b ... .gitignore .github/ci.yml .env.example .env.prod.TEMPLATE env.go .env/lib/os.py
		id_rsa.pub key keys.go monkey .llm-kit/models.yaml .agent-kit/orchestrator.json state/x settings.xml é/名.txt`) {
		if err := workspace.CheckPath(name); err != nil {
			t.Error(err)
		}
	}
}
