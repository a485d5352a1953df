package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"
)

// The limits of a workbook, unpacked. They also stop a small file that unpacks without end.
const (
	maxBookBytes = 8 << 30
	// maxHeldBytes limits all that is not a sheet, above all the shared texts.
	maxHeldBytes = 512 << 20
	// maxElementBytes limits what is decoded at once: a row, a shared text or the styles.
	maxElementBytes = 16 << 20
	// textOverhead is about what a shared text takes in memory, apart from its bytes.
	textOverhead = 64
	// maxUnescaping limits a text's length times its escapes, since excelize copies the
	// text once for each. A full cell of nothing but escapes is within it.
	maxUnescaping = 1 << 33
)

const textsPart = "xl/sharedstrings.xml"

var errTooLarge = errors.New("a row, a text or the list of styles is over the limit of 16 MiB: save the table as CSV")

// checkSizes goes by the archive's index, so nothing is unpacked to find it too large.
// The zip reader refuses a part that is longer than the index says.
func checkSizes(parts map[string]*zip.File) error {
	var all, held uint64
	for name, part := range parts {
		size := min(part.UncompressedSize64, maxBookBytes+1)
		if all += size; !strings.HasPrefix(name, "xl/worksheets/sheet") {
			held += size
		}
		decodedWhole := strings.HasSuffix(name, ".rels") || name == "xl/styles.xml" || name == "xl/workbook.xml" || strings.HasPrefix(name, "xl/theme/")
		if decodedWhole && size > maxElementBytes {
			return errTooLarge
		}
	}
	switch {
	case all > maxBookBytes:
		return fmt.Errorf("unpacked, it is over the limit of %d GiB: save the table as CSV", maxBookBytes>>30)
	case held > maxHeldBytes:
		return errTooMuchHeld
	}
	return nil
}

var errTooMuchHeld = fmt.Errorf("its shared texts, pictures and the like are over the limit of %d MiB: save the table as CSV", maxHeldBytes>>20)

// measureTexts returns the size of each shared text's XML. It reads them to their
// end, since excelize would take a fault for that.
func measureTexts(part *zip.File) (sizes []int32, err error) {
	texts, err := openPart(part)
	for err == nil && len(sizes) <= maxHeldBytes/textOverhead {
		if _, err = texts.next("si"); err == nil {
			start := texts.InputOffset()
			err = damaged(texts.Skip())
			sizes = append(sizes, int32(texts.InputOffset()-start))
		}
	}
	if errors.Is(err, io.EOF) {
		return sizes, nil
	}
	return nil, cmp.Or(err, errTooMuchHeld)
}

// part is the XML of one file in the archive. It holds nothing that needs closing.
type part struct {
	*xml.Decoder
	from io.Reader
	// left is how many more bytes the current element may take.
	left int
	// text is how many bytes have come since the last tag, and escapes how many of those.
	text, escapes int64
}

func openPart(file *zip.File) (p *part, err error) {
	p = &part{left: maxElementBytes}
	p.Decoder = xml.NewDecoder(p)
	p.from, err = file.Open()
	return p, damaged(err)
}

// Read is for the decoder.
func (p *part) Read(b []byte) (int, error) {
	if p.left < 0 {
		return 0, errTooLarge
	}
	n, err := p.from.Read(b)
	p.left -= n
	tag := bytes.LastIndexByte(b[:n], '<')
	if tag >= 0 {
		p.text, p.escapes = 0, 0
	}
	p.text, p.escapes = p.text+int64(n-tag-1), p.escapes+int64(bytes.Count(b[tag+1:n], []byte("_x")))
	if p.text*p.escapes > maxUnescaping {
		return 0, fmt.Errorf("a cell has more than the %d characters that it can hold", excelize.TotalCellChars)
	}
	return n, err
}

// next goes on to the next element of the given name, or returns io.EOF.
func (p *part) next(name string) (xml.StartElement, error) {
	for {
		token, err := p.Token()
		if start, ok := token.(xml.StartElement); err != nil || ok && start.Name.Local == name {
			p.left = maxElementBytes
			return start, damaged(err)
		}
	}
}

func damaged(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, errTooLarge) {
		return err
	}
	return fmt.Errorf("the workbook is damaged: %w", err)
}
