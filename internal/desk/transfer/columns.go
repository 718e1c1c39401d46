package transfer

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/potok/potok/internal/desk/transfer/sheet"
)

// FileOptions say how to read a file. The tags make them the query of a route.
type FileOptions struct {
	Encoding   string   `query:"encoding" maxLength:"40" doc:"Of a text file that is not UTF-8 and has no byte-order mark."`
	Sheet      string   `query:"sheet" maxLength:"100"`
	HeaderLine int      `query:"headerLine" minimum:"0" doc:"By default, it is looked for."`
	Map        []string `query:"map,explode" maxItems:"1000" doc:"COLUMN=TARGET. A column is a name, or # and its position. An empty target leaves it out."`
}

// target is something that a column can give.
type target struct {
	name string
	// aliases are the other names that it is known by, with commas between them.
	aliases string
	// repeats says that several columns may give it.
	repeats bool
}

// fold drops the differences between spellings of one name: case, spaces and punctuation.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		switch r = unicode.ToLower(r); {
		case r == 'ё':
			return 'е'
		case unicode.IsLetter(r), unicode.IsDigit(r), r == '#', r == '№':
			return r
		}
		return -1
	}, name)
}

// ImportColumn is a column of a file, and what it gives.
type ImportColumn struct {
	Name    string   `json:"name"`
	Target  string   `json:"target" doc:"Empty if the column is left out."`
	Samples []string `json:"samples" doc:"Its first few values."`
}

// ImportLayout is how a file is read.
type ImportLayout struct {
	Sheet      string         `json:"sheet,omitempty"`
	Sheets     []string       `json:"sheets,omitempty"`
	HeaderLine int            `json:"headerLine"`
	Columns    []ImportColumn `json:"columns"`
	Targets    []string       `json:"targets" doc:"What a column can be mapped to."`
	Zone       string         `json:"zone,omitempty" doc:"In which the times of tickets are read, unless another is given."`
}

// mapping gives columns their targets.
type mapping struct {
	targets []target
	// essential are the targets of which a header has at least one.
	essential []string
	byName    map[string]int // of targets, by folded name
	byAlias   map[string]int
	chosen    map[string]string // targets, by folded column
}

func newMapping(targets []target, essential, pairs []string) (*mapping, error) {
	m := &mapping{targets, essential, map[string]int{}, map[string]int{}, map[string]string{}}
	for i, t := range slices.Backward(targets) { // the first to claim a name keeps it
		m.byName[fold(t.name)] = i
		for alias := range strings.SplitSeq(t.aliases, ",") {
			m.byAlias[fold(alias)] = i
		}
	}
	delete(m.byAlias, "")
	for _, pair := range pairs {
		equals := strings.LastIndexByte(pair, '=')
		if equals < 0 {
			return nil, invalid("the mapping %.80q is not COLUMN=TARGET", pair)
		}
		name := strings.TrimSpace(pair[equals+1:])
		if name != "" {
			if name, _ = m.recognise(name); name == "" {
				return nil, invalid("the mapping %.80q has an unknown target; use one of %.400s", pair,
					strings.Join(m.names(), ", "))
			}
		}
		m.chosen[fold(pair[:equals])] = name
	}
	return m, nil
}

func (m *mapping) names() (names []string) {
	for _, t := range m.targets {
		names = append(names, t.name)
	}
	return names
}

// recognise returns the target that a name stands for, and whether that is its own name.
func (m *mapping) recognise(name string) (_ string, exact bool) {
	name = sheet.Trim(name)
	if field, isField := cutPrefixFold(name, fieldPrefix); isField && slices.Contains(m.names(), "fields") {
		i := slices.IndexFunc(m.targets, func(t target) bool { return strings.EqualFold(t.name, name) })
		if i < 0 || slices.Contains(m.names(), fieldPrefix+field) {
			return fieldPrefix + field, true
		}
		return m.targets[i].name, true
	}
	if i, ok := m.byName[fold(name)]; ok {
		return m.targets[i].name, true
	}
	if i, ok := m.byAlias[fold(name)]; ok {
		return m.targets[i].name, false
	}
	return "", false
}

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) > len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}

// choice returns what the caller has said of a column.
func (m *mapping) choice(position int, name string) (target string, given bool) {
	if target, given = m.chosen["#"+strconv.Itoa(position+1)]; !given {
		target, given = m.chosen[fold(name)]
	}
	return target, given
}

// known is [sheet.Options.Known]. One familiar word does not make a header, as "Closed" is also a status.
func (m *mapping) known(header []string) int {
	found, essential := map[string]bool{}, false
	for _, name := range header {
		target, _ := m.recognise(name)
		if chosen, given := m.chosen[fold(name)]; given {
			target = cmp.Or(chosen, name)
		}
		if target != "" {
			found[target], essential = true, essential || slices.Contains(m.essential, target)
		}
	}
	if len(found) == 1 && !essential {
		return 0
	}
	return len(found)
}

