// Package xlsx streams the cells of one sheet in or out of a workbook.
//
// The usual library, excelize, runs about two milliseconds of set-up in every
// program that links it. Every command would pay that, xlsx or not, and start-up
// must stay within ten times that of an empty Go program. The tests use excelize
// as an independent check.
package xlsx

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// The limits of a workbook, unpacked. They also stop a small file that unpacks without end.
const (
	maxSheetBytes = 8 << 30
	// maxPartBytes limits each part that is held in memory, above all the shared texts.
	maxPartBytes = 512 << 20
	// textOverhead is about what a shared text takes in memory, apart from its bytes.
	textOverhead = 32
)

type book struct {
	parts    map[string]*zip.File
	texts    []string
	formats  []string // By style.
	from1904 bool
	// uncalculated means that the writer left the formulas for a spreadsheet to work out.
	uncalculated bool
}

type sheetRef struct {
	Name  string `xml:"name,attr"`
	ID    string `xml:"id,attr"`
	State string `xml:"state,attr"`
}

type relation struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// Open starts to read the named sheet or, with no name, the only one with data.
func Open(in *os.File, name string) (*Sheet, error) {
	info, err := in.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(in, info.Size())
	if err != nil {
		return nil, errors.New("it is not an xlsx workbook, or it has a password: save it again as .xlsx, without one")
	}
	b := &book{parts: map[string]*zip.File{}}
	for _, part := range archive.File {
		b.parts[strings.ToLower(part.Name)] = part
	}
	var index struct {
		Settings struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []sheetRef `xml:"sheets>sheet"`
	}
	var relations struct {
		All []relation `xml:"Relationship"`
	}
	if err := errors.Join(b.decode("workbook.xml", &index), b.decode("_rels/workbook.xml.rels", &relations)); err != nil {
		return nil, err
	}
	b.from1904, b.uncalculated = index.Settings.From1904, index.Calculation.OnLoad
	targets := map[string]string{}
	for _, r := range relations.All {
		switch targets[r.ID] = r.Target; path.Base(r.Type) {
		case "sharedStrings":
			err = b.readTexts(r.Target)
		case "styles":
			err = b.readFormats(r.Target)
		}
		if err != nil {
			return nil, err
		}
	}
	id, err := b.choose(index.Sheets, targets, name)
	if err != nil {
		return nil, err
	}
	return b.sheet(targets[id])
}

func (b *book) choose(sheets []sheetRef, targets map[string]string, name string) (id string, err error) {
	var withData []string
	for _, ref := range sheets {
		if name != "" && table.Fold(ref.Name) == table.Fold(name) {
			return ref.ID, nil
		}
		if ref.State != "" && ref.State != "visible" {
			continue
		}
		if has, err := b.hasData(targets[ref.ID]); err != nil {
			return "", err
		} else if has {
			id, withData = ref.ID, append(withData, ref.Name)
		}
	}
	switch {
	case name != "":
		return "", fmt.Errorf("it has no sheet %q: choose from %q", name, withData)
	case len(withData) == 0:
		return "", errors.New("it is empty: the first row must name the columns")
	case len(withData) > 1:
		return "", fmt.Errorf("it has data on several sheets, %q: name an input's with sheet:, and keep an output to one", withData)
	}
	return id, nil
}

func (b *book) hasData(target string) (bool, error) {
	s, err := b.sheet(target)
	for err == nil {
		var row table.Row
		if row, err = s.Next(); slices.ContainsFunc(row.Cells, func(c table.Cell) bool { return c.Text != "" }) {
			return true, nil
		}
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return false, err
}

// open returns a part's XML. Its reader holds nothing that needs closing.
func (b *book) open(target string, limit uint64) (*elements, error) {
	name := path.Join("xl", target)
	if path.IsAbs(target) {
		name = target[1:]
	}
	part := b.parts[strings.ToLower(name)]
	switch {
	case part == nil:
		return nil, fmt.Errorf("it is not an xlsx workbook: it has no %s", name)
	case part.UncompressedSize64 > limit:
		return nil, fmt.Errorf("its part %s is over the limit of %d MiB: save the table as CSV", name, limit>>20)
	}
	r, err := part.Open()
	return newElements(r), err
}

func (b *book) decode(target string, into any) error {
	d, err := b.open(target, maxPartBytes)
	if err != nil {
		return err
	}
	return d.whole(into)
}

func damaged(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, errTooLarge) {
		return err
	}
	return fmt.Errorf("the workbook is damaged: %w", err)
}

// richText is a text, whole or in runs of different styles.
type richText struct {
	Whole string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (t richText) String() string { return unescape(t.Whole + strings.Join(t.Runs, "")) }

func (b *book) readTexts(target string) error {
	d, err := b.open(target, maxPartBytes)
	for size := 0; err == nil; {
		var text richText
		if err = d.next("si", &text); err != nil {
			break
		}
		b.texts = append(b.texts, text.String())
		if size += textOverhead + len(b.texts[len(b.texts)-1]); size > maxPartBytes {
			return fmt.Errorf("its shared texts are over the limit of %d MiB: save the table as CSV", maxPartBytes>>20)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (b *book) readFormats(target string) error {
	type numbered struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Own   []numbered `xml:"numFmts>numFmt"`
		Cells []numbered `xml:"cellXfs>xf"`
	}
	err := b.decode(target, &styles)
	codes := builtInFormats()
	for _, f := range styles.Own {
		codes[f.ID] = f.Code
	}
	for _, style := range styles.Cells {
		code := codes[style.ID]
		if strings.EqualFold(code, "General") || code == "@" {
			code = ""
		}
		b.formats = append(b.formats, code)
	}
	return err
}
