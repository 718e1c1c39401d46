package report

import (
	"math"
	"strconv"
)

func count(n int64) string { return strconv.FormatInt(n, 10) }

// whole leaves out fractions, which spreadsheets read differently in each country.
func whole(seconds float64) string { return count(int64(math.Round(seconds))) }

func decimal(x *float64) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(*x, 'f', -1, 64)
}

// Table returns a header, the total and each group.
func (r *Report) Table() [][]string {
	header := []string{"by", "group", "opened", "closed", "resolved", "refused", "cancelled", "backlog", "reopened",
		"responded", "responseMedianSeconds", "responseP90Seconds", "resolutionMedianSeconds", "resolutionP90Seconds"}
	for _, target := range []string{"sla", "firstResponse", "nextResponse", "resolution"} {
		header = append(header, target+"Met", target+"Missed", target+"Percent")
	}
	table := [][]string{append(header, "rated", "meanRating")}
	for _, b := range append([]Breakdown{{By: "total", Figures: r.Total}}, r.Groups...) {
		f := b.Figures
		cells := []string{b.By, b.Group, count(f.Opened), count(f.Closed), count(f.Resolved), count(f.Refused),
			count(f.Cancelled), count(f.Backlog), count(f.Reopened), count(f.Responded)}
		for _, p := range []*Percentiles{f.ResponseTime, f.ResolutionTime} {
			if p == nil {
				cells = append(cells, "", "")
			} else {
				cells = append(cells, whole(p.MedianSeconds), whole(p.P90Seconds))
			}
		}
		for _, a := range []Attainment{f.SLA, f.FirstResponse, f.NextResponse, f.Resolution} {
			cells = append(cells, count(a.Met), count(a.Missed), decimal(a.Percent))
		}
		table = append(table, append(cells, count(f.Rated), decimal(f.MeanRating)))
	}
	return table
}

// DayTable returns a header and each day.
func (r *Report) DayTable() [][]string {
	table := [][]string{{"date", "opened", "closed", "backlog"}}
	for _, d := range r.Days {
		table = append(table, []string{d.Date, count(d.Opened), count(d.Closed), count(d.Backlog)})
	}
	return table
}

// StepTable returns a header and each step.
func StepTable(processes []ProcessTimes) [][]string {
	table := [][]string{
		{"process", "element", "name", "waiting", "tickets", "totalSeconds", "medianSeconds", "p90Seconds"},
	}
	for _, p := range processes {
		for _, s := range p.Steps {
			table = append(table,
				[]string{p.Process, s.Element, s.Name, strconv.FormatBool(s.Waiting), count(s.Tickets),
					whole(s.TotalSeconds), whole(s.MedianSeconds), whole(s.P90Seconds)})
		}
	}
	return table
}
