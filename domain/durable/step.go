package durable

import (
	"context"
	"errors"
	"fmt"

	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// ErrIndeterminate means that an effect began and its result was never recorded.
// It may or may not have happened.
var ErrIndeterminate = errors.New("it began, and whether it finished is not known")

// Step does something that is safe to repeat, and records its result as JSON
// under key, together with any facts. If a result is there already, it returns
// that instead. An error from do is not recorded. A key has no # in it.
func Step[T any](ctx context.Context, u *Unit, key string, do func(context.Context, *Facts) (T, error)) (result T, err error) {
	if done, err := u.past.Result(key, &result); err != nil {
		return result, fmt.Errorf("%s: %w", u.ID, err)
	} else if done {
		return result, nil
	}
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	f := u.run.facts(u.ID)
	if result, err = do(ctx, f); err != nil {
		return result, err
	}
	return result, u.record(f, key, store.Result, result)
}

// Once is [Step] for an effect that must not happen twice. It records its intent
// first, and returns [ErrIndeterminate] if it finds an intent with no result.
func Once[T any](ctx context.Context, u *Unit, key string, do func(context.Context, *Facts) (T, error)) (T, error) {
	return Step(ctx, u, key, func(ctx context.Context, f *Facts) (result T, err error) {
		if u.past.Begun(key) {
			return result, fmt.Errorf("step %s of %s: %w", key, u.ID, ErrIndeterminate)
		}
		if err := u.record(u.run.facts(u.ID), key, store.Intent, nil); err != nil {
			return result, err
		}
		return do(ctx, f)
	})
}

// Encode returns the JSON in which the engine stores a value. Unlike
// encoding/json, it gives compact raw JSON back byte for byte.
func Encode(value any) ([]byte, error) { return canon.AppendReadable(nil, value) }

// Decode reads what [Encode] wrote. Its decoder is Go 1.27's encoding/json, which
// takes half the time of 1.26's.
func Decode(body []byte, into any) error { return jsonv1.Unmarshal(body, into) }

// record commits f with one more entry in the unit's journal.
func (u *Unit) record(f *Facts, key string, phase store.Phase, value any) error {
	body, err := Encode(value)
	if err != nil {
		return fmt.Errorf("step %s of %s: %w", key, u.ID, err)
	}
	f.Records = append(f.Records, store.Record{Unit: u.ID, Key: key, Phase: phase, Body: body})
	if f.later {
		u.postpone(f)
		return nil
	}
	if f.last {
		u.last = f
		return nil
	}
	u.mu.Lock()
	if !u.started {
		u.started = true
		f.setState(Running, "")
	}
	u.mu.Unlock()
	return u.run.commit(u.carry(f))
}
