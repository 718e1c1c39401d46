package sheet

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/fault"
)

// The format is SpreadsheetML, from ECMA-376 part 1, clause 18. A sheet is read as a stream, and a
// date stays a date, whichever way its cell displays it.

// Limits on a workbook, unpacked.
const (
	maxSheetBytes      = 4 << 30
	maxSharedTextBytes = 512 << 20
	maxPartBytes       = 32 << 20 // any other
)

type workbook struct {
	parts map[string]*zip.File
	// The shared texts are kept in one piece, and ends says where each stops.
	shared strings.Builder
	ends   []uint32
	// formats says how each style displays a number.
	formats  []numberFormat
	from1904 bool
}

type numberFormat int

const (
	asNumber numberFormat = iota
	asDate
	asTimeOfDay
)

func damaged(err error) error {
	if errors.Is(err, fault.ErrInvalid) {
		return err
	}
	return invalid("the file is not an .xlsx workbook, or is damaged: %v", err)
}

func openWorkbook(file *io.SectionReader, o Options) (*Table, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, damaged(err)
	}
	w := &workbook{parts: map[string]*zip.File{}}
	for _, f := range archive.File {
		w.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
	}
	sheets, err := w.readIndex()
	if err != nil {
		return nil, damaged(err)
	}
	var best *Table
	var names []string
	var failure error
	for _, s := range sheets {
		names = append(names, s.Name)
		if o.Sheet == "" && s.State != "" && s.State != "visible" ||
			o.Sheet != "" && !strings.EqualFold(o.Sheet, s.Name) {
			continue
		}
		t, err := findHeader(w.rows(s.ID), o)
		failure = cmp.Or(failure, err)
		if err == nil && (best == nil || t.known > best.known) {
			best, t.Sheet = t, s.Name
		}
	}
	if best == nil {
		return nil, cmp.Or(failure,
			invalid("the workbook has no sheet %.40q; it has %.200s", o.Sheet, strings.Join(names, ", ")))
	}
	best.Sheets = names
	return best, nil
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	// ID names a relationship in the file, and the sheet's part once it is read.
	ID string `xml:"id,attr"`
}

// readIndex reads all but the sheets, which it lists.
func (w *workbook) readIndex() ([]sheetEntry, error) {
	var book struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	if err := cmp.Or(w.decode("xl/workbook.xml", &book), w.decode("xl/_rels/workbook.xml.rels", &links)); err != nil {
		return nil, err
	}
	w.from1904 = book.Properties.Date1904
	parts := map[string]string{}
	for _, link := range links.All {
		part, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		var err error
		switch parts[link.ID] = part; path.Base(link.Type) {
		case "sharedStrings":
			err = w.readShared(part)
		case "styles":
			err = w.readStyles(part)
		}
		if err != nil {
			return nil, err
		}
	}
	for i, s := range book.Sheets {
		book.Sheets[i].ID = parts[s.ID]
	}
	return book.Sheets, nil
}

func (w *workbook) open(name string, limit uint64) (io.ReadCloser, error) {
	part := w.parts[strings.ToLower(name)]
	if part == nil {
		return nil, fault.Errorf("it has no part %.80q", name)
	}
	if part.UncompressedSize64 > limit { // package zip holds a part to the size that it declares
		return nil, invalid("the part %.80q of the workbook is larger than %d MiB; save it as CSV", name, limit>>20)
	}
	return part.Open()
}

func (w *workbook) decode(name string, into any) error {
	part, err := w.open(name, maxPartBytes)
	if err != nil {
		return err
	}
	defer part.Close()
	return xml.NewDecoder(part).Decode(into)
}

func (w *workbook) readShared(name string) error {
	return w.walk(name, maxSharedTextBytes, "si", func(item *element) bool {
		w.shared.WriteString(unescape(string(item.text)))
		w.ends = append(w.ends, uint32(w.shared.Len())) //nolint:gosec // the part's size is limited
		return true
	})
}

func (w *workbook) sharedText(index string) string {
	i, err := strconv.Atoi(index)
	if err != nil || i < 0 || i >= len(w.ends) {
		return ""
	}
	if i == 0 {
		return w.shared.String()[:w.ends[0]]
	}
	return w.shared.String()[w.ends[i-1]:w.ends[i]]
}

var escaped = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape restores the characters that XML cannot hold, and gives every line the same ending.
func unescape(text string) string {
	if strings.Contains(text, "_x") {
		text = escaped.ReplaceAllStringFunc(text, func(code string) string {
			n, _ := strconv.ParseUint(code[2:6], 16, 16) // the pattern has checked it
			return string(rune(n))
		})
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

func (w *workbook) readStyles(name string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	if err := w.decode(name, &styles); err != nil {
		return err
	}
	custom := map[int]numberFormat{}
	for _, f := range styles.Custom {
		custom[f.ID] = customFormat(f.Code)
	}
	for _, style := range styles.Cells {
		f, isCustom := custom[style.ID]
		if !isCustom {
			f = builtInFormat(style.ID)
		}
		w.formats = append(w.formats, f)
	}
	return nil
}

// builtInFormat follows clause 18.8.30. Those from 27 to 36 and from 50 to 58 are the dates of East Asia.
func builtInFormat(id int) numberFormat {
	switch {
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return asTimeOfDay
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return asDate
	}
	return asNumber
}

// literals are the parts of a format that stand for no digit: texts, escapes, padding, colours and locales.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)

func customFormat(code string) numberFormat {
	switch code = literals.ReplaceAllString(strings.ToLower(code), ""); {
	case strings.ContainsAny(code, "dy"):
		return asDate
	case strings.Contains(code, "h"):
		return asTimeOfDay
	}
	return asNumber
}
