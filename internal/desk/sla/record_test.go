package sla_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/desk/sla"
)

var berlin, _ = time.LoadLocation("Europe/Berlin")

// at reads a day of March 2027 and a time in Berlin. The 1st is a Monday, and summer time begins on the 28th.
func at(text string) time.Time {
	t, err := time.ParseInLocation("2006-01-02 15:04", "2027-03-"+text, berlin)
	if err != nil {
		panic(err)
	}
	return t.UTC()
}

func show(t time.Time) string {
	if t.IsZero() {
		return "none"
	}
	return t.In(berlin).Format("02 15:04")
}

// office works from 08:00 to 18:00 on weekdays.
func office(days map[string][]string) *sla.Terms {
	hours := map[string][]string{}
	for _, day := range strings.Fields("mon tue wed thu fri") {
		hours[day] = []string{"08:00-18:00"}
	}
	c, _, err := calendar.New(calendar.WorkingHours{Zone: "Europe/Berlin", Hours: hours, Days: days,
		Names: map[string]string{"2027-03-08": "Women's Day"}})
	if err != nil {
		panic(err)
	}
	return &sla.Terms{Calendars: map[string]*calendar.Calendar{"office": c},
		Agreement: sla.Agreement{Policies: []sla.Policy{
			{
				Name:          "usual",
				Calendar:      "office",
				FirstResponse: "PT4H",
				NextResponse:  "PT2H",
				Resolution:    "PT20H",
				WarnBefore:    "PT1H",
			},
			{Name: "urgent", Calendar: "office", FirstResponse: "PT30M", Resolution: "PT4H"},
		}}}
}

type ticket struct {
	*sla.Record
	t     *testing.T
	terms *sla.Terms
	now   time.Time
}

func open(t *testing.T, when string) *ticket {
	k := &ticket{Record: sla.Begin(at(when)), t: t, terms: office(nil)}
	k.Policy = "usual"
	return k.do(when, func(time.Time) {})
}

// do measures after an event, and stores and reads the record as the desk does.
func (k *ticket) do(when string, event func(time.Time)) *ticket {
	k.now = at(when)
	event(k.now)
	k.Measure(k.terms, k.now)
	data, _ := json.Marshal(k.Record)
	*k.Record = sla.Record{}
	if err := json.Unmarshal(data, k.Record); err != nil {
		k.t.Fatal(err)
	}
	return k
}

func (k *ticket) wait(now time.Time)    { k.SetWaitingStatus(true, now) }
func (k *ticket) resume(now time.Time)  { k.SetWaitingStatus(false, now) }
func (k *ticket) resolve(now time.Time) { k.Close(now, sla.Resolved) }

func (k *ticket) stands(want string) *ticket {
	k.t.Helper()
	var parts []string
	for _, c := range k.Explain(k.terms, time.UTC, k.now) {
		parts = append(parts, fmt.Sprint(c.Target, " ", c.State, " ", show(c.Due)))
	}
	if got := strings.Join(parts, ", "); got != want {
		k.t.Errorf("at %s:\n got %s\nwant %s", show(k.now), got, want)
	}
	return k
}

func TestAPauseOverAWeekendMovesNothing(t *testing.T) {
	k := open(t, "05 16:00").stands("firstResponse running 08 10:00, resolution running 09 16:00")
	k.do("05 18:00", k.wait).stands("firstResponse paused none, resolution paused none")
	if s := k.Standing(k.now); !s.Paused || s.LeftSeconds != 7200 || !k.NextAlarm().IsZero() {
		t.Errorf("while it waits: %+v, alarm %v", s, k.NextAlarm())
	}
	k.do("08 08:00", k.resume).stands("firstResponse running 08 10:00, resolution running 09 16:00")
	k.do("08 09:00", k.wait).do("08 09:30", k.resume).
		stands("firstResponse running 08 10:30, resolution running 09 16:30")
}

func TestWarningsFollowTheCalendar(t *testing.T) {
	k := open(t, "01 17:00")
	var raised []string
	for now := k.now; now.Before(at("03 00:00")); now = now.Add(time.Minute) {
		if alarm, ok := k.Raise(now); ok {
			raised = append(raised, fmt.Sprint(show(now), " ", alarm.Target, " ", alarm.Breach))
		}
		k.Measure(k.terms, now)
	}
	if got := strings.Join(raised, ", "); got != "02 10:00 firstResponse false, 02 11:00 firstResponse true" {
		t.Error(got)
	}
}

func TestAHolidayShowsInTheAccountAndCanBeRemoved(t *testing.T) {
	k := open(t, "05 16:00")
	k.terms = office(map[string][]string{"2027-03-06": {"10:00-11:00"}, "2027-03-08": {}})
	k.do("05 16:01", func(time.Time) {}).stands("firstResponse running 09 09:00, resolution running 10 15:00")
	var days []string
	for _, d := range k.Explain(k.terms, time.UTC, k.now)[0].Days {
		days = append(days, fmt.Sprint(d.Date[8:], " ", d.Seconds/3600, " ", d.Working, d.Name))
	}
	if got := strings.Join(days, ", "); got != "05 2 true, 06 1 true, 07 0 false, 08 0 falseWomen's Day, 09 1 true" {
		t.Error(got)
	}
	k.terms = office(nil)
	k.do("05 16:02", func(time.Time) {}).stands("firstResponse running 08 10:00, resolution running 09 16:00")
}

