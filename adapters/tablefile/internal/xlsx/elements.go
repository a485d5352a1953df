package xlsx

import (
	"encoding/xml"
	"errors"
	"io"
)

// maxElementBytes limits what is decoded at once: a row, a shared text or the styles.
const maxElementBytes = 16 << 20

var errTooLarge = errors.New("a row, a text or the list of styles is over the limit of 16 MiB: save the table as CSV")

// elements decodes a part's XML, one element of limited size at a time.
type elements struct {
	part    io.Reader
	decoder *xml.Decoder
	// left is how many more bytes the element may take.
	left int
}

func newElements(part io.Reader) *elements {
	e := &elements{part: part, left: maxElementBytes}
	e.decoder = xml.NewDecoder(e)
	return e
}

// Read is for the decoder.
func (e *elements) Read(p []byte) (int, error) {
	if e.left < 0 {
		return 0, errTooLarge
	}
	n, err := e.part.Read(p)
	e.left -= n
	return n, err
}

// whole decodes the part's root.
func (e *elements) whole(into any) error { return damaged(e.decoder.Decode(into)) }

// next decodes the next element of the given name, or returns io.EOF.
func (e *elements) next(name string, into any) error {
	for e.left = maxElementBytes; ; {
		token, err := e.decoder.Token()
		if err != nil {
			return damaged(err)
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			return damaged(e.decoder.DecodeElement(into, &start))
		}
	}
}
