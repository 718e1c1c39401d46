package sheet

import (
	"encoding/xml"
	"errors"
	"io"
	"iter"
	"math"
	"strconv"
	"time"
)

// element is a row of a sheet, or a shared text.
type element struct {
	number string // of a row
	text   []byte
	cells  []storedCell
}

// storedCell has the attributes of a cell, and the place in its row's text at which its value begins.
type storedCell struct {
	reference, kind, style string
	from                   int
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// walk calls visit with each element of one name in a part, until it returns false.
func (w *workbook) walk(part string, limit uint64, name string, visit func(*element) bool) error {
	content, err := w.open(part, limit)
	if err != nil {
		return err
	}
	defer content.Close()
	bounded := &io.LimitedReader{R: content, N: maxPartBytes} // renewed for each element
	decoder := xml.NewDecoder(bounded)
	var e element
	var inValue, inPhonetics bool
	for {
		token, err := decoder.RawToken()
		switch {
		case bounded.N == 0:
			return invalid("a row of the workbook is larger than %d MiB", maxPartBytes>>20)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		switch t := token.(type) {
		case xml.StartElement:
			switch t.Name.Local {
			case name:
				e = element{attribute(t, "r"), e.text[:0], e.cells[:0]}
			case "c":
				e.cells = append(e.cells,
					storedCell{attribute(t, "r"), attribute(t, "t"), attribute(t, "s"), len(e.text)})
			case "v", "t":
				inValue = !inPhonetics
			case "rPh":
				inPhonetics = true
			}
		case xml.CharData:
			if inValue {
				e.text = append(e.text, t...)
			}
		case xml.EndElement:
			inValue, inPhonetics = false, inPhonetics && t.Name.Local != "rPh"
			if t.Name.Local != name {
				continue
			}
			if bounded.N = maxPartBytes; !visit(&e) {
				return nil
			}
		}
	}
}

func (w *workbook) rows(part string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		line := 0
		var failure error
		err := w.walk(part, maxSheetBytes, "row", func(e *element) bool {
			number, _ := strconv.Atoi(e.number) // a row without one follows the last
			line = max(line+1, number)
			var row Row
			row, failure = w.row(e, line)
			return failure == nil && (countFilled(row.Cells) == 0 || yield(row, nil))
		})
		if err = errors.Join(err, failure); err != nil {
			yield(Row{Line: line}, damaged(err))
		}
	}
}

func (w *workbook) row(e *element, line int) (Row, error) {
	row, column := Row{Line: line}, -1
	for i, c := range e.cells {
		to := len(e.text)
		if i+1 < len(e.cells) {
			to = e.cells[i+1].from
		}
		if column = max(column+1, columnOf(c.reference)); c.from == to {
			continue
		}
		if column >= maxColumns {
			return row, invalid("line %d has more than %d columns", line, maxColumns)
		}
		row.Cells = append(row.Cells, make([]Cell, column-len(row.Cells))...)
		row.Cells = append(row.Cells, w.cell(c, string(e.text[c.from:to])))
	}
	return row, nil
}

// columnOf gives 0 for "A7" and 26 for "AA7".
func columnOf(reference string) int {
	n := 0
	for i := 0; i < min(len(reference), 3) && reference[i] >= 'A' && reference[i] <= 'Z'; i++ {
		n = n*26 + int(reference[i]-'A') + 1
	}
	return n - 1
}

func (w *workbook) cell(c storedCell, text string) Cell {
	switch c.kind {
	case "s":
		return Cell{Text: w.sharedText(text)}
	case "b":
		return Cell{Text: strconv.FormatBool(text == "1")}
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || c.kind != "" && c.kind != "n" {
		return Cell{Text: unescape(text)}
	}
	format := asNumber
	if style, _ := strconv.Atoi(c.style); style >= 0 && style < len(w.formats) {
		format = w.formats[style]
	}
	switch {
	case format == asNumber || n < 0 || n > lastSerial:
		// A spreadsheet shows 15 digits, and stores 0.3 as 0.29999999999999999.
		if n != math.Trunc(n) {
			n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 15, 64), 64)
		}
		return Cell{Text: strconv.FormatFloat(n, 'f', -1, 64), Number: true}
	case format == asTimeOfDay && n < 1:
		return Cell{Text: serialTime(n).Format(time.TimeOnly)}
	case w.from1904:
		n += daysTo1904
	}
	if n == math.Trunc(n) {
		return Cell{Text: serialTime(n).Format(time.DateOnly)}
	}
	return Cell{Text: serialTime(n).Format(time.DateTime)}
}

const (
	lastSerial = 2958465 // 31 December 9999
	daysTo1904 = 1462
)

// serialTime converts a spreadsheet's count of days.
func serialTime(days float64) time.Time {
	whole, part := math.Modf(days)
	return time.Date(1899, 12, 30+int(whole), 0, 0, int(math.Round(part*86400)), 0, time.UTC)
}
