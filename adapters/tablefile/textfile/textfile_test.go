package textfile_test

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
)

func TestRead(t *testing.T) {
	full := strings.Repeat("x", 1<<10)
	for saved, want := range map[string]string{
		"":                          "",
		"é":                         "é",
		"\ufeffé\r\n":               "é\r\n",
		"\xff\xfe\xe9\x00\n\x00":    "é\n",
		"\xfe\xff\xd8\x3d\xde\x42":  "🙂",
		"\ufeff" + full:             full,
		full + "x":                  "notes is over the limit of 1 KiB",
		"one\ncaf\xe9\nthree":       "notes:2: this is not UTF-8 text: save it as UTF-8",
		"\ufeffone\n\ncut off \xc3": "notes:3: this is not UTF-8 text: save it as UTF-8",
	} {
		text, err := textfile.Read(iotest.OneByteReader(strings.NewReader(saved)), "notes", len(full))
		if err != nil {
			text = []byte(err.Error())
		}
		if string(text) != want {
			t.Errorf("%.20q gave %.60q, want %.60q", saved, text, want)
		}
	}
}
