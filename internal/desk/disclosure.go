package desk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// disclosedTicket is a ticket in the export of a person's data.
type disclosedTicket struct {
	*Ticket
	Timeline []TicketEvent     `json:"timeline"`
	Process  *disclosedProcess `json:"process,omitempty"`
}

type disclosedProcess struct {
	Variables value.Vars `json:"variables,omitempty"`
	History   []Visit    `json:"history,omitempty"`
	Error     string     `json:"error,omitempty"`
}

// Disclose gives add the files of an export: a person's own tickets whole, and of the others what concerns them.
func (d *Desk) Disclose(ctx context.Context, traces *Traces, add func(name string, content []byte) error) error {
	away := map[string]error{} // by workspace, so that an engine which is down is waited for once
	for i, trace := range slices.Concat(traces.Own, traces.Others) {
		t, err := readTicket(ctx, d.db, trace.Workspace, trace.id, "")
		if err == nil {
			err = d.discloseTicket(ctx, traces, t, i < len(traces.Own), away, add)
		}
		if err != nil && !errors.Is(err, fault.ErrNotFound) {
			return err
		}
	}
	saved, err := db.All(ctx, d.db, func(row db.Row) (item [3]string, err error) {
		err = row.Scan(&item[0], &item[1], &item[2])
		return item, err
	}, "SELECT workspace, name, text FROM potok_saved_items WHERE "+d.db.In("owner", "$1"), traces.person.Names)
	if err != nil || len(saved) == 0 {
		return err
	}
	return add("saved-views-and-replies.json", []byte(encode(saved)))
}

func (d *Desk) discloseTicket(
	ctx context.Context, traces *Traces, t *Ticket, own bool, away map[string]error, add func(string, []byte) error,
) error {
	timeline, err := readTimeline(ctx, d.db, t)
	if err != nil {
		return err
	}
	var record any
	folder := fmt.Sprintf("tickets/%s-%d/", t.Workspace, t.Number)
	if own {
		t.Rating, err = readRating(ctx, d.db, t)
		record = disclosedTicket{t, timeline, d.discloseProcess(ctx, t, away)}
	} else {
		folder = "other-" + folder
		record, err = d.concerningIn(ctx, traces, t, timeline)
	}
	if err != nil {
		return err
	}
	content, _ := json.MarshalIndent(record, "", "  ") // only this package's plain types come here
	if err := add(folder+"ticket.json", content); err != nil {
		return err
	}
	files, err := readFiles(ctx, d.db, t)
	for _, f := range files {
		if err == nil && (own || traces.person.Is(f.Author)) {
			f.Data, err = readContent(ctx, d.db, f.ID)
			if err == nil {
				err = add(fmt.Sprint(folder, f.ID, "-", f.Name), f.Data)
			}
		}
	}
	return err
}

// concerningIn returns the parts of another's ticket that a person has made, or that name them.
func (d *Desk) concerningIn(ctx context.Context, traces *Traces, t *Ticket, timeline []TicketEvent) (any, error) {
	kind, err := typeOrNone(ctx, d.db, t.Workspace, t.Type)
	p, masked, attributes := traces.person, *t, value.Vars{}
	maskTicket(p, &masked, kind)
	for _, c := range differences(t, &masked) {
		attributes[c.Field] = c.From
	}
	if p.Is(t.Assignee) {
		attributes["assignee"] = value.Text(t.Assignee)
	}
	timeline = slices.DeleteFunc(timeline, func(entry TicketEvent) bool {
		entry.Changes, entry.Answers = slices.Clone(entry.Changes), slices.Clone(entry.Answers)
		return !p.Is(entry.Actor) && !maskEntry(p, &entry, kind)
	})
	return map[string]any{
		"workspace": t.Workspace, "number": t.Number, "attributes": attributes, "timeline": timeline,
	}, err
}

// discloseProcess says why, if the engine cannot show the instance.
func (d *Desk) discloseProcess(ctx context.Context, t *Ticket, away map[string]error) *disclosedProcess {
	if t.ProcessInstanceID == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ws, err := readWorkspace(ctx, d.db, t.Workspace, "")
	var seen Observation
	if err = errors.Join(err, away[t.Workspace]); err == nil {
		seen, err = d.engine(ws).Observe(ctx, t.ProcessInstanceID)
	}
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return nil
	case err != nil:
		away[t.Workspace] = err
		return &disclosedProcess{Error: fromEngine(err).Error()}
	}
	return &disclosedProcess{Variables: seen.Variables, History: seen.Visits}
}
