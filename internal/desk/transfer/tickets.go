package transfer

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/transfer/sheet"
	"github.com/potok/potok/internal/schedule"
)

// TicketOptions say how to import tickets. The tags make them the query of a route.
type TicketOptions struct {
	FileOptions
	desk.ImportEffects
	DryRun    bool     `query:"dryRun" doc:"Say what each row would do, and store nothing."`
	DateOrder string   `query:"dateOrder" enum:"dmy,mdy,ymd" doc:"Needed only if the file's dates leave it open."`
	Decimal   string   `query:"decimal" enum:"point,comma" doc:"Needed only if the file's numbers leave it open."`
	Zone      string   `query:"zone" maxLength:"100" doc:"Of times without an offset. By default, the workspace's."`
	Translate []string `query:"translate,explode" maxItems:"500" doc:"WORD=MEANING, for a state, a status, a priority or a type."`
}

// One transaction stores at most this many rows, or bytes of them.
const (
	batchRows  = 500
	batchBytes = 4 << 20
)

// ticketImport turns the rows of one file into tickets.
type ticketImport struct {
	*Job
	*source
	into       *desk.Import
	people     *directory
	dates      sheet.Dates
	numbers    sheet.Numbers
	translated map[string][]string // meanings, by folded word
	lastNumber int64
	// repeats counts the rows so far by digests of their origins and of their comments.
	repeats map[digest]int32
}

func openTickets(file *io.SectionReader, into *desk.Import, o FileOptions) (*source, error) {
	targets, listed := append([]target{}, ticketTargets...), map[string]bool{}
	for _, kind := range into.Types {
		for _, f := range kind.Fields {
			if !listed[f.Name] {
				listed[f.Name] = true
				targets = append(targets, target{name: fieldPrefix + f.Name, aliases: f.Name + "," + fold(f.Label)})
			}
		}
	}
	return openSource(file, o, targets, "title", "comment")
}

// TicketLayout says how a file's columns would be read.
func (s *Service) TicketLayout(
	ctx context.Context, actor access.Actor, workspace string, upload io.Reader, o FileOptions,
) (ImportLayout, error) {
	into, err := s.Desk.BeginImport(ctx, actor, workspace, desk.ImportEffects{}, true)
	if err != nil {
		return ImportLayout{}, err
	}
	l, err := layoutOf(upload, func(file *io.SectionReader) (*source, error) { return openTickets(file, into, o) })
	l.Zone = into.Zone.String()
	return l, err
}

func layoutOf(upload io.Reader, open func(*io.SectionReader) (*source, error)) (ImportLayout, error) {
	file, discard, err := spool(upload)
	if err != nil {
		return ImportLayout{}, err
	}
	defer discard()
	source, err := open(file)
	if err != nil {
		return ImportLayout{}, err
	}
	return source.layout()
}

// ImportTickets reads and checks a whole file, and stores nothing yet.
func (s *Service) ImportTickets(
	ctx context.Context, actor access.Actor, workspace string, upload io.Reader, o TicketOptions,
) (*Job, error) {
	into, err := s.Desk.BeginImport(ctx, actor, workspace, o.ImportEffects, o.DryRun)
	if err != nil {
		return nil, err
	}
	im := &ticketImport{Job: &Job{}, into: into, repeats: map[digest]int32{}, translated: map[string][]string{},
		dates: sheet.Dates{Order: o.DateOrder, Zone: into.Zone}, numbers: sheet.Numbers{Decimal: o.Decimal}}
	if err := im.configure(o); err != nil {
		return nil, err
	}
	if im.people, err = s.readDirectory(ctx, actor); err != nil {
		return nil, err
	}
	file, discard, err := spool(upload)
	if err != nil {
		return nil, err
	}
	if err := im.check(ctx, file, o.FileOptions); err != nil {
		discard()
		return nil, err
	}
	im.discard, im.work = discard, im.store
	return im.Job, nil
}

