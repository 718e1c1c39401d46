package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// unitSeparator stands for no separator at all, which is how a single column is read.
const unitSeparator = '\x1f'

func openText(file *io.SectionReader, o Options) (*Table, error) {
	decoder := func() transform.Transformer { return transform.Nop }
	if o.Encoding != "" {
		named, err := htmlindex.Get(o.Encoding)
		if err != nil {
			return nil, invalid("the encoding %.40q is unknown; name one such as windows-1251 or windows-1252",
				o.Encoding)
		}
		if named != unicode.UTF8 { // whose decoder would replace what is not UTF-8 in silence
			decoder = func() transform.Transformer { return named.NewDecoder() }
		}
	}
	decoded := func() io.Reader {
		return transform.NewReader(io.NewSectionReader(file, 0, file.Size()), unicode.BOMOverride(decoder()))
	}
	var best *Table
	var failure error
	for _, separator := range []byte{unitSeparator, ',', ';', '\t', '|'} {
		t, err := findHeader(textRows(decoded, separator), o)
		failure = cmp.Or(failure, err)
		if err == nil && (best == nil || cmp.Or(t.known-best.known, len(t.Header)-len(best.Header)) > 0) {
			best, t.Separator = t, rune(separator)
		}
	}
	if best == nil {
		return nil, failure
	}
	return best, nil
}

// textRows reads RFC 4180, and what people and old programs make of it. Package encoding/csv will not do: it
// either refuses the quote in `5" disk`, or lets one that is not closed swallow the rows that follow.
func textRows(open func() io.Reader, separator byte) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		s := &scanner{in: bufio.NewReaderSize(open(), 64<<10), separator: separator, line: 1}
		for !s.ended {
			row, err := s.row()
			if err != nil {
				yield(row, err)
				return
			}
			// Excel takes a first line such as "sep=;" as a hint.
			hint := row.Line == 1 && strings.HasPrefix(strings.ToLower(row.Cell(0).Text), "sep=")
			if !hint && countFilled(row.Cells) > 0 && !yield(row, nil) {
				return
			}
		}
	}
}

type scanner struct {
	in        *bufio.Reader
	separator byte
	line      int
	size      int // of the row so far
	text      []byte
	ended     bool
	failure   error
}

// next returns a line feed for every kind of line ending, and at the end of the file or of a row that is too long.
func (s *scanner) next() byte {
	c, err := s.in.ReadByte()
	if s.size++; err != nil || s.size > maxRowBytes {
		s.ended = true
		if !errors.Is(err, io.EOF) {
			s.failure = err
		}
		return '\n'
	}
	if c == '\r' {
		if following, _ := s.in.Peek(1); len(following) == 1 && following[0] == '\n' {
			_, _ = s.in.Discard(1) // it has just been seen
		}
		c = '\n'
	}
	if c == '\n' {
		s.line++
	}
	return c
}

func (s *scanner) row() (Row, error) {
	row := Row{Line: s.line}
	s.size = 0
	for last := false; !last; {
		line := s.line
		end, err := s.cell()
		switch {
		case s.failure != nil:
			return row, s.failure
		case s.size > maxRowBytes:
			return row, invalid("the row on line %d is longer than %d MiB; a quote may not be closed", row.Line,
				maxRowBytes>>20)
		case err != nil:
			return row, err
		}
		if err := checkEncoding(s.text, line); err != nil {
			return row, err
		}
		switch last = end == '\n'; {
		case len(row.Cells) < maxColumns:
			row.Cells = append(row.Cells, Cell{Text: string(s.text)})
		case len(s.text) > 0:
			return row, invalid("line %d has more than %d columns", row.Line, maxColumns)
		}
	}
	return row, nil
}

// cell reads into s.text, and returns the separator or the line feed that follows.
func (s *scanner) cell() (byte, error) {
	s.text = s.text[:0]
	line, c := s.line, s.next()
	for ; c == ' '; c = s.next() {
		s.text = append(s.text, c)
	}
	if c == '"' {
		var closed bool
		c, closed = s.quoted()
		quoted := len(s.text)
		for ; c == ' '; c = s.next() {
			s.text = append(s.text, c)
		}
		switch {
		case closed && (c == s.separator || c == '\n'):
			s.text = s.text[:quoted]
		case !closed || bytes.IndexByte(s.text, '\n') >= 0:
			return c, invalid("the quote that opens a cell on line %d is not closed", line)
		default: // the quotes are part of a text that was typed, such as: "Print" does nothing
			s.text = []byte(`"` + string(s.text[:quoted]) + `"` + string(s.text[quoted:]))
		}
	}
	for ; c != s.separator && c != '\n'; c = s.next() {
		s.text = append(s.text, c)
	}
	return c, nil
}

// quoted reads up to the closing quote, and returns what follows it.
func (s *scanner) quoted() (following byte, closed bool) {
	s.text = s.text[:0]
	for c := s.next(); !s.ended; c = s.next() {
		if c == '"' {
			if c = s.next(); c != '"' {
				return c, true
			}
		}
		s.text = append(s.text, c)
	}
	return '\n', false
}

func checkEncoding(text []byte, line int) error {
	if bytes.IndexByte(text, 0) >= 0 {
		return invalid("line %d holds a NUL; if the file is text, give its encoding, such as utf-16le", line)
	}
	if utf8.Valid(text) {
		return nil
	}
	text = text[max(0, bytes.IndexRune(text, utf8.RuneError)-10):]
	cyrillic, _ := charmap.Windows1251.NewDecoder().Bytes(text) // any byte decodes
	western, _ := charmap.Windows1252.NewDecoder().Bytes(text)
	return invalid("line %d is not UTF-8, so give the file's encoding; as windows-1251 it reads %.30q, "+
		"and as windows-1252 %.30q", line, string(cyrillic), string(western))
}
