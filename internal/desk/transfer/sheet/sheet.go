// Package sheet reads tables as spreadsheets save them, in CSV or .xlsx, and the dates and numbers in their cells.
package sheet

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/potok/potok/internal/fault"
)

// Limits on a table.
const (
	maxColumns  = 1000
	maxRowBytes = 4 << 20
	// headerRows is how many rows that are not empty may stand above the header.
	headerRows = 30
)

// Cell is a value of a table. The dates of a workbook are given in ISO 8601.
type Cell struct {
	Text string
	// Number says that a workbook holds it as a number, so that a point in it is a decimal point.
	Number bool
}

// Row is a row that is not empty.
type Row struct {
	// Line counts from 1. It is the line of a text file on which the row begins, or the row of a workbook.
	Line  int
	Cells []Cell
}

// Cell returns an empty cell for a column that the row does not have.
func (r Row) Cell(column int) Cell {
	if column < 0 || column >= len(r.Cells) {
		return Cell{}
	}
	return r.Cells[column]
}

// Texts returns the cells without the space around them.
func (r Row) Texts() []string {
	texts := make([]string, len(r.Cells))
	for i, c := range r.Cells {
		texts[i] = Trim(c.Text)
	}
	return texts
}

// Trim removes space from the ends of a text, and also the characters that cannot be seen.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
}

// Options say what a file cannot say of itself.
type Options struct {
	// Encoding is that of a text file without a byte-order mark. The default is UTF-8.
	Encoding string
	// Sheet names a sheet of a workbook. The default is the visible one with the most convincing header.
	Sheet string
	// HeaderLine is the line of the header, or 0 to look for it.
	HeaderLine int
	// Known counts the names that the caller understands in a row, or returns 0 if the row cannot be its header.
	Known func(names []string) int
}

// Table is a file whose header has been found.
type Table struct {
	Header     []string
	HeaderLine int
	// Separator is that of a text file, and 0 for a workbook.
	Separator rune
	// Sheet is the one of a workbook's Sheets that is read.
	Sheet  string
	Sheets []string

	rows iter.Seq2[Row, error]
	// known and filled count the header's names that the caller understands, and those that are not empty.
	known, filled int
}

func invalid(format string, args ...any) error { return fault.New(fault.ErrInvalid, format, args...) }

// Open tells a file's format by its content, and finds its header.
func Open(file *io.SectionReader, o Options) (*Table, error) {
	start := make([]byte, 4)
	if _, err := file.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case bytes.Equal(start, []byte("PK\x03\x04")):
		return openWorkbook(file, o)
	case bytes.Equal(start, []byte("\xd0\xcf\x11\xe0")):
		return nil, invalid("the file is an .xls workbook, or has a password; save it as .xlsx or CSV without one")
	}
	return openText(file, o)
}

// Rows reads the rows below the header, from the first, each time that it is called. An error ends it.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row, err := range t.rows {
			if err == nil && (row.Line <= t.HeaderLine || t.repeatsHeader(row)) {
				continue
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// repeatsHeader finds the headers within files that were joined. With one column, that could as well be a value.
func (t *Table) repeatsHeader(row Row) bool {
	return t.filled > 1 && Trim(row.Cell(0).Text) == t.Header[0] && slices.Equal(row.Texts(), t.Header)
}

// Overflows reports whether a row has a value beyond the last column, as it does when a separator was not quoted.
func (t *Table) Overflows(row Row) bool {
	return t.Separator != 0 && len(row.Cells) > len(t.Header) && countFilled(row.Cells[len(t.Header):]) > 0
}

func countFilled(cells []Cell) (n int) {
	for _, c := range cells {
		if Trim(c.Text) != "" {
			n++
		}
	}
	return n
}

// findHeader takes the first of the top rows that has the most known names. If none has any, it takes the first
// that is more than half as wide as the widest. It returns an error only if it could read no row.
func findHeader(rows iter.Seq2[Row, error], o Options) (*Table, error) {
	var candidates []*Table
	var failure error
	widest, mostKnown := 0, 0
	for row, err := range rows {
		if failure = err; err != nil || len(candidates) > headerRows {
			break
		}
		if o.HeaderLine > row.Line {
			continue
		}
		t := &Table{Header: row.Texts(), HeaderLine: row.Line, rows: rows, filled: countFilled(row.Cells)}
		t.known = o.Known(t.Header)
		if o.HeaderLine > 0 {
			return t, nil
		}
		candidates, widest, mostKnown = append(candidates, t), max(widest, t.filled), max(mostKnown, t.known)
	}
	for _, t := range candidates {
		if t.known == mostKnown && (t.known > 0 || t.filled*2 > widest) {
			return t, nil
		}
	}
	if failure != nil {
		return nil, failure
	}
	return nil, invalid("the file is empty")
}
