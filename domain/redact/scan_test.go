package redact_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/domain/redact"
)

// Keys are put together here, so that no scanner takes this file for a leak.
const (
	body  = "Zq81vLm3Xc7Rt2Yb9Kd4Wn6Hs0Pj5GfA"
	line  = body + body
	begin = "-----BEGIN RSA " + "PRIVATE KEY-----"
	end   = "-----END RSA " + "PRIVATE KEY-----"
)

// Each secret is between « and ».
var secrets = []string{
	"Incorrect API key provided: «sk-proj-" + body + "_x-y».",
	"«sk-ant-api03-" + body + "» «xai-" + body + "» «AIza" + body + "» «gsk_" + body + "» «hf_" + body + "»",
	"«ghp_" + body + "», «github_pat_11" + body + "_" + body + "», «AKIA" + "IOSFODNN7EXAMPLE»",
	"key-«sk-" + body + "» %20«sk-" + body + "» \x1b[1;31m«sk-" + body + "»\x1b[0m",
	"jwt «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + body + "».",
	"curl -H 'Authorization: Bearer «abc»' -H 'x-api-key: «k3y-value»' url",
	"sent bearer «abc123def». Then Basic «dXNlcjpwYXNz» too",
	"map[Authorization:[Bearer «abc123]]»",
	`{"X-Api-Key":["«abc»"]}`,
	"Cookie: «a=1; session=xyz»\nHost: h",
	"DB_PASSWORD=«hunter» PGPASSWORD=«a&b;c,d» SMTP_PASS=«1234» ACME_KEY=«" + body + "» HOME=/h",
	`export AWS_SECRET_ACCESS_KEY="«a b/c»" SECRET_KEY_BASE='«x»'`,
	"GET /v1?access_token=«abc»&page=2&sig=«" + body + "»",
	"Server=db;Pwd=«p@ss»;Database=x",
	`{"password":"«a \"b\" c\\»","apiKey" : "«k»","n":1}`,
	`{'client_secret': '«s»'} env["API_TOKEN"] = "«t»"; token := "«u»"`,
	`{"password": "«cut off»`,
	"db:\n  password: «swordfish» # old\n  token: «abc»\n  passphrase: «correct horse battery»\n  port: 1",
	"[db]\r\npassword = «swordfish»\r\nuser = u",
	"login as bob with password: «hunter2» failed",
	"mysql --password «swordfish» --api-key=«k» --token '«a b»' --verbose",
	"curl -s -u bob:«hunter2» 'https://h/?a=1&b=2' --proxy-user 'eve:«a b»' -ubob:«x»",
	"/usr/bin/curl https://h \\\n  --user \"bob:«p:w»\" -u «" + body + "»:",
	"mysql -h db -uroot -p«SECRET» app && mkdir -pv out",
	"mysqldump -p'«a b»' app; sshpass -p «1234» ssh -p 22 h",
	"docker login -u bob -p «hunter2» r.example\nredis-cli -a «hunter2» ping\nsqlcmd -U sa -P «hunter2»",
	"open app:«p@ss»@tcp(db:3306)/x and root:«pw»@unix(/run/db.sock)/x",
	"postgres://app:«p@ss:w»@db:5432/x?sslmode=off mysql://root:«a/b#c»@db/x redis://:«pw»@cache",
	"https://«" + body + "»@github.com/o/r.git",
	"key:\n«" + begin + "\n" + line + "\nAb==\n" + end + "»\nnext",
	"«" + begin + "\n" + line + "\nAbc»",
	"«" + begin + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF00FF\n\n" + line + "»\nand then it stopped",
	"...«x9/\n" + line + "\nAb==\n" + end + "»\ndone",
}

var ordinary = []string{
	"/srv/task-management-dashboard/risk-assessment-framework-2024 sk-learn-pipeline-tutorial-2024",
	`max_tokens: 100, "input_tokens": 12 max_token=5 eos_token="</s>" next_page_token=abc`,
	"I forgot my password. Can you reset the password for me? My password: what is it?",
	"commit 3f786850e387550fdab836ed7e6dc881de23001b sha256:" + line,
	"key_env: OPENAI_API_KEY\npassword_file: /run/secrets/db\napi_key: env:ACME_KEY\ntoken: ${TOKEN}\nsecret: true",
	"OPENAI_API_KEY: missing\nOPENAI_API_KEY: not set\nexport API_KEY=$OTHER_KEY TOKEN=<yours> PASSWORD=... TOKEN= x",
	"--- PASS: TestToken (0.00s)\nPWD=/home/u OLDPWD=/ PRIMARY_KEY=id",
	"invalid token: expected a name\nparse token: EOF\nauth: the key was rejected",
	"Bearer tokens go to the bearer of the news. Basic usage, Basic auth.",
	"Use the --password flag, or --token to sign in.",
	"http://localhost:8080/@me?to=a@b.c ssh://git@host:22/r http://[::1]:80/a@b postgres://u:${PW}@h",
	"token = next(s)\nif password == other {\n\tPassword: cfg.Password,\n\tprint(\"Password: \")",
	"-----BEGIN CERTIFICATE-----\n" + line + "\n-----END CERTIFICATE-----",
	"A key starts with " + begin + " and goes on.",
	"SO_COOKIE = 0x39\nClientAuth: RequireAnyClientCert\nthe (Pre)-Master-Secret log",
	"docker run -u 1000:1000 --name mysql -p3306:3306 x\nmysql -u root -p app\nmkdir -pv out",
	"curl -u bob --user-agent a:b -u bob:$PASSWORD h | sort -u a:b\nmysql -p$DB_PASSWORD",
	"mysql -e 'select 1' && find . -print\ndocker login -p --help\nroot@tcp(db)/x %s:%s@tcp(%s)",
	"npm_config_registry hf_hub_download ASIA PACIFIC",
}