func (im *ticketImport) configure(o TicketOptions) (err error) {
	if o.Zone != "" {
		if im.dates.Zone, err = schedule.Zone(o.Zone); err != nil {
			return invalid("%v", err)
		}
	}
	for _, pair := range o.Translate {
		equals := strings.LastIndexByte(pair, '=')
		if equals < 0 {
			return invalid("the translation %.80q is not WORD=MEANING", pair)
		}
		word, meaning := fold(pair[:equals]), strings.TrimSpace(pair[equals+1:])
		if !isBlank(meaning) && stateWords[fold(meaning)]+priorityWords[fold(meaning)] == "" &&
			im.typeNamed(meaning) == nil {
			return invalid("the translation %.80q gives neither a state, nor a priority, nor a ticket type", pair)
		}
		im.translated[word] = append(im.translated[word], meaning)
	}
	return nil
}

func (im *ticketImport) check(ctx context.Context, file *io.SectionReader, o FileOptions) (err error) {
	if im.source, err = openTickets(file, im.into, o); err != nil {
		return err
	}
	onlyComments := (im.has("comment") || im.has("comments")) &&
		(im.has("number") || im.has("id") || im.has("reference"))
	if im.conflict == nil && !im.has("title") && !onlyComments {
		return invalid("no column gives the title; map one to it, of %.400s", strings.Join(im.Header, ", "))
	}
	if im.conflict != nil {
		return im.conflict
	}
	if err := im.survey(ctx, im.source, maxRows, im.note); err != nil {
		return err
	}
	return cmp.Or(im.dates.Settle(), im.numbers.Settle(im.Separator))
}

// note learns from a row how the file writes dates and numbers, and which ticket numbers it takes.
func (im *ticketImport) note(row sheet.Row) {
	if im.checkRow(row) != nil {
		return
	}
	for i, target := range im.assigned {
		c := plain(row.Cell(i))
		kind := target
		if name, isField := strings.CutPrefix(target, fieldPrefix); isField {
			kind = "field " + im.fieldOf(im.cell(row, "type").Text, name).Type
		}
		switch kind {
		case "created", "updated", "due", "closed", "commentTime", "field date", "field datetime":
			im.dates.Note(row.Line, c)
		case "field number":
			im.numbers.Note(row.Line, c)
		}
	}
	written, _ := im.writtenComments(row) // a fault is reported with its row
	for _, c := range written {
		im.dates.Note(row.Line, sheet.Cell{Text: c.Time})
	}
	if number, err := im.number(row); err == nil && im.cell(row, "title").Text != "" {
		im.lastNumber = max(im.lastNumber, number)
	}
}

func (im *ticketImport) store(ctx context.Context) error {
	if err := im.into.Reserve(ctx, im.lastNumber, im.totals.Rows); err != nil {
		return err
	}
	var batch []*desk.ImportRow
	var lines []int
	size := 0
	for row, err := range im.Rows() {
		if err != nil {
			return err
		}
		if len(batch) == batchRows || size > batchBytes {
			if err := im.add(ctx, batch, lines); err != nil {
				return err
			}
			if err := im.flush(); err != nil {
				return err
			}
			batch, lines, size = nil, nil, 0
		}
		batch, lines = append(batch, im.read(row)), append(lines, row.Line)
		for _, c := range row.Cells {
			size += len(c.Text)
		}
	}
	return im.add(ctx, batch, lines)
}

func (im *ticketImport) add(ctx context.Context, batch []*desk.ImportRow, lines []int) error {
	if err := im.into.Add(ctx, batch); err != nil {
		return err
	}
	for i, r := range batch {
		o := RowOutcome{Line: lines[i], Action: r.Action, Number: r.Number, Name: abridged(r.Title)}
		if r.Action == desk.ImportCreate {
			o.State, o.Created = r.State, r.Created.Format(time.RFC3339)
		}
		im.record(o, r.Problem)
	}
	return nil
}