func TestTheNextResponseIsAwaitedOnlyAfterTheFirst(t *testing.T) {
	k := open(t, "01 08:00")
	k.do("01 08:10", k.CustomerWrote).stands("firstResponse running 01 12:00, resolution running 02 18:00")
	k.do("01 11:00", k.StaffAnswered).stands("firstResponse met none, resolution running 02 18:00")
	k.do("01 12:00", k.CustomerWrote).do("01 13:00", k.CustomerWrote).
		stands("firstResponse met none, nextResponse running 01 14:00, resolution running 02 18:00")
	k.do("01 15:00", k.StaffAnswered).do("01 15:00", k.wait)
	k.do("01 17:00", k.CustomerWrote).
		stands("firstResponse met none, nextResponse missed 01 14:00, nextResponse running 02 09:00, resolution " +
			"paused none")
}

func TestNoZoneButTheCalendarsCounts(t *testing.T) {
	for _, zone := range []*time.Location{time.UTC, time.FixedZone("", 14*3600), time.FixedZone("", -11*3600)} {
		r, created := sla.Begin(at("26 17:00").In(zone)), at("26 17:00").In(zone)
		r.Policy = "usual"
		r.Measure(office(nil), created)
		if s := r.Standing(created); s.Missed || s.Due.Format(time.RFC3339) != "2027-03-29T09:00:00Z" {
			t.Errorf("in %v: %+v", zone, s)
		}
	}
}

func TestAnotherPolicyMovesOnlyTheClocksThatRun(t *testing.T) {
	k := open(t, "01 08:00")
	k.do("01 10:00", k.StaffAnswered).do("01 10:00", k.wait).do("02 10:00", k.resume)
	k.do("02 13:00", func(time.Time) { k.Policy = "urgent" }).
		stands("firstResponse met none, resolution running 02 12:00")
	if alarm, _ := k.Raise(k.now); !alarm.Breach || !k.NextAlarm().IsZero() {
		t.Errorf("got %+v, and then %v; want the breach alone", alarm, k.NextAlarm())
	}
	k.do("02 13:05", func(time.Time) { k.Policy = "usual" }).
		stands("firstResponse met none, resolution running 03 18:00")
	if got := show(k.NextAlarm()); got != "03 17:00" || k.Standing(k.now).Missed {
		t.Errorf("the next alarm is at %s, and it stands %+v", got, k.Standing(k.now))
	}
}

func TestReopeningGoesOnWhereTheClockStopped(t *testing.T) {
	k := open(t, "01 08:00")
	k.do("01 11:00", k.resolve).stands("firstResponse met none, resolution met none")
	k.do("15 08:00", k.Reopen).stands("firstResponse met none, resolution running 16 15:00")
	k.do("15 09:00", func(now time.Time) { k.Close(now, sla.Cancelled) }).
		stands("firstResponse met none, resolution cancelled none")
}

func TestAResponseAfterClosingTimeIsLate(t *testing.T) {
	k := open(t, "01 14:00")
	k.do("01 18:30", k.StaffAnswered).stands("firstResponse missed 01 18:00, resolution running 03 14:00")
	k = open(t, "01 14:00")
	k.do("01 18:00", k.StaffAnswered).stands("firstResponse met none, resolution running 03 14:00")
}

func TestAWaitThatIsLearntLateUndoesABreach(t *testing.T) {
	k := open(t, "01 08:00")
	k.do("01 13:00", k.StaffAnswered).stands("firstResponse missed 01 12:00, resolution running 02 18:00")
	k.do("01 14:00", func(time.Time) {
		k.SetStepWaits(at("01 08:00"), []sla.Interval{{From: at("01 09:00"), To: at("01 11:00")}})
	})
	k.stands("firstResponse met none, resolution running 03 10:00")
}

func TestDueTimesEqualACountByTheMinute(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 18))
		created := at("24 00:00").Add(time.Duration(r.IntN(5000)) * time.Minute)
		minute := func(n int) time.Time { return created.Add(time.Duration(n) * time.Minute) }
		record, waiting := sla.Begin(created), map[int]bool{}
		var waits []sla.Interval
		for range r.IntN(6) {
			from, length := r.IntN(6000), r.IntN(1500)
			waits = append(waits, sla.Interval{From: minute(from), To: minute(from + length)})
			for i := range length {
				waiting[from+i] = true
			}
		}
		record.Policy = "usual"
		record.SetStepWaits(created, waits)
		record.Measure(office(nil), created)
		n := 0
		for left := 20 * 60; left > 0; n++ {
			local := minute(n).In(berlin)
			if !waiting[n] && local.Weekday()%6 != 0 && local.Hour() >= 8 && local.Hour() < 18 {
				left--
			}
		}
		for waiting[n] { // its time ran out just as it began to rest
			n++
		}
		if got := record.Resolution().Due; !got.Equal(minute(n)) {
			t.Errorf("seed %d: due at %s, want %s", seed, show(got), show(minute(n)))
		}
	}
}

func TestAgreementsAreChecked(t *testing.T) {
	a := sla.Agreement{Calendar: "home", Policies: []sla.Policy{
		{Name: "A", Types: []string{"incidnet"}, Resolution: "P2D", FirstResponse: "PT0S"},
		{Name: " a ", Calendar: "office", Condition: `ticket.priority = "hihg"`},
	}}
	got := fmt.Sprint(a.Check([]string{"office"}, []string{"incident"}))
	for _, want := range []string{`no calendar "home"`, `policy 1 ("A"): the workspace has no ticket type "incidnet"`,
		"resolution: \"P2D\" counts days", "first response: it is zero", `policy 2 ("a"): the condition`,
		"earlier policy"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in: %s", want, got)
		}
	}
}
