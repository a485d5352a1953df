package xlsx

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// builtInFormats returns the number formats that a workbook names by id alone.
func builtInFormats() map[int]string {
	codes := map[int]string{
		1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00",
		14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM",
		20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0",
	}
	for _, id := range []int{27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58} { // East Asian dates.
		codes[id] = codes[14]
	}
	return codes
}

var (
	// literals are the parts of a format that stand for no part of the value.
	literals = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].|(?i:general)`) })
	// masks are the formats of codes that are stored as numbers, such as 00000\-0000 or "A"000.
	masks = sync.OnceValue(func() *regexp.Regexp {
		const literal = `"[^"0]*"|\\[^0]|[-() ]`
		return regexp.MustCompile(`^(?:` + literal + `)*0(?:` + literal + `)*0(?:0|` + literal + `)*$`)
	})
)

const secondsADay = 24 * 60 * 60

// falseLeapDay is the number of 29 February 1900, which Excel counts although there was none.
const falseLeapDay = 60

// dayZero is the day from which dates are counted, right from March 1900 on.
func dayZero() time.Time { return time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC) }

// numberCell reads a stored number as a person sees it: as a date, with the zeros
// of a format such as 00000, and without the noise past 15 digits.
func numberCell(stored, format string, from1904 bool) table.Cell {
	n, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return table.Text(stored)
	}
	cell := table.Cell{Text: stored, Kind: table.Number, Format: format}
	if strings.ContainsAny(stored, ".eE") {
		n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 15, 64), 64)
		if size := math.Abs(n); size < 1e21 && size > 1e-10 || n == 0 {
			cell.Text = strconv.FormatFloat(n, 'f', -1, 64)
		}
	}
	switch {
	case format == "" || n < 0:
	case strings.Trim(format, "0") == "" && n == math.Trunc(n):
		cell.Text = strings.Repeat("0", max(len(format)-len(cell.Text), 0)) + cell.Text
	case masks().MatchString(format) && strings.Trim(cell.Text, "0123456789") == "":
		return table.Text(masked(cell.Text, format))
	case strings.Contains(strings.ToLower(format), "[h"): // A length of time, not a date.
	case n < 3e6 && strings.ContainsAny(literals().ReplaceAllString(format, ""), "ymdhsYMDHS"):
		cell.Kind, cell.Text = table.Date, dateText(n, format, from1904)
	}
	return cell
}

// dateText spells a count of days. It has fractions of a second if the format shows them.
func dateText(days float64, format string, from1904 bool) string {
	layout, precision := time.DateTime+".999", time.Second
	if days < 1 {
		layout = time.TimeOnly + ".999"
	} else if days == math.Trunc(days) {
		layout = time.DateOnly
	}
	if strings.Contains(strings.ToLower(format), "s.0") {
		precision = time.Millisecond
	}
	if from1904 {
		days += 1462
	} else if days < falseLeapDay {
		days++
	}
	return time.UnixMilli(dayZero().UnixMilli() + int64(math.Round(days*secondsADay*1000))).UTC().Round(precision).Format(layout)
}

// masked puts digits in the places of a format's zeros, from the right. The first
// place takes any that are left over.
func masked(digits, format string) string {
	pieces := strings.Split(strings.NewReplacer(`"`, "", `\`, "").Replace(format), "0")
	places := len(pieces) - 1
	digits = strings.Repeat("0", max(places-len(digits), 0)) + digits
	spare := len(digits) - places
	var text strings.Builder
	text.WriteString(pieces[0] + digits[:spare])
	for i, piece := range pieces[1:] {
		text.WriteString(digits[spare+i:spare+i+1] + piece)
	}
	return text.String()
}

// storedNumber returns the number that stands for a cell, and its format. It
// reports false for one that a spreadsheet would round, which is kept as text.
func storedNumber(c table.Cell) (n float64, format string, ok bool) {
	if c.Kind == table.Number {
		n, err := strconv.ParseFloat(c.Text, 64)
		mantissa, _, _ := strings.Cut(strings.ToLower(c.Text), "e")
		digits := strings.TrimLeft(strings.Replace(mantissa, ".", "", 1), "-0")
		return n, c.Format, err == nil && len(digits) <= 15 && (n != 0 || digits == "")
	}
	for layout, format := range map[string]string{time.DateOnly: "yyyy-mm-dd", time.DateTime: "yyyy-mm-dd hh:mm:ss", time.TimeOnly: "hh:mm:ss"} {
		if t, err := time.Parse(layout, c.Text); err == nil {
			seconds := t.Unix() - dayZero().Unix()
			if layout == time.TimeOnly {
				seconds = int64(t.Hour()*3600 + t.Minute()*60 + t.Second())
			} else if seconds < (falseLeapDay+1)*secondsADay {
				seconds -= secondsADay
			}
			days := (float64(seconds) + float64(t.Nanosecond())/1e9) / secondsADay
			return days, cmp.Or(c.Format, format), days >= 1 || layout == time.TimeOnly
		}
	}
	return 0, "", false
}
