package demo

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/sla"
	"github.com/potok/potok/internal/value"
)

// promise gives the workspace its calendar and its service levels.
func (d Demo) promise(ctx context.Context, agreement sla.Agreement) (*calendar.Calendar, error) {
	hours := calendar.WorkingHours{
		Zone: "Europe/Berlin", Hours: map[string][]string{}, Days: map[string][]string{}, Names: map[string]string{},
	}
	for _, day := range []string{"mon", "tue", "wed", "thu", "fri"} {
		hours.Hours[day] = []string{"08:00-12:00", "13:00-18:00"}
	}
	days, err := d.Desk.Holidays(ctx, access.System, Workspace, "DE", nil,
		desk.HolidayYears{First: time.Now().Year() - 1})
	if err != nil {
		return nil, err
	}
	for _, day := range days {
		hours.Days[day.Date], hours.Names[day.Date] = nil, day.Name
	}
	_, err = d.Desk.PutCalendar(ctx, access.System, Workspace, sla.NamedCalendar{Name: "office", WorkingHours: hours})
	if err == nil {
		_, err = d.Desk.PutAgreement(ctx, access.System, Workspace, agreement)
	}
	if err != nil {
		return nil, err
	}
	office, _, err := calendar.New(hours)
	return office, err
}

// addHistory fills the months before the stories with resolved tickets, so that there is something to report.
func (d Demo) addHistory(ctx context.Context, office *calendar.Calendar) error {
	random := rand.New(rand.NewPCG(1, 1))
	// around gives mostly less than the usual time, and now and then much more.
	around := func(usual time.Duration) time.Duration {
		return time.Duration(float64(usual)*math.Exp(0.8*random.NormFloat64())).Round(time.Minute) + time.Minute
	}
	var samples []desk.Sample
	last := time.Now().AddDate(0, 0, -15)
	for at := last.AddDate(0, 0, -70).Truncate(time.Minute); ; {
		if at, _ = office.Due(at, around(3*time.Hour)); at.After(last) {
			return d.Desk.AddSamples(ctx, Workspace, samples)
		}
		s := sample(random)
		for i := range s.Steps {
			s.Steps[i].Took = min(around(s.Steps[i].Took), 12*time.Hour)
		}
		s.Created, s.Requester, s.Rating = at, "requester", []int{0, 0, 0, 2, 3, 4, 4, 5, 5, 5}[random.IntN(10)]
		s.Priority = []desk.Priority{"low", "normal", "normal", "normal", "high", "urgent"}[random.IntN(6)]
		samples = append(samples, s)
	}
}

// sample returns a ticket whose steps take their usual time.
func sample(random *rand.Rand) desk.Sample {
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	switch random.IntN(5) {
	case 0:
		system := pick("Data warehouse", "Source control")
		return desk.Sample{
			NewTicket: desk.NewTicket{Type: "access", Title: "Read access: " + system, Assignee: "manager",
				Fields: value.Vars{
					"system": value.Text(system), "role": value.Text("Reader"), "reason": value.Text("New project"),
				}},
			Reply: "Approved.",
			Steps: []desk.SampleStep{{
				Element: "approve", Status: "Awaiting approval", Team: "managers", Took: 2 * time.Hour,
			}},
		}
	case 1:
		return desk.Sample{
			NewTicket: desk.NewTicket{Type: "question", Assignee: "agent",
				Title: pick("How do I set an absence message?", "Which VPN profile is for travel?",
					"Where do scans go?")},
			Reply: "The handbook describes that. I have sent you the page.",
			Steps: []desk.SampleStep{{Status: "In progress", Took: 90 * time.Minute}},
		}
	}
	service := pick("Email", "Network", "Laptop", "Printing", "Business apps")
	triage := desk.SampleStep{Element: "triage", Status: "Triage", Team: "support", Took: 40 * time.Minute}
	steps := []desk.SampleStep{triage}
	if random.IntN(4) == 0 {
		steps = append(steps,
			desk.SampleStep{Element: "reply", Status: "Waiting for requester", Waiting: true, Took: 4 * time.Hour},
			triage)
	}
	return desk.Sample{
		NewTicket: desk.NewTicket{
			Type: "incident", Assignee: pick("agent", "agent", "operator"),
			Title: service + ": " + pick("very slow", "an error on opening", "no connection", "stops now and then"),
			Fields: value.Vars{
				"service": value.Text(service), "impact": value.Text(pick("Only me", "My team")),
				"blocking": value.Bool(false),
			},
		},
		Reply: "Thank you for the report. We are looking into it.",
		Steps: append(steps, desk.SampleStep{Element: "fix", Status: "In progress", Took: 5 * time.Hour},
			desk.SampleStep{Element: "confirm", Status: "Awaiting confirmation", Waiting: true, Took: 2 * time.Hour}),
	}
}
