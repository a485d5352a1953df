// Package textfile turns the bytes that a person saved into text. Every file that
// people write is read through it.
package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotUTF8 is what a reader returns where its text stops being valid.
var ErrNotUTF8 = encoding.ErrInvalidUTF8

// NewReader returns r as UTF-8. Its encoding is the one that a byte order mark
// announces, or else the named one, or else UTF-8.
func NewReader(r io.Reader, name string) (io.Reader, error) {
	named, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q: use a name such as windows-1252, macintosh or shift_jis", name)
	}
	if named == unicode.UTF8 {
		named = encoding.Nop // Its decoder would replace the bad bytes that are to be reported.
	}
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(named.NewDecoder()), encoding.UTF8Validator)), nil
}

// Read returns the whole text of r, which is called name in errors. Limit is in
// bytes of UTF-8, and is a whole number of KiB.
func Read(r io.Reader, name string, limit int) ([]byte, error) {
	decoded, _ := NewReader(r, "") // The default is known.
	text, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	switch {
	case errors.Is(err, ErrNotUTF8):
		return nil, fmt.Errorf("%s:%d: this is not UTF-8 text: save it as UTF-8", name, 1+bytes.Count(text, []byte("\n")))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(text) > limit && limit < 1<<20:
		return nil, fmt.Errorf("%s is over the limit of %d KiB", name, limit>>10)
	case len(text) > limit:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, limit>>20)
	}
	return text, nil
}

// ReadFile is [Read] for the file at path.
func ReadFile(path string, limit int) ([]byte, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return Read(in, path, limit)
}