// assign gives each target to the column that was chosen for it, or else has its name, or else an alias.
func (m *mapping) assign(header []string) ([]string, error) {
	assigned, taken := make([]string, len(header)), map[string]string{}
	for _, pass := range []string{"chosen", "named", "alias"} {
		inThisPass := map[string]bool{}
		for i, name := range header {
			target, given := m.choice(i, name)
			how := "chosen"
			if !given {
				var exact bool
				target, exact = m.recognise(name)
				how = map[bool]string{true: "named", false: "alias"}[exact]
			}
			if how != pass || target == "" {
				continue
			}
			switch other, isTaken := taken[target]; {
			case !isTaken || m.repeats(target):
				assigned[i], taken[target], inThisPass[target] = target, name, true
			case inThisPass[target] && pass != "alias":
				return assigned, invalid("the columns %.80q and %.80q both give %s; leave one of them out", other, name,
					target)
			}
		}
	}
	return assigned, m.checkChosen(header)
}

func (m *mapping) repeats(name string) bool {
	return slices.ContainsFunc(m.targets, func(t target) bool { return t.name == name && t.repeats })
}

func (m *mapping) checkChosen(header []string) error {
	present := map[string]bool{}
	for i, name := range header {
		present[fold(name)], present["#"+strconv.Itoa(i+1)] = true, true
	}
	for column := range m.chosen {
		if !present[column] {
			return invalid("the file has no column %.80q; it has %.400s", column, strings.Join(header, ", "))
		}
	}
	return nil
}

// source is a table whose columns have their targets.
type source struct {
	*sheet.Table
	*mapping
	assigned []string
	// conflict is why the columns cannot be used as they are mapped.
	conflict error
	columns  map[string][]int // by target
}

func openSource(file *io.SectionReader, o FileOptions, targets []target, essential ...string) (*source, error) {
	m, err := newMapping(targets, essential, o.Map)
	if err != nil {
		return nil, err
	}
	table, err := sheet.Open(file,
		sheet.Options{Encoding: o.Encoding, Sheet: o.Sheet, HeaderLine: o.HeaderLine, Known: m.known})
	if err != nil {
		return nil, err
	}
	s := &source{Table: table, mapping: m, columns: map[string][]int{}}
	s.assigned, s.conflict = m.assign(table.Header)
	for i, target := range s.assigned {
		s.columns[target] = append(s.columns[target], i)
	}
	return s, nil
}

func (s *source) has(target string) bool { return len(s.columns[target]) > 0 }

// cell returns a row's value for a target, without the space around it.
func (s *source) cell(row sheet.Row, target string) sheet.Cell {
	if !s.has(target) {
		return sheet.Cell{}
	}
	return plain(row.Cell(s.columns[target][0]))
}

func plain(c sheet.Cell) sheet.Cell {
	if c.Text = unguard(sheet.Trim(c.Text)); c.Text == "NULL" || c.Text == `\N` { // as databases export nothing
		c.Text = ""
	}
	return c
}

// unguard removes the apostrophes with which an export keeps a spreadsheet from taking text for a formula.
func unguard(text string) string {
	if !strings.Contains(text, "'") {
		return text
	}
	var b strings.Builder
	start := true
	for i, r := range text {
		guards := start && r == '\'' && strings.IndexAny(text[i+1:min(len(text), i+4)], "=+-@＝＋－＠") == 0
		start = strings.ContainsRune(";\t\r\n", r) ||
			start && (r == '"' || unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf))
		if !guards {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// checkRow refuses a row whose cells may have slipped.
func (s *source) checkRow(row sheet.Row) error {
	if s.Overflows(row) {
		return invalid("the row has %d cells, and the header %d; put quotes around a value that holds the separator",
			len(row.Cells), len(s.Header))
	}
	return nil
}

// layout reads the first rows for samples.
func (s *source) layout() (ImportLayout, error) {
	const samples, sampleRows = 3, 200
	l := ImportLayout{Sheet: s.Sheet, Sheets: s.Sheets, HeaderLine: s.HeaderLine, Targets: s.names()}
	for i, name := range s.Header {
		l.Columns = append(l.Columns, ImportColumn{name, s.assigned[i], []string{}})
	}
	read := 0
	for row, err := range s.Rows() {
		if read++; err != nil || read > sampleRows {
			return l, err
		}
		for i := range l.Columns {
			c, text := &l.Columns[i], abridged(plain(row.Cell(i)).Text)
			if text != "" && len(c.Samples) < samples && !slices.Contains(c.Samples, text) {
				c.Samples = append(c.Samples, text)
			}
		}
	}
	return l, nil
}

// list parts the values of a target's columns.
func (s *source) list(row sheet.Row, target string) (items []string) {
	for _, i := range s.columns[target] {
		for item := range strings.FieldsFuncSeq(plain(row.Cell(i)).Text, func(r rune) bool {
			return strings.ContainsRune(",;|\n", r)
		}) {
			if item = sheet.Trim(item); !isBlank(item) {
				items = append(items, item)
			}
		}
	}
	return items
}
