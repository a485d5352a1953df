package secretfiles_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/internal/secretfiles"
)

func TestUnder(t *testing.T) {
	root := filepath.Join(t.TempDir(), "tests") // What lies above the root makes no fixture.
	for _, file := range []struct {
		name, content string
		secret        bool
	}{
		{".env", "", true},
		{"services/api/.env.production", "", true},
		{"tests/.env", "", true},
		{"deploy/id_ed25519", "", true},
		{"deploy/.aws/credentials", "", true},
		{"deploy/site.pem", "-----BEGIN PRIVATE KEY-----", true},
		{"web/.npmrc", "//npm.example/:_authToken=dummy", true},
		{"api/.npmrc", "//a.example/:_authToken=${TOKEN}\n//b.example/:_password=dummy\n", true},
		{"old/.npmrc", "//a.example/:_authToken=dummy ; was _authToken=${TOKEN}\n", true},
		{"ci/.npmrc", "@acme:registry=https://npm.example\r\n//npm.example/:_authToken=${NPM_TOKEN}\r\n", false},
		{"src/__fixtures__/jwt.key", "", false},
		{"Tests/Resources/client.p12", "", false},
		{"tls/test_data/server.key", "", false},
		{".env.example", "", false},
		{"py/.env/pyvenv.cfg", "", false},
		{"deploy/ca.pem", "-----BEGIN CERTIFICATE-----", false},
		{".npmrc", "legacy-peer-deps=true", false},
		{"tls/testdata/server.key", "", false},
		{"node_modules/left-pad/.env", "", false},
		{".git/config", "", false},
		{".llm-kit/state/store.db", "", false},
	} {
		path := filepath.Join(root, file.name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file.content), 0o600)); err != nil {
			t.Fatal(err)
		}
		if got := slices.Contains(secretfiles.Under(root), path); got != file.secret {
			t.Errorf("%s is found: %t, want %t", file.name, got, file.secret)
		}
	}
}
