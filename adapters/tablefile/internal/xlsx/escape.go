package xlsx

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A workbook spells a character that XML cannot hold as _x0001_. excelize writes
// U+FFFD instead, and lets no such spelling through. So it is given standIn for
// each underscore of ours, which is put right on the way into the archive.
const standIn = "\x7f"

var (
	escapes   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`) })
	lookAlike = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_(x[0-9A-Fa-f]{4})`) })
)

func isUnfit(r rune) bool {
	return r < ' ' && r != '\n' && r != '\t' && r != '\r' || r == rune(standIn[0]) || r == 0xFFFE || r == 0xFFFF
}

func escape(text string) string {
	if strings.ContainsFunc(text, isUnfit) {
		var b strings.Builder
		for _, r := range text {
			if isUnfit(r) {
				fmt.Fprintf(&b, "%sx%04X%[1]s", standIn, r)
			} else {
				b.WriteRune(r)
			}
		}
		text = b.String()
	}
	if strings.Contains(text, "_x") {
		text = lookAlike().ReplaceAllString(text, standIn+"x005F"+standIn+"$1")
	}
	return text
}

// unescape is for a formula's result, the one text that excelize leaves as it is spelt.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes().ReplaceAllStringFunc(text, func(code string) string {
		r, _ := strconv.ParseUint(code[2:6], 16, 16)
		return string(rune(r))
	})
}

// mendingArchive puts underscores in the place of standIn.
type mendingArchive struct{ *zip.Writer }

func (a mendingArchive) Create(name string) (io.Writer, error) {
	part, err := a.Writer.Create(name)
	return mendingPart{part}, err
}

type mendingPart struct{ part io.Writer }

func (m mendingPart) Write(p []byte) (int, error) {
	return m.part.Write(bytes.ReplaceAll(p, []byte(standIn), []byte("_")))
}
