package transfer

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/transfer/sheet"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// read turns a row into a ticket, and collects all of its faults.
func (im *ticketImport) read(row sheet.Row) *desk.ImportRow {
	r := &desk.ImportRow{}
	if r.Problem = im.checkRow(row); r.Problem != nil {
		return r
	}
	var faults []error
	check := func(target string, err error) {
		if err != nil {
			faults = append(faults, fault.Errorf("column %.80q: %w", im.columnFor(target), err))
		}
	}
	text := func(target string) string { return im.cell(row, target).Text }
	date := func(target string) time.Time {
		at, err := im.date(im.cell(row, target))
		check(target, err)
		return at
	}
	var err error
	r.Number, err = im.number(row)
	check("number", err)
	r.ID, r.Title, r.Description = strings.ToLower(text("id")), text("title"), text("description")
	r.Requester, r.Assignee, r.Status = im.person(text("requester")), im.person(text("assignee")), text("status")
	r.Created, r.Updated, r.Due, r.Closed = date("created"), date("updated"), date("due"), date("closed")
	r.Tags = im.list(row, "tags")
	r.Refused, err = readTruth(text("refused"))
	check("refused", err)
	check("state", im.readState(r, text("state")))
	check("priority", im.readPriority(r, text("priority")))
	check("type", im.readType(r, text("type")))
	im.readFields(r, row, check)
	r.Comments, err = im.comments(row)
	im.identify(r, row)
	r.Problem = errors.Join(append(faults, err)...)
	return r
}

func (im *ticketImport) columnFor(target string) string {
	if !im.has(target) {
		return target
	}
	return im.Header[im.columns[target][0]]
}

// isBlank finds what people write for no value, where that cannot be a value.
func isBlank(text string) bool {
	return strings.Trim(text, "-–—") == "" || strings.EqualFold(text, "n/a") || strings.EqualFold(text, "null") ||
		strings.HasPrefix(text, "0000-00-00")
}

func (im *ticketImport) date(c sheet.Cell) (time.Time, error) {
	if isBlank(c.Text) {
		return time.Time{}, nil
	}
	at, err := im.dates.Read(c)
	return at.Truncate(time.Millisecond), err
}

// ticketNumber takes 1234, #1234, IT-1234, 1,234 and 1234.0.
var ticketNumber = regexp.MustCompile(
	`^(?:[#№]|\pL+[-_]?)?\s*(\d{1,15}|[1-9]\d{0,2}(?:[ \x{a0}\x{202f}.,'’]\d{3}){1,4})(?:[.,]00?)?$`)

// number returns 0 if the row has none. A file without a column for it may have it as its id.
func (im *ticketImport) number(row sheet.Row) (int64, error) {
	c := im.cell(row, "number")
	if !im.has("number") && !im.has("reference") {
		c = im.cell(row, "id")
	}
	var n int64
	if m := ticketNumber.FindStringSubmatch(c.Text); m != nil && (!c.Number || !strings.Contains(c.Text, ".")) {
		digits := strings.FieldsFunc(m[1], func(r rune) bool { return !unicode.IsDigit(r) })
		n, _ = strconv.ParseInt(strings.Join(digits, ""), 10, 64) // the pattern has checked it
	}
	if n == 0 && im.has("number") && !isBlank(c.Text) {
		return 0, invalid("%.40q is not a whole number above 0", c.Text)
	}
	return n, nil
}

// person returns a user's name, or else what the file says.
func (im *ticketImport) person(typed string) string {
	if u := im.people.find(typed); u != nil {
		return u.Name
	}
	if isBlank(typed) || strings.EqualFold(typed, "unassigned") {
		return ""
	}
	im.noteUnknown("person", bare(typed))
	return bare(typed)
}

// meaning looks a word up among the caller's translations, and then in a vocabulary. "2 - High" is high.
func (im *ticketImport) meaning(word string, vocabulary map[string]string) string {
	word = fold(word)
	for _, translation := range im.translated[word] {
		if meaning := vocabulary[fold(translation)]; meaning != "" {
			return meaning
		}
	}
	return vocabulary[strings.TrimLeftFunc(word, unicode.IsDigit)]
}

// readState goes by the state, or else the status, or else whether there is a time of closing.
func (im *ticketImport) readState(r *desk.ImportRow, state string) error {
	meaning := im.meaning(cmp.Or(state, r.Status), stateWords)
	switch {
	case meaning != "":
	case state != "":
		im.noteUnknown("state", state)
		return invalid("%.40q is not open, resolved or cancelled; translate it to one of them", state)
	case !r.Closed.IsZero():
		meaning = string(desk.StateResolved)
	default:
		if meaning = string(desk.StateOpen); r.Status != "" {
			im.noteUnknown("status", r.Status)
		}
	}
	if r.State = desk.State(meaning); meaning == refusal {
		r.State, r.Refused, r.Status = desk.StateResolved, true, cmp.Or(r.Status, state)
	}
	return nil
}

func (im *ticketImport) readPriority(r *desk.ImportRow, word string) error {
	if r.Priority = desk.Priority(im.meaning(word, priorityWords)); r.Priority != "" || isBlank(word) {
		return nil
	}
	im.noteUnknown("priority", word)
	return invalid("%.40q is not low, normal, high or urgent; translate it to one of them", word)
}

