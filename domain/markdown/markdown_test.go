package markdown

import "testing"

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"llm-kit/run/fix_1 (a.go): done": "llm-kit/run/fix_1 (a.go): done",
		"![x](http://a.test) <b>&amp;":   `!\[x\](http\://a.test) \<b\>\&amp;`,
		"a | b\n# c":                     `a \| b \# c`,
		"_a_ *b* `c` \\":                 "\\_a\\_ \\*b\\* \\`c\\` \\\\",
		"www.a.test me@a.test":           `www\.a.test me\@a.test`,
		"- item":                         `\- item`,
		"12. item 3.":                    `12\. item 3.`,
		"\x1b[31ma\u202eb":               `\[31mab`,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestBlock(t *testing.T) {
	if got, want := Block("a\r\n````\n# b\n"), "`````text\na\n````\n# b\n`````"; got != want {
		t.Errorf("Block() = %q, want %q", got, want)
	}
}
