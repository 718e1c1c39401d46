package desk

import (
	"context"
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
)

// Export checks a request for tickets as CSV, and returns what writes them. The
// fields of types get a column each, and all others share the last, as JSON.
func (d *Desk) Export(
	ctx context.Context, actor access.Actor, workspace string, f TicketFilter, order TicketOrder,
) (func(io.Writer) error, error) {
	types, err := d.Types(ctx, actor, workspace)
	if err != nil {
		return nil, err
	}
	if f, err = d.withFigure(ctx, actor, workspace, f); err != nil {
		return nil, err
	}
	header := []string{"number", "id", "type", "title", "state", "status", "priority", "requester", "assignee",
		"created", "due", "closed", "description",
		"refused"}
	var fields []string
	for _, t := range types {
		for _, field := range t.Fields {
			if (f.Type == "" || f.Type == t.Key) && !slices.Contains(fields, field.Name) {
				fields, header = append(fields, field.Name), append(header, harmless("fields."+field.Name))
			}
		}
	}
	page := auth.Page[TicketPosition]{Limit: 500}
	tickets, err := d.Tickets(ctx, actor, workspace, f, order, page)
	return func(w io.Writer) error {
		// Without the mark, Excel reads UTF-8 in the system's code page.
		if _, err := io.WriteString(w, "\uFEFF"); err != nil {
			return err
		}
		out := csv.NewWriter(w)
		out.UseCRLF = true
		for records := [][]string{append(header, "fields")}; ; records = nil {
			for _, t := range tickets {
				records = append(records, t.record(fields))
			}
			if err := out.WriteAll(records); err != nil || len(tickets) < page.Limit {
				return err
			}
			page.After = order.Position(tickets[len(tickets)-1])
			if tickets, err = d.Tickets(ctx, actor, workspace, f, order, page); err != nil {
				return err
			}
		}
	}, err
}

func (t *Ticket) record(fields []string) []string {
	stamp := func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return at.Format(time.RFC3339)
	}
	cells := []string{strconv.FormatInt(t.Number, 10), t.ID, t.Type, t.Title, string(t.State), t.Status,
		string(t.Priority),
		t.Requester, t.Assignee, stamp(t.Created), stamp(t.Due), stamp(t.Closed), t.Description,
		strconv.FormatBool(t.Refused)}
	for i, cell := range cells {
		cells[i] = harmless(cell)
	}
	rest := maps.Clone(t.Fields)
	for _, name := range fields {
		cell := rest[name].String()
		if !rest[name].IsNumber() {
			cell = harmless(cell)
		}
		cells = append(cells, cell)
		delete(rest, name)
	}
	if len(rest) == 0 {
		return append(cells, "")
	}
	return append(cells, harmless(rest.Object().String()))
}

// harmless puts an apostrophe before whatever a spreadsheet could take for a
// formula. That is at the start of the cell, and also after a semicolon, a tab or a line
// break, where a spreadsheet that expects another separator begins a new cell.
func harmless(cell string) string {
	var b strings.Builder
	start := true
	for i, r := range cell {
		if start && strings.ContainsRune("=+-@＝＋－＠", r) || i == 0 && (r == '\t' || r == '\r') {
			b.WriteByte('\'')
		}
		start = strings.ContainsRune(";\t\r\n", r) ||
			start && (r == '"' || unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf))
		b.WriteRune(r)
	}
	return b.String()
}
