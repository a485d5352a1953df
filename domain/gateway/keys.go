package gateway

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/access"
	"github.com/llm-kit-go/llm-kit/ports/meter"
)

// FirstKey names the key that a front door starts with. It has no limits, and is not in the store.
const FirstKey = "first"

// NewSecret returns the secret of a new key. With 130 random bits, a plain hash keeps it safe.
func NewSecret() string { return "sk-llmkit-" + rand.Text() }

// CreateKey stores a key with the given name and limits, and returns its secret.
func CreateKey(ctx context.Context, store meter.Store, key meter.Key) (secret string, err error) {
	if err := access.CheckName(key.Name); err != nil {
		return "", fmt.Errorf("key %w", err)
	}
	if key.Name == FirstKey {
		return "", fmt.Errorf("key %q: that is the name of the key that the front door starts with", key.Name)
	}
	secret = NewSecret()
	key.Hash, key.CreatedAt = sha256.Sum256([]byte(secret)), time.Now()
	if err := store.AddKey(ctx, key); errors.Is(err, meter.ErrKeyExists) {
		return "", fmt.Errorf("key %q: %w, and names are never used again", key.Name, err)
	} else if err != nil {
		return "", err
	}
	return secret, nil
}

// keyring is the keys that are good, by hash. It does not change once made.
type keyring struct {
	callers map[[32]byte]*Caller
	// readAt is when the reading of the store began.
	readAt time.Time
}

// Caller returns the holder of a secret, or nil if it is no good key. A key that
// was created a moment ago is known at once.
func (m *Meter) Caller(ctx context.Context, secret string) (*Caller, error) {
	hash := sha256.Sum256([]byte(secret))
	if first := m.first.Load(); first != nil && hash == *first {
		return m.firstCaller, nil
	}
	c := m.keys.Load().callers[hash]
	if c == nil && strings.HasPrefix(secret, "sk-llmkit-") {
		if err := m.readKeys(ctx, time.Now()); err != nil {
			return nil, errStore
		}
		c = m.keys.Load().callers[hash]
	}
	return c, nil
}

// SetFirstKey sets the secret of the key named [FirstKey].
func (m *Meter) SetFirstKey(secret string) { m.first.Store(new(sha256.Sum256([]byte(secret)))) }

// readKeys reads the store, unless another reading began after asked.
func (m *Meter) readKeys(ctx context.Context, asked time.Time) error {
	m.reading.Lock()
	defer m.reading.Unlock()
	old := m.keys.Load()
	if old.readAt.After(asked) {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, storeTimeout)
	defer stop()
	ring := &keyring{callers: map[[32]byte]*Caller{}, readAt: time.Now()}
	keys, err := m.cfg.Store.Keys(ctx)
	if err != nil {
		return err
	}
	for _, key := range keys {
		switch c := old.callers[key.Hash]; {
		case !key.RevokedAt.IsZero():
		case c != nil:
			ring.callers[key.Hash] = c
		default:
			ring.callers[key.Hash] = newCaller(key, m)
		}
	}
	m.keys.Store(ring)
	return nil
}
