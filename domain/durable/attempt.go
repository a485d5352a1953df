package durable

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Attempt is one try of one of a unit's calls.
type Attempt struct {
	// No counts the unit's attempts from 1. It is their id in events.
	No int `json:"-"`
	// Key is the call's.
	Key string `json:"-"`
	// Open means that the attempt has no result: it is in flight, or was lost
	// and no resume has reached it yet.
	Open bool `json:"-"`

	route.Outcome
	// Lost means that its process died while it was in flight.
	Lost bool `json:"lost,omitempty"`
	// Final means that its outcome is the call's.
	Final bool `json:"final,omitempty"`
}

// recordKey is where the attempt lies in the journal: its Try is the intent, and
// its own JSON form the result.
func (a *Attempt) recordKey() string { return a.Key + "#" + strconv.Itoa(a.No) }

// Status is the attempt's outcome in a word.
func (a *Attempt) Status() string {
	switch {
	case a.Open:
		return "running"
	case a.Lost:
		return "lost"
	case a.Err == nil:
		return "completed"
	case a.Err.Kind == llm.Timeout, a.Err.Kind == llm.Cancelled:
		return string(a.Err.Kind)
	}
	return "error"
}

// ErrorCode is a failed attempt's kind of halt, or "execution" if it is none.
func (a *Attempt) ErrorCode() string {
	if route.IsHalt(a.Err.Kind) {
		return string(a.Err.Kind)
	}
	return "execution"
}

// Attempts reads the attempts out of one unit's journal, in the order they began. Given
// only the end of a journal, it leaves out those that began before that.
func Attempts(records []store.Record) ([]Attempt, error) {
	var attempts []Attempt
	begun := map[string]int{}
	for _, r := range records {
		key, number, isAttempt := strings.Cut(r.Key, "#")
		if !isAttempt {
			continue
		}
		no, err := strconv.Atoi(number)
		if i, ended := begun[r.Key]; err == nil && ended {
			attempts[i].Open = false
			err = Decode(r.Body, &attempts[i])
		} else if err == nil && r.Phase == store.Intent {
			a := Attempt{No: no, Key: key, Open: true}
			err = Decode(r.Body, &a.Try)
			begun[r.Key], attempts = len(attempts), append(attempts, a)
		}
		if err != nil {
			return nil, fmt.Errorf("record %s of %s is damaged: %w", r.Key, r.Unit, err)
		}
	}
	return attempts, nil
}