func TestString(t *testing.T) {
	r := redact.New()
	marked := regexp.MustCompile(`(?s)«.*?»`)
	asJSON := func(s string) string {
		var b strings.Builder
		encoder := json.NewEncoder(&b)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(s)
		return b.String()
	}
	check := func(text string) {
		t.Helper()
		in, want := strings.NewReplacer("«", "", "»", "").Replace(text), marked.ReplaceAllString(text, redact.Mask)
		if got := r.String(in); got != want {
			t.Errorf("\n  in %s\n got %s\nwant %s", in, got, want)
		}
		if again := r.String(want); again != want {
			t.Errorf("a second pass changed\n%s to\n%s", want, again)
		}
	}
	for _, text := range append(secrets, ordinary...) {
		check(text)
		check(asJSON("log:\n" + text + "\n"))
	}
	check("a:\n  secret: |\n    «one\n    two»\n  b: 1")
	check(`{"url":"mysql:\/\/u:«pw»@h\/db"}`)
}

func TestPasswordsInAListOfArguments(t *testing.T) {
	for in, want := range map[string]string{
		"/usr/bin/curl -u bob:hunter2 url": "/usr/bin/curl -u [REDACTED] url",
		"mysql -uroot -phunter2 app":       "mysql -uroot [REDACTED] app",
		"mysql -p app":                     "mysql -p app",
		"docker run -u 1000:1000 image":    "docker run -u 1000:1000 image",
	} {
		if got, _ := redact.New().Value(strings.Fields(in)).([]string); strings.Join(got, " ") != want {
			t.Errorf("%s became %q, want %s", in, got, want)
		}
	}
}

// Cutting a key anywhere, as a tail or a preview does, leaves no line of it.
func TestCutPrivateKey(t *testing.T) {
	key := begin + "\n" + strings.Repeat(line+"\n", 4) + "Ab==\n" + end
	for cut := range len(key) {
		for _, part := range []string{key[:cut], key[cut:]} {
			if got := redact.New().String(part); strings.Contains(got, body[:8]) || strings.Contains(got, body[24:]) {
				t.Fatalf("String(%q) = %q", part, got)
			}
		}
	}
}

// Real queries to a bank, many of them about PINs and passcodes.
func TestRealProseIsUntouched(t *testing.T) {
	data, err := os.ReadFile("../../../shared/data/banking77/test.csv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("needs the banking77 data set")
	} else if err != nil {
		t.Fatal(err)
	}
	for query := range strings.Lines(string(data)) {
		if got := redact.New().String(query); got != query {
			t.Errorf("String(%q) = %q", query, got)
		}
	}
}

func checkAnyText(t *testing.T, before, after string) {
	t.Helper()
	const key = "resolved-0123456789"
	r := redact.New()
	r.Add(key)
	in := before + key + after
	if got := r.String(in); strings.Contains(got, key) || utf8.ValidString(in) && !utf8.ValidString(got) {
		t.Fatalf("String(%q) = %q", in, got)
	}
}

func TestSplicedTexts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	piece := func() string {
		s := []rune(secrets[random.IntN(len(secrets))])
		i := random.IntN(len(s))
		return string(s[i : i+random.IntN(len(s)-i+1)])
	}
	for range 20_000 {
		checkAnyText(t, piece()+piece(), piece()+piece())
	}
}

func FuzzString(f *testing.F) {
	for _, s := range secrets {
		f.Add(s, s)
	}
	f.Fuzz(checkAnyText)
}

// BenchmarkString includes text made to restart each rule as often as it can.
// Time per byte must not grow with size.
func BenchmarkString(b *testing.B) {
	r := redact.New()
	r.Add("sk-" + body)
	for name, unit := range map[string]string{
		"prose":   "The quick brown fox, who had lost a card, asked the bank what to do next.\n",
		"json":    `{"type":"usage","seq":12,"payload":{"input_tokens":100,"model":"acme-8b"}}` + "\n",
		"secrets": "DB_PASSWORD=hunter2 ",
		"names":   strings.Repeat("token:", 20) + " ",
		"quotes":  `token="${`,
		"keys":    "sk-",
		"tokens":  "eyJ-",
		"urls":    "a://b:c/",
		"pem":     begin + " a ",
		"pem-end": "a " + end,
		"flags":   "--token ",
		"logins":  "curl -u'",
		"dsns":    "a:@tcp(",
	} {
		for size, n := range map[string]int{"64KB": 64 << 10, "4MB": 4 << 20} {
			text := strings.Repeat(unit, n/len(unit))
			b.Run(name+"/"+size, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					r.String(text)
				}
			})
		}
	}
}
