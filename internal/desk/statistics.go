package desk

import (
	"context"
	"fmt"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/schedule"
)

// TicketStatistics summarises the tickets that the caller may see.
type TicketStatistics struct {
	Open       int64 `json:"open"`
	Overdue    int64 `json:"overdue"`
	Unassigned int64 `json:"unassigned" doc:"Of the open ones."`
	Incidents  int64 `json:"incidents"`
	Created    int64 `json:"created" doc:"Within the days."`
	Resolved   int64 `json:"resolved" doc:"Within the days, without refusals."`
	Refused    int64 `json:"refused" doc:"Within the days."`
	Cancelled  int64 `json:"cancelled" doc:"Within the days."`
	// Since is the start of the first day.
	Since time.Time `json:"since" doc:"The start of the first day. As closedAfter, it lists the tickets counted here."`
	// MeanSeconds is the mean time from creation to resolution.
	MeanSeconds int64       `json:"meanSeconds" doc:"From creation to resolution, of those resolved within the days."`
	Days        []TicketDay `json:"days" doc:"Oldest first. The last is today."`
}

// TicketDay is what happened on one day.
type TicketDay struct {
	Date      string `json:"date" format:"date"`
	Created   int64  `json:"created"`
	Resolved  int64  `json:"resolved"`
	Refused   int64  `json:"refused"`
	Cancelled int64  `json:"cancelled"`
	Open      int64  `json:"open" doc:"At the end of the day."`
}

// Statistics covers the last days, as they fall in a time zone or else in the workspace's.
func (d *Desk) Statistics(
	ctx context.Context, actor access.Actor, workspace string, days int, zoneName string,
) (s TicketStatistics, err error) {
	ws, err := d.enter(ctx, actor, workspace, access.Request)
	if err != nil {
		return s, err
	}
	zone := d.zoneOf(ws)
	if zoneName != "" {
		if zone, err = schedule.Zone(zoneName); err != nil {
			return s, invalid("%v", err)
		}
	}
	visible, err := d.selectTickets(ctx, actor, workspace, TicketFilter{})
	if err != nil {
		return s, err
	}
	today := now().In(zone)
	midnight := func(day int) int64 {
		return millis(time.Date(today.Year(), today.Month(), today.Day()-days+1+day, 0, 0, 0, 0, zone))
	}
	s.Since = time.UnixMilli(midnight(0)).UTC()
	next := len(visible.args) + 1
	var waited float64
	err = d.db.Read(ctx, func(r db.Reader) error {
		err := r.QueryRow(
			ctx, fmt.Sprintf(
				`SELECT count(*), count(*) FILTER (WHERE deadline < $%d), count(*) FILTER (WHERE assignee = ''),
			count(*) FILTER (WHERE incident <> '') %s AND state = 'open'`, next, visible.sql()),
			append(visible.args, millis(today))...).Scan(&s.Open, &s.Overdue, &s.Unassigned, &s.Incidents)
		perDay := fmt.Sprintf(`SELECT (SELECT count(*) %[1]s AND created >= $%[2]d AND created < $%[3]d),
			count(*) FILTER (WHERE %[4]s), count(*) FILTER (WHERE %[5]s), count(*) FILTER (WHERE state = 'cancelled'),
			CAST(coalesce(sum(closed - created) FILTER (WHERE %[4]s), 0) AS DOUBLE PRECISION)
			%[1]s AND closed >= $%[2]d AND closed < $%[3]d`, visible.sql(), next, next+1, isResolved, isRefused)
		s.Days = make([]TicketDay, days)
		for i, open := days-1, s.Open; i >= 0 && err == nil; i-- {
			day := &s.Days[i]
			var took float64
			err = r.QueryRow(ctx, perDay, append(visible.args, midnight(i), midnight(i+1))...).
				Scan(&day.Created, &day.Resolved, &day.Refused, &day.Cancelled, &took)
			day.Date, day.Open = time.Date(today.Year(), today.Month(), today.Day()-days+1+i, 12, 0, 0, 0, zone).
				Format(time.DateOnly), open
			open += day.Resolved + day.Refused + day.Cancelled - day.Created
			s.Refused, s.Cancelled = s.Refused+day.Refused, s.Cancelled+day.Cancelled
			s.Created, s.Resolved, waited = s.Created+day.Created, s.Resolved+day.Resolved, waited+took
		}
		return err
	})
	s.MeanSeconds = int64(waited / 1000 / float64(max(1, s.Resolved)))
	return s, err
}
