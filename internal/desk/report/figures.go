package report

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// figure is a count of tickets. Both the count and the list behind it come from [Query.classify].
type figure uint8

const (
	opened figure = iota
	closed
	resolved
	refused
	cancelled
	backlog
	responded
	reopened
	rated
	// Each target's missed follows its met.
	firstResponseMet
	firstResponseMissed
	nextResponseMet
	nextResponseMissed
	resolutionMet
	resolutionMissed
	slaMet
	slaMissed
	figureCount
)

// figureNames are stored in events, and name the figures in requests.
var figureNames = map[string]figure{
	"opened": opened, "closed": closed, "resolved": resolved, "refused": refused, "cancelled": cancelled,
	"backlog": backlog, "responded": responded, "reopened": reopened, "rated": rated,
	"firstResponseMet": firstResponseMet, "firstResponseMissed": firstResponseMissed,
	"nextResponseMet": nextResponseMet, "nextResponseMissed": nextResponseMissed,
	"resolutionMet": resolutionMet, "resolutionMissed": resolutionMissed, "slaMet": slaMet, "slaMissed": slaMissed,
}

// membership says which figures count a ticket.
type membership [figureCount]bool

func (q *Query) classify(t *row) (in membership) {
	in[opened], in[closed], in[backlog] = t.created >= q.from, t.closed < q.to, t.closed >= q.to
	in[resolved] = in[closed] && Outcome(t.outcome) == Resolved
	in[refused] = in[closed] && Outcome(t.outcome) == Refused
	in[cancelled] = in[closed] && Outcome(t.outcome) == Cancelled
	in[responded], in[rated] = t.responded > 0 && q.within(t.responded), in[closed] && t.rating > 0
	for event := range strings.SplitSeq(t.events, " ") {
		name, text, _ := strings.Cut(event, "=")
		if at, err := strconv.ParseInt(text, 10, 64); err == nil && q.within(at) {
			in[figureNames[name]] = true
		}
	}
	// One miss outweighs all that a ticket has met.
	for met := firstResponseMet; met < slaMet; met += 2 {
		in[met] = in[met] && !in[met+1]
		in[slaMet], in[slaMissed] = in[slaMet] || in[met], in[slaMissed] || in[met+1]
	}
	in[slaMet] = in[slaMet] && !in[slaMissed]
	return in
}

// Figures are counts of tickets, and what follows from those tickets.
type Figures struct {
	Opened    int64 `json:"opened"`
	Closed    int64 `json:"closed" doc:"Resolved, refused or cancelled."`
	Resolved  int64 `json:"resolved"`
	Refused   int64 `json:"refused"`
	Cancelled int64 `json:"cancelled"`
	Backlog   int64 `json:"backlog" doc:"Open at the end of the period."`
	Reopened  int64 `json:"reopened"`
	Responded int64 `json:"responded" doc:"Those that got their first reply."`
	Rated     int64 `json:"rated" doc:"Of the closed ones."`

	MeanRating     *float64     `json:"meanRating,omitempty" doc:"From 1 to 5."`
	ResponseTime   *Percentiles `json:"responseTime,omitempty" doc:"Of the responded."`
	ResolutionTime *Percentiles `json:"resolutionTime,omitempty" doc:"Of the resolved."`

	SLA           Attainment `json:"sla" doc:"All targets together."`
	FirstResponse Attainment `json:"firstResponse"`
	NextResponse  Attainment `json:"nextResponse"`
	Resolution    Attainment `json:"resolution"`
}

// Percentiles are working time, without waits for the customer.
type Percentiles struct {
	MedianSeconds float64 `json:"medianSeconds"`
	P90Seconds    float64 `json:"p90Seconds"`
}

// Attainment counts the tickets that met a target in the period, and those whose time ran out in it.
type Attainment struct {
	Met     int64    `json:"met"`
	Missed  int64    `json:"missed"`
	Percent *float64 `json:"percent,omitempty" doc:"Rounded down to a tenth, so that only a clean record has 100."`
}

// tally gathers the figures of some tickets.
type tally struct {
	counts                         [figureCount]int64
	ratings                        int64
	responseTimes, resolutionTimes []int64
}

func (y *tally) add(t *row, in *membership) {
	for f, counts := range in {
		if counts {
			y.counts[f]++
		}
	}
	if in[rated] {
		y.ratings += t.rating
	}
	if in[responded] {
		y.responseTimes = append(y.responseTimes, t.responseTime)
	}
	if in[resolved] {
		y.resolutionTimes = append(y.resolutionTimes, t.resolutionTime)
	}
}

func (y *tally) figures() Figures {
	n := y.counts
	attainment := func(met figure) Attainment {
		a := Attainment{Met: n[met], Missed: n[met+1]}
		if all := a.Met + a.Missed; all > 0 {
			a.Percent = new(float64(1000*a.Met/all) / 10)
		}
		return a
	}
	f := Figures{
		Opened: n[opened], Closed: n[closed], Resolved: n[resolved], Refused: n[refused], Cancelled: n[cancelled],
		Backlog: n[backlog], Reopened: n[reopened], Responded: n[responded], Rated: n[rated],
		ResponseTime: percentiles(y.responseTimes), ResolutionTime: percentiles(y.resolutionTimes),
		SLA: attainment(slaMet), FirstResponse: attainment(firstResponseMet),
		NextResponse: attainment(nextResponseMet), Resolution: attainment(resolutionMet),
	}
	if f.Rated > 0 {
		f.MeanRating = new(math.Round(100*float64(y.ratings)/float64(f.Rated)) / 100)
	}
	return f
}

// percentiles sorts milliseconds, and interpolates between them as a spreadsheet's PERCENTILE does.
func percentiles(times []int64) *Percentiles {
	if len(times) == 0 {
		return nil
	}
	slices.Sort(times)
	seconds := func(percent int) float64 {
		i, rest := (len(times)-1)*percent/100, int64((len(times)-1)*percent%100)
		return float64(times[i]+(times[min(i+1, len(times)-1)]-times[i])*rest/100) / 1000
	}
	return &Percentiles{MedianSeconds: seconds(50), P90Seconds: seconds(90)}
}
