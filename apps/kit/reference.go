package kit

import (
	"context"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// Resolve returns the credential that ref stands for, or "" if there is none. It
// looks where [Keys.Find] would, and tells the redactor.
func (k Keys) Resolve(ctx context.Context, ref secret.Ref) (string, error) {
	key, err := k.reference(ctx, ref.String())
	value := strings.TrimSpace(key.Value)
	k.Redactor.Add(value)
	return value, err
}