func (im *ticketImport) typeNamed(word string) *desk.TicketType {
	types := im.into.Types
	i := slices.IndexFunc(types, func(t desk.TicketType) bool { return t.Key == word })
	if folded := fold(word); i < 0 && folded != "" {
		i = slices.IndexFunc(types, func(t desk.TicketType) bool {
			return fold(t.Key) == folded || fold(t.Name) == folded
		})
	}
	if i < 0 {
		return nil
	}
	return &types[i]
}

// typeOf returns nil for a word that means no type.
func (im *ticketImport) typeOf(word string) (kind *desk.TicketType, known bool) {
	for _, meaning := range append(slices.Clone(im.translated[fold(word)]), word) {
		if kind := im.typeNamed(meaning); kind != nil || isBlank(meaning) {
			return kind, true
		}
	}
	return nil, false
}

func (im *ticketImport) readType(r *desk.ImportRow, word string) error {
	kind, known := im.typeOf(word)
	if kind != nil {
		r.Type = kind.Key
	}
	if known {
		return nil
	}
	im.noteUnknown("type", word)
	return invalid("the workspace has no ticket type %.80q; create it, translate it, or leave the column out", word)
}

// fieldOf returns a field of a type. For a ticket without a type, that of any type says how to read the value.
func (im *ticketImport) fieldOf(typeWord, name string) desk.TicketField {
	own, _ := im.typeOf(typeWord)
	for _, kind := range im.into.Types {
		i := slices.IndexFunc(kind.Fields, func(f desk.TicketField) bool { return f.Name == name })
		if i >= 0 && (own == nil || own.Key == kind.Key) {
			return kind.Fields[i]
		}
	}
	return desk.TicketField{}
}

func (im *ticketImport) readFields(r *desk.ImportRow, row sheet.Row, check func(target string, err error)) {
	if text := im.cell(row, "fields").Text; text != "" && json.Unmarshal([]byte(text), &r.Fields) != nil {
		check("fields", invalid("%.40q is not a JSON object", text))
	}
	if r.Fields == nil {
		r.Fields = value.Vars{}
	}
	for i, target := range im.assigned {
		name, isField := strings.CutPrefix(target, fieldPrefix)
		c := plain(row.Cell(i))
		if !isField || c.Text == "" {
			continue
		}
		v, err := im.fieldValue(im.fieldOf(r.Type, name), c)
		if err != nil && r.Type == "" {
			v, err = value.Text(c.Text), nil
		}
		if check(target, err); !v.IsNull() {
			r.Fields[name] = v
		}
	}
}

func (im *ticketImport) fieldValue(f desk.TicketField, c sheet.Cell) (value.Value, error) {
	if isBlank(c.Text) && slices.Contains([]string{"number", "boolean", "date", "datetime"}, f.Type) {
		return value.Value{}, nil
	}
	switch f.Type {
	case "number":
		n, err := im.numbers.Read(c)
		return value.Raw([]byte(n)), err
	case "boolean":
		yes, err := readTruth(c.Text)
		return value.Bool(yes), err
	case "date":
		at, err := im.date(c)
		return value.Text(at.Format(time.DateOnly)), err
	case "datetime":
		at, err := im.date(c)
		return value.Text(at.UTC().Format(time.RFC3339Nano)), err
	case "person":
		return value.Text(im.person(c.Text)), nil
	case "choice":
		i := slices.IndexFunc(f.Options, func(option string) bool {
			return strings.EqualFold(option, c.Text) || strings.EqualFold(f.OptionLabels[option], c.Text)
		})
		if i >= 0 && !slices.Contains(f.Options, c.Text) {
			return value.Text(f.Options[i]), nil
		}
	case "json", "":
		if json.Valid([]byte(c.Text)) && (f.Type == "json" || c.Number) {
			return value.Raw([]byte(c.Text)), nil
		}
	}
	return value.Text(c.Text), nil
}

// digest is short enough to keep one for each row of a file in memory.
type digest [12]byte

func digestOf(parts ...string) digest {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return digest(sum[:])
}

// count returns how many earlier rows had a digest, and a name that tells this row from those.
func (im *ticketImport) count(d digest) (earlier int32, name string) {
	earlier = im.repeats[d]
	im.repeats[d]++
	return earlier, hex.EncodeToString(d[:]) + "." + strconv.Itoa(int(earlier))
}

// minute is a time as far as it survives a spreadsheet, and a run with another zone.
func minute(at time.Time) string { return at.Format("2006-01-02 15:04") }

// identify gives a row what it is known by in every run: its number, its reference or id, or else what it says.
func (im *ticketImport) identify(r *desk.ImportRow, row sheet.Row) {
	origin := digestOf("number", strconv.FormatInt(r.Number, 10))
	switch reference := cmp.Or(im.cell(row, "reference").Text, r.ID); {
	case r.Number > 0:
	case reference != "":
		origin = digestOf("reference", strings.ToLower(reference))
		r.Origin = hex.EncodeToString(origin[:])
	default:
		requester := strings.ToLower(im.cell(row, "requester").Text)
		_, r.Origin = im.count(digestOf(r.Title, r.Description, minute(r.Created), requester))
		return
	}
	described := r.Title == "" || im.repeats[origin] > 0
	if r.Title != "" {
		im.repeats[origin]++
	}
	if len(r.Comments) == 0 {
		return
	}
	parts := []string{string(origin[:])}
	for _, c := range r.Comments {
		parts = append(parts, minute(c.Time), c.Text)
	}
	// A whole row that is repeated brings nothing new.
	if earlier, name := im.count(digestOf(parts...)); described && (earlier == 0 || r.Title == "") {
		r.FollowUp = name
	}
}
