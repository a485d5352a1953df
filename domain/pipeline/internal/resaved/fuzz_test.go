package resaved

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// What cannot be seen is no edit, and any change to prose that can be is one.
func FuzzSame(f *testing.F) {
	f.Add("café", "cafÃ©")
	f.Add("1,234.50", "1234,5")
	f.Add("3 Feb 2024 10:30", "2/3/24 10:30 AM")
	f.Add("1e-999%", "9e999")
	f.Fuzz(func(t *testing.T, written, found string) {
		if !utf8.ValidString(written + "." + found) {
			t.Skip("a table holds only text")
		}
		if saved := strings.ReplaceAll(unixLines(written), "\n", "\r\n") + " "; !Same(written, saved) || Key(written) != Key(saved) {
			t.Fatalf("%q is taken for an edit", saved)
		}
		if Same(written, found) && IsProse(written) && Key(written) != Key(found) && !isGarbled(written, found) {
			t.Fatal("a change to prose is taken for a spreadsheet's")
		}
	})
}

// A number or a day is the same in a spreadsheet's form, and the next one is not.
func FuzzNumbersAndDays(f *testing.F) {
	f.Add(int32(7), uint16(19782))
	f.Fuzz(func(t *testing.T, n int32, days uint16) {
		plain, next := strconv.Itoa(int(n)), strconv.FormatInt(int64(n)+1, 10)
		if !Same(plain+".50", plain+",5") || !Same(plain+".0", plain) || Same(plain, next) || Same(next, plain) {
			t.Errorf("%s is misjudged", plain)
		}
		day := time.Unix(int64(days)*24*60*60, 0).UTC()
		for _, layout := range []string{"1/2/2006", "02.01.2006", "2-Jan-2006"} {
			if iso := day.Format(time.DateOnly); !Same(iso, day.Format(layout)) || Same(iso, day.AddDate(0, 0, 1).Format(layout)) {
				t.Errorf("%s is misjudged as %s", iso, layout)
			}
		}
	})
}
