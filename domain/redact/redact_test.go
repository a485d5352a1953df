package redact_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/redact"
)

func ExampleRedactor_String() {
	r := redact.New()
	fmt.Println(r.String("dial postgres://app:hunter2@db/prod with DB_PASSWORD=hunter2 max_tokens=100"))
	// Output: dial postgres://app:[REDACTED]@db/prod with DB_PASSWORD=[REDACTED] max_tokens=100
}

func ExampleRedactor_Known() {
	r := redact.New()
	r.Add("0f3a9c1e7b5d2468ace0", "ollama")
	fmt.Println(r.Known("Run ollama with PASSWORD=example and the key 0f3a9c1e7b5d2468ace0."))
	// Output: Run ollama with PASSWORD=example and the key [REDACTED].
}

func ExampleRedactor_Value() {
	fmt.Println(redact.New().Value(map[string]any{
		"headers": map[string]string{"X-Api-Key": "abc"},
		"argv":    []string{"deploy", "--token", "abc"},
		"usage":   map[string]any{"input_tokens": 12},
	}))
	// Output: map[argv:[deploy --token [REDACTED]] headers:map[X-Api-Key:[REDACTED]] usage:map[input_tokens:12]]
}

func TestAPlaceholderFromAnExampleFileIsNoKey(t *testing.T) {
	for value, isKey := range map[string]bool{
		"your_openai_api_key_here": false, "sk-your-api-key-here": false, "<your-anthropic-key>": false,
		"sk-xxxxxxxxxxxxxxxxxxxx": false, "not-needed-for-local-models": false, "YOUR_OPENROUTER_TOKEN": false,
		"your-key-8f3Kq92LmZx7": true, "correct-horse-battery-staple": true, "sk-xxxxxxxxq9Lm2ZxxK7": true,
	} {
		r := redact.New()
		r.Add(value)
		if line := "KEY=" + value; (r.Known(line) != line) != isKey {
			t.Errorf("Known(%q) = %q", line, r.Known(line))
		}
	}
}

func TestAddedValues(t *testing.T) {
	const long = `p@ss/w"ord <with> 16+ bytes`
	r := redact.New()
	r.Add(long+"\n", "tr0ub", "abcdefgh12345678", "12345678ijklmnop", "", "ab", "dummy", "not-needed", "sk-no-key-required")
	quoted, _ := json.Marshal(long)
	for _, c := range []struct{ in, all, known string }{
		{"x" + long + "y", "x█y", "x█y"},
		{string(quoted), `"█"`, `"█"`},
		{`p@ss\/w\"ord <with> 16+ bytes`, "█", "█"},
		{"?k=" + url.QueryEscape(long) + " /" + url.PathEscape(long), "?k=█ /█", "?k=█ /█"},
		{"abcdefgh12345678ijklmnop", "█", "█"},
		{`tr0ub, \ntr0ub %20tr0ub tr0ubadour`, `█, \n█ %20█ tr0ubadour`, ""},
		{"ab dummy not-needed sk-no-key-required \xff", "", ""},
	} {
		want := func(s string) string {
			if s == "" {
				return c.in
			}
			return strings.ReplaceAll(s, "█", redact.Mask)
		}
		if got := r.String(c.in); got != want(c.all) {
			t.Errorf("String(%q) = %q, want %q", c.in, got, want(c.all))
		}
		if got := r.Known(c.in); got != want(c.known) {
			t.Errorf("Known(%q) = %q, want %q", c.in, got, want(c.known))
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	r := redact.New()
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			key := fmt.Sprintf("%020d", i)
			if r.Add(key); r.Known(key) != redact.Mask {
				t.Errorf("%s was added and not masked", key)
			}
		})
	}
	wg.Wait()
}

func TestError(t *testing.T) {
	r := redact.New()
	err := r.Error(&fs.PathError{Op: "open", Path: "mysql://u:pw@h", Err: fs.ErrNotExist})
	if got := fmt.Sprintf("%v|%+v|%#v", err, err, err); strings.Contains(got, ":pw@") || !strings.HasPrefix(got, "open mysql://u:[REDACTED]@h") {
		t.Errorf("got %s", got)
	}
	if _, ok := errors.AsType[*fs.PathError](err); !ok || !errors.Is(err, fs.ErrNotExist) || r.Error(nil) != nil {
		t.Error("the cause is lost, or nil is not kept")
	}
}

func TestValue(t *testing.T) {
	type object = map[string]any
	const x = redact.Mask
	loop := object{}
	loop["a"], loop["b"] = loop, loop
	counts := object{"max_tokens": 100, "input_tokens": "12", "cost_per_token": 0.5, "key_env": "ACME_KEY", "key": "row-7",
		"has_password": true, "auth": "oauth", "api_key": "env:ACME_KEY", "password": object{"type": "string", "title": "Yours"}}
	for i, c := range []struct{ in, want any }{
		{counts, counts},
		{object{"a": []any{object{"clientSecret": "s", "note": "TOKEN=abc"}}}, object{"a": []any{object{"clientSecret": x, "note": "TOKEN=" + x}}}},
		{object{"credentials": object{"user": "u", "ids": []any{"a"}}}, object{"credentials": object{"user": x, "ids": []any{x}}}},
		{object{"Password": 1234, "redis://:pw@h": 1}, object{"Password": x, "redis://:" + x + "@h": 1}},
		{map[string][]string{"Authorization": {"abc"}}, object{"Authorization": []any{x}}},
		{struct{ APIKey, Name string }{"k", "n"}, object{"APIKey": x, "Name": "n"}},
		{json.RawMessage(`{"z": 1.0, "a": 2}`), json.RawMessage(`{"z": 1.0, "a": 2}`)},
		{json.RawMessage(`{"token":"t","n":12345678901234567890}`), json.RawMessage(`{"n":12345678901234567890,"token":"` + x + `"}`)},
		{json.RawMessage(`{"token":"t","token":""}`), json.RawMessage(`{"token":""}`)},
		{[]any{errors.New("password=p"), func() {}}, []any{"password=" + x, x}},
		{loop, object{"a": x, "b": x}},
	} {
		if got := redact.New().Value(c.in); !reflect.DeepEqual(got, c.want) {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
	original := object{"list": []any{"token=abc"}}
	if redact.New().Value(original); !reflect.DeepEqual(original, object{"list": []any{"token=abc"}}) {
		t.Error("Value changed its argument")
	}
}
