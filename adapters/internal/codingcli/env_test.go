package codingcli_test

import (
	"slices"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
)

func TestOnlySecretsAreWithheld(t *testing.T) {
	secrets := codingcli.Env{
		"OPENAI_API_KEY=x", "PGPASSWORD=x", "MYSQL_PWD=x", "DB_PW=x", "DB_PASSWORD2=x", "API_KEY2=x", "APP_SECRETS=x",
		"S3_SECRETKEY=x", "SESSION_COOKIE=x", "SLACK_WEBHOOK_URL=https://h.example/x",
		"DATABASE_URL=postgres://app:x@db/app", "DATABASE_URL=postgres://app:50%/x#y@db/app", "SENTRY_DSN=https://x@h.example/1",
		"DATABASE_URL=jdbc:postgresql://db/app?user=app&password=x", "DB=Server=db;Pwd=x", "DB=app:x@tcp(db)/app",
		"STORAGE=AccountName=a;AccountKey=x", "DEPLOY=-----BEGIN OPENSSH " + "PRIVATE KEY-----",
	}
	settings := codingcli.Env{
		"PWD=/a", "OLDPWD=/b", "PATH=/a/@scope/bin:/bin", "MAX_THINKING_TOKENS=1", "KEYBOARD=us", "GIT_CONFIG_KEY_0=a.b",
		"DATABASE_URL=postgres://db/app", "REGISTRY=https://h.example/@scope", "EMAIL=a@h.example", "HTTPS_PROXY=http://u:p@proxy",
	}
	if got := slices.Concat(secrets, settings).WithoutSecrets(); !slices.Equal(got, settings) {
		t.Errorf("a CLI would see\n%q, want\n%q", got, settings)
	}
}
