package verbs_test

import (
	"os"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

const keysFile = "config/llm-kit/.env"

func TestCredentialInTheKeysFile(t *testing.T) {
	needsUnix(t)
	const others = "# mine\nexport OTHER=\"a b\" # kept\n"
	p := newUser(t)
	p.Registry(keyedServer(t, "key_env: ACME_KEY"))
	if err := os.Chmod(p.Write(keysFile, others+"ACME_KEY=old"), 0o644); err != nil {
		t.Fatal(err)
	}
	wantNoKey(t, p.Pipe(goodKey+"\r\n", "credential", "set", "env:ACME_KEY").Exits(0))
	p.Run("ask", "-m", "acme", "hi").Exits(0)
	if info, err := os.Stat(p.Path(keysFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info.Mode(), err)
	}
	p.Run("credential", "delete", "env:ACME_KEY").Exits(0)
	if got := p.Read(keysFile); got != others {
		t.Errorf("the file is now %q", got)
	}
	p.Run("credential", "delete", "env:ACME_KEY").Exits(1, "no credential")

	p.Env = append(p.Env, "ACME_KEY="+badKey)
	wantNoKey(t, p.Pipe(goodKey, "credential", "set", "env:ACME_KEY").Exits(0, "env:ACME_KEY, which comes first"))
}

func TestAKeyIsNeverAnArgument(t *testing.T) {
	p := newUser(t)
	p.Registry(keyedServer(t, "key_env: ACME_KEY"))
	for _, args := range []string{
		"credential set " + goodKey, "credential set env:" + goodKey, "credential set env:ACME_KEY " + goodKey,
		"credential set env:ACME_KEY --value=" + goodKey, "credential delete " + goodKey,
		"account set-key --endpoint acme --key " + goodKey, "account set-key --endpoint acme " + goodKey,
	} {
		wantNoKey(t, p.Pipe(goodKey, strings.Fields(args)...).Exits(2))
	}
	for value, says := range map[string]string{"": "empty", goodKey + "\nOTHER=x": "one line", strings.Repeat("k", 20000): "16 KiB"} {
		wantNoKey(t, p.Pipe(value, "credential", "set", "env:ACME_KEY").Exits(2, says))
	}
	if _, err := os.Stat(p.Path(keysFile)); err == nil {
		t.Error("a refused key was stored")
	}
}

func TestKeyLookup(t *testing.T) {
	p := newUser(t, "OTHER_KEY="+goodKey)
	p.Registry(keyedServer(t, "key_env: ACME_KEY, key_file: "+p.Path("key.txt")))
	check := func(source, state string) {
		t.Helper()
		want(t, wantNoKey(t, p.Run("account", "status", "--endpoint", "acme", "--json").Exits(0)).Stdout, "source="+source, "state="+state)
	}
	check("missing", "missing_key")
	p.Run("account", "status", "--endpoint", "acme").Exits(1, "set ACME_KEY")
	p.Write("key.txt", goodKey+"\n")
	check("key_file", "ok")
	p.Write(keysFile, "\ufeffACME_KEY = "+brokeKey+" # the team's\r\n")
	check("user", "no_credit")
	// A project's file must not be able to send another service's key to this one.
	p.Write(".llm-kit/.env", "ACME_KEY=${OTHER_KEY}\n")
	check("project", "rejected_key")
	p.Write(".llm-kit/.env", "\n"+goodKey+"\n")
	wantNoKey(t, p.Run("account", "which", "--endpoint", "acme").Exits(2, ".env:2"))
	p.Env = append(p.Env, "ACME_KEY="+badKey)
	check("env", "rejected_key")

	p.Registry(clitest.Local("acme", deadServer(t)))
	check("keyless", "check_failed")
	p.Run("account", "which", "--endpoint", "sonnet").Exits(2, "holds no key")
	p.Run("account", "which").Exits(2, "--endpoint")
}

func TestSetKeyStoresOnlyWhatTheServiceAccepts(t *testing.T) {
	p := newUser(t)
	p.Registry(keyedServer(t, "key_env: ACME_KEY"))
	p.Pipe(goodKey, "account", "set-key", "--endpoint", "acme").Exits(0)
	wantNoKey(t, p.Pipe(badKey, "account", "set-key", "--endpoint", "acme").Exits(1, "401"))
	p.Run("account", "status", "--endpoint", "acme").Exits(0)
	p.Pipe(badKey, "account", "set-key", "--endpoint", "acme", "--no-validate").Exits(0)
	p.Run("account", "status", "--endpoint", "acme").Exits(1, "401")
}
