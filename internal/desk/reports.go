package desk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"fmt"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/report"
)

// maxPictures is how many processes of a report get their diagram.
const maxPictures = 30

func (d *Desk) reportQuery(
	ctx context.Context, actor access.Actor, workspace string, scope report.Scope,
) (*Workspace, *report.Query, error) {
	ws, err := d.enterAsStaff(ctx, actor, workspace)
	if err != nil {
		return nil, nil, err
	}
	q, err := report.NewQuery(workspace, scope, now().In(d.zoneOf(ws)))
	if err != nil {
		return nil, nil, err
	}
	types, err := d.Types(ctx, access.System, workspace)
	for _, t := range types {
		if !admitted(actor, workspace, t.StaffGroups) {
			q.HiddenTypes = append(q.HiddenTypes, t.Key)
		}
	}
	return ws, q, err
}

// Report counts what a workspace's tickets did in a period. It is for staff.
func (d *Desk) Report(
	ctx context.Context, actor access.Actor, workspace string, scope report.Scope,
) (*report.Report, error) {
	_, q, err := d.reportQuery(ctx, actor, workspace, scope)
	if err != nil {
		return nil, err
	}
	var made *report.Report
	err = d.db.Report(ctx, func(r db.Reader) (err error) {
		made, err = q.Report(ctx, r)
		return err
	})
	return made, err
}

// StepReport says which steps used the working time of the tickets whose process completed in a period.
// It has the figures even while the engine, which has the diagrams, is away.
func (d *Desk) StepReport(
	ctx context.Context, actor access.Actor, workspace string, scope report.Scope,
) ([]report.ProcessTimes, error) {
	ws, q, err := d.reportQuery(ctx, actor, workspace, scope)
	if err != nil {
		return nil, err
	}
	var processes []report.ProcessTimes
	err = d.db.Report(ctx, func(r db.Reader) (err error) {
		processes, err = q.Steps(ctx, r)
		return err
	})
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for i := range processes[:min(len(processes), maxPictures)] {
		_, file, away := d.engine(ws).Latest(ctx, KindProcess, processes[i].Process, true)
		d.report(ctx, "read the diagram for a report", away)
		illustrate(&processes[i], ws, file)
	}
	return processes, err
}

func illustrate(times *report.ProcessTimes, ws *Workspace, file File) {
	times.XML = diagramOnly(file.Data)
	processes := ws.ProcessesIn(File{Name: "process.bpmn", Data: file.Data})
	for _, p := range processes {
		if p.ID != times.Process {
			continue
		}
		times.Name = tidy(p.Name)
		for i := range times.Steps {
			if step := &times.Steps[i]; p.Nodes[step.Element] != nil {
				step.Name, step.Waiting = tidy(p.Nodes[step.Element].Name), waitsForCustomer(p.Nodes[step.Element])
			}
		}
	}
}

// ExportReport returns a part of a report as CSV: its groups, days or steps.
func (d *Desk) ExportReport(
	ctx context.Context, actor access.Actor, workspace string, scope report.Scope, part string,
) (File, error) {
	r, err := d.Report(ctx, actor, workspace, scope)
	if err != nil {
		return File{}, err
	}
	table := r.Table()
	switch part {
	case "days":
		table = r.DayTable()
	case "steps":
		processes, err := d.StepReport(ctx, actor, workspace, scope)
		if err != nil {
			return File{}, err
		}
		table = report.StepTable(processes)
	}
	return reportFile(workspace, cmp.Or(part, "groups"), r, table)
}

func reportFile(workspace, part string, r *report.Report, table [][]string) (File, error) {
	for _, cells := range table {
		for i, cell := range cells {
			cells[i] = harmless(cell)
		}
	}
	data := bytes.NewBufferString("\uFEFF") // without the mark, Excel reads UTF-8 in the system's code page
	out := csv.NewWriter(data)
	out.UseCRLF = true
	err := out.WriteAll(table)
	return File{fmt.Sprintf("%s-%s-%s-%s.csv", workspace, part, r.From, r.To), data.Bytes()}, err
}

// withFigure finds the tickets behind the filter's figure, once for all pages that are read with the result.
func (d *Desk) withFigure(
	ctx context.Context, actor access.Actor, workspace string, f TicketFilter,
) (TicketFilter, error) {
	if f.counted != nil || f.Figure+f.Step == "" && f.Scope == (report.Scope{}) {
		return f, nil
	}
	_, q, err := d.reportQuery(ctx, actor, workspace, f.Scope)
	switch {
	case err != nil:
	case (f.Step == "") == (f.Figure == ""):
		err = invalid("the period and the group of a report need either a figure or a step")
	default:
		err = d.db.Report(ctx, func(r db.Reader) (err error) {
			if f.Step != "" {
				f.counted, err = q.TicketsAt(ctx, r, f.Step)
			} else {
				f.counted, err = q.Tickets(ctx, r, f.Figure)
			}
			return err
		})
	}
	f.counted = append(f.counted, 0) // no ticket has this key, and the list is then never nil
	return f, err
}
