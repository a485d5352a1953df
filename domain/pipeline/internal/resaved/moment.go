package resaved

import (
	"strings"
	"time"
)

// The order of a date's numbers, where that is a matter of custom.
const (
	plain = iota
	monthFirst
	dayFirst
)

// moment is one way to read a cell as a date, a time of day, or both.
type moment struct {
	at      time.Time
	order   int
	seconds bool
}

// moments returns every reading of text.
func moments(text string) (readings []moment) {
	if len(text) > maxNumeral || !strings.ContainsAny(text, "0123456789") {
		return nil
	}
	date, clock, seconds, ok := splitClock(text)
	if !ok {
		return nil
	}
	if date == "" {
		return []moment{{at: time.Time{}.Add(clock), seconds: seconds}}
	}
	words := strings.Join(strings.FieldsFunc(date, func(r rune) bool { return strings.ContainsRune("-/., ", r) }), " ")
	if !strings.ContainsAny(date, "-/ ") && strings.Count(date, ".") < 2 { // 1.2 is a number.
		return nil
	}
	for order, layouts := range [][]string{
		plain:      {"2006 1 2", "2 Jan 2006", "2 Jan 06", "Jan 2 2006", "2 January 2006", "January 2 2006", "2 Jan", "Jan 2", "Jan 06", "2006 1", "Jan 2006"},
		monthFirst: {"1 2 2006", "1 2 06", "1 2"},
		dayFirst:   {"2 1 2006", "2 1 06", "2 1"},
	} {
		for _, layout := range layouts {
			if day, err := time.Parse(layout, words); err == nil {
				readings = append(readings, moment{day.Add(clock), order, seconds})
			}
		}
	}
	return readings
}

// splitClock takes the time of day off the end of text, if it has one.
func splitClock(text string) (date string, clock time.Duration, seconds, ok bool) {
	before, _, timed := strings.Cut(text, ":")
	if !timed {
		return text, 0, false, true
	}
	start := strings.LastIndexAny(before, " T") + 1
	for _, layout := range []string{"15:04:05", "3:04:05 PM", "15:04", "3:04 PM"} {
		if t, err := time.Parse(layout, strings.ToUpper(text[start:])); err == nil {
			clock = time.Duration(t.Hour()*3600+t.Minute()*60+t.Second()) * time.Second
			return text[:max(start-1, 0)], clock, strings.Count(layout, ":") == 2, true
		}
	}
	return "", 0, false, false
}

func sameMoment(written, found string) bool {
	fs := moments(found)
	for _, w := range moments(written) {
		for _, f := range fs {
			at := w.at
			if !f.seconds {
				at = at.Truncate(time.Minute)
			}
			// 1/2 and 2/1 are not the same day, whichever way a locale reads them.
			if at.Equal(f.at) && (w.order == f.order || w.order == plain || f.order == plain) {
				return true
			}
		}
	}
	return false
}
