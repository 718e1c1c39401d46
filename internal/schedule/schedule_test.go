package schedule

import (
	"strings"
	"testing"
	"time"
)

func at(t testing.TB, text string) time.Time {
	t.Helper()
	moment, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		t.Fatal(err)
	}
	return moment
}

func TestFirings(t *testing.T) {
	const jan = "2026-01-15T12:00:00Z" // a Thursday
	// A list that ends in "." has no more firings. The default zone is Berlin,
	// where the clocks change on 29 March and 25 October 2026.
	for _, c := range []struct {
		kind            Kind
		text, now, want string
	}{
		{Date, "2030-10-10T12:00:00Z", jan, "2030-10-10T12:00:00Z ."},
		{Date, " 2019-09-09T12:00:00\n", jan, "2019-09-09T10:00:00Z ."},
		{Date, "2026-02-01", jan, "2026-01-31T23:00:00Z ."},
		{Date, "2026-02-01T09:30", jan, "2026-02-01T08:30:00Z ."},
		{Date, "20260201T093000Z", jan, "2026-02-01T09:30:00Z ."},
		{Date, "2026-02-01T09:30:00.250+0200", jan, "2026-02-01T07:30:00.25Z ."},
		{Date, "2026-02-01T09:30:00@America/New_York", jan, "2026-02-01T14:30:00Z ."},
		{Date, "2026-02-01T09:30:00+02:00[GMT+02:00]", jan, "2026-02-01T07:30:00Z ."},
		{Date, "2026-03-29T02:30:00", jan, "2026-03-29T01:30:00Z ."},
		{Date, "2026-10-25T02:30:00", jan, "2026-10-25T00:30:00Z ."},
		{Date, "P2D", jan, "2026-01-17T12:00:00Z ."},
		{Duration, "P1Y2M1W3DT4H5M6.5S", jan, "2027-03-25T16:05:06.5Z ."},
		{Duration, "pt0,5h", jan, "2026-01-15T12:30:00Z ."},
		{Duration, "-PT1H", jan, "2026-01-15T11:00:00Z ."},
		{Duration, "PT0S", jan, jan + " ."},
		{Duration, "P1M", "2026-01-31T12:00:00Z", "2026-02-28T12:00:00Z ."},
		{Duration, "P1D", "2026-03-28T12:00:00Z", "2026-03-29T11:00:00Z ."},
		{Duration, "PT24H", "2026-03-28T12:00:00Z", "2026-03-29T12:00:00Z ."},
		{Duration, "R10/PT5S", jan, "2026-01-15T12:00:05Z ."},
		{Duration, "2026-02-01T00:00:00Z/P1D", jan, "2026-02-02T00:00:00Z ."},
		{Cycle, "R2/PT1H", jan, "2026-01-15T13:00:00Z 2026-01-15T14:00:00Z ."},
		{Cycle, "R0/PT1H", jan, "."},
		{Cycle, "R2/PT0S", jan, jan + " " + jan + " ."},
		{Cycle, "R/2026-01-01T10:00:00@Europe/Paris/P1D", "2026-03-28T00:00:00Z",
			"2026-03-28T09:00:00Z 2026-03-29T08:00:00Z"},
		{Cycle, "R1/2030-01-01T10:00:00@America/Argentina/Buenos_Aires/PT1H", jan, "2030-01-01T13:00:00Z ."},
		{Cycle, "R1/P1D/2030-01-02T10:00:00@Europe/Prague", jan, "2030-01-01T09:00:00Z 2030-01-02T09:00:00Z ."},
		{Cycle, "R3/2026-01-31T00:00:00Z/P1M", jan, "2026-01-31T00:00:00Z 2026-02-28T00:00:00Z 2026-03-31T00:00:00Z ."},
		{Cycle, "R2/2026-02-01T00:00:00Z/2026-02-01T06:00:00Z", jan, "2026-02-01T00:00:00Z 2026-02-01T06:00:00Z ."},
		{Cycle, "R/2026-02-01T00:00:00Z/P1D/2026-02-02T00:00:00Z", jan, "2026-02-01T00:00:00Z 2026-02-02T00:00:00Z ."},
		{Cycle, "R2/" + jan + "/PT1H", jan, jan + " 2026-01-15T13:00:00Z ."},
		{Cycle, "R3/2020-01-01T00:00:00Z/P1D", jan, "."},
		{Cycle, "R/2026-01-01T10:00:00+01:00[Europe/Berlin]/P1D", "2026-03-28T00:00:00Z",
			"2026-03-28T09:00:00Z 2026-03-29T08:00:00Z"},
		{Cycle, "R/2026-01-01T10:00:00+01:00/P1D", "2026-03-28T00:00:00Z", "2026-03-28T09:00:00Z 2026-03-29T09:00:00Z"},
		{Cycle, "0 0 10 * * ?", "2026-03-28T00:00:00Z", "2026-03-28T09:00:00Z 2026-03-29T08:00:00Z"},
		{Cycle, "0 30 2 * * *", "2026-03-28T12:00:00Z", "2026-03-29T01:30:00Z 2026-03-30T00:30:00Z"},
		{Cycle, "0 30 2 * * *", "2026-10-24T12:00:00Z", "2026-10-25T00:30:00Z 2026-10-26T01:30:00Z"},
		{Cycle, "@hourly", "2026-10-24T23:30:00Z", "2026-10-25T00:00:00Z 2026-10-25T01:00:00Z 2026-10-25T02:00:00Z"},
		{Cycle, "0 30 * * * *", "2026-03-29T00:00:00Z",
			"2026-03-29T00:30:00Z 2026-03-29T01:30:00Z 2026-03-29T02:30:00Z"},
		{Cycle, "0 0/20 * 1/1 * ? *", jan, "2026-01-15T12:20:00Z 2026-01-15T12:40:00Z 2026-01-15T13:00:00Z"},
		{Cycle, "0 0 0 1 1 ? 2080", jan, "2079-12-31T23:00:00Z ."},
		{Cycle, "TZ=UTC 0 0 0 1 1 ? 2027/2", jan, "2027-01-01T00:00:00Z 2029-01-01T00:00:00Z"},
		{Cycle, "CRON_TZ=Asia/Tokyo 0 0 9 * * mon-fri", jan, "2026-01-16T00:00:00Z 2026-01-19T00:00:00Z"},
		{Cycle, "TZ=UTC 0 0 0 L * ?", jan, "2026-01-31T00:00:00Z 2026-02-28T00:00:00Z"},
		{Cycle, "TZ=UTC 0 0 0 LW * ?", jan, "2026-01-30T00:00:00Z 2026-02-27T00:00:00Z"},
		{Cycle, "TZ=UTC 0 0 0 1W * ?", jan, "2026-02-02T00:00:00Z"},
		{Cycle, "TZ=UTC 0 0 0 ? * 5L", jan, "2026-01-30T00:00:00Z"},
		{Cycle, "TZ=UTC 0 0 0 ? * 6L *", jan, "2026-01-30T00:00:00Z"},
		{Cycle, "TZ=UTC 0 0 0 ? * 6#3 *", jan, "2026-01-16T00:00:00Z 2026-02-20T00:00:00Z"},
		{Cycle, "TZ=UTC 0 0 0 ? JUL WED#1", jan, "2026-07-01T00:00:00Z"},
		{Cycle, "TZ=UTC 0 0 0 29 2 ?", jan, "2028-02-29T00:00:00Z 2032-02-29T00:00:00Z"},
	} {
		berlin, _ := Zone("Europe/Berlin")
		s, err := Parse(c.kind, c.text, berlin)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
			continue
		}
		due, ok := s.First(at(t, c.now))
		for i, want := range strings.Fields(c.want) {
			if ok != (want != ".") || ok && !due.Equal(at(t, want)) {
				t.Errorf("%s: firing %d is %v, %v; want %s", c.text, i+1, due.UTC(), ok, want)
			}
			due, ok = s.Next(i+1, due, due)
		}
	}
}

func TestMissedCyclesAreNotReplayed(t *testing.T) {
	last, now := at(t, "2026-01-01T00:00:00Z"), at(t, "2526-01-01T00:31:00Z")
	for text, want := range map[string]string{
		"R/PT5M":                     "2526-01-01T00:35:00Z",
		"R/PT0.001S":                 "2526-01-01T00:31:00.001Z",
		"R/2026-01-01T00:00:00Z/P1M": "2526-02-01T00:00:00Z",
		"0 0/5 * * * ?":              "2526-01-01T00:35:00Z",
	} {
		s, err := Parse(Cycle, text, nil)
		if err != nil {
			t.Fatal(err)
		}
		if due, ok := s.Next(1, last, now); !ok || !due.Equal(at(t, want)) {
			t.Errorf("%s: got %v, %v; want %s", text, due, ok, want)
		}
	}
}

func TestErrorsSayTheFix(t *testing.T) {
	for _, c := range []struct {
		kind       Kind
		text, want string
	}{
		{Duration, "2 days", `"2 days" is not an ISO 8601 duration; write "P2D"`},
		{Duration, "1 hour and 30 minutes", `write "PT1H30M"`},
		{Duration, "P5S", `write "PT5S"`},
		{Duration, "PT10D", `write "P10D"`},
		{Duration, "PT", `such as "PT15M"`},
		{Duration, "P99999Y", "limit of 1000 years"},
		{Duration, "P0.5M", "write it in days"},
		{Duration, " ", "empty"},
		{Duration, strings.Repeat("1", 2000), "limit of 1024 bytes"},
		{Date, "31.01.2030", "not an ISO 8601 date"},
		{Date, "2030-02-30T00:00:00Z", "not a day and time that exist"},
		{Date, "2030-02-01T00:00:00[Europe/Atlantis]", "not a time zone"},
		{Cycle, "PT1H", `write "R/PT1H"`},
		{Cycle, "every 5 minutes", `write "R/PT5M"`},
		{Cycle, "R2/10s", `write "PT10S"`},
		{Cycle, "R/PT0S", "above zero"},
		{Cycle, "Rx/PT1H", "not an ISO 8601 cycle"},
		{Cycle, "*/5 * * * *", `write "0 */5 * * * *"`},
		{Cycle, "0 0 25 * * ?", "the fields are"},
		{Cycle, "0 0 0 30 2 ?", "never comes"},
		{Cycle, "0 0 0 * * ? 1-2000000000", "not a year"},
	} {
		if _, err := Parse(c.kind, c.text, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30s: got %v; want %s", c.text, err, c.want)
		}
	}
}

func TestDateOrDuration(t *testing.T) {
	now := at(t, "2026-01-15T12:00:00+05:00")
	for text, want := range map[string]string{
		"P2D": "2026-01-17T07:00:00Z", "2026-02-01T10:00:00": "2026-02-01T05:00:00Z",
	} {
		if got, err := DateOrDuration(text, now); err != nil || !got.Equal(at(t, want)) {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
	if _, err := DateOrDuration("3 days", now); err == nil || !strings.Contains(err.Error(), `"P3D"`) {
		t.Errorf("3 days: got %v", err)
	}
}

func TestRetries(t *testing.T) {
	now := at(t, "2026-01-15T12:00:00Z")
	for text, minutes := range map[string][]time.Duration{
		"R3/PT5M": {5, 5}, "R0/PT1S": {}, "PT5M": {5}, "PT1M, PT10M,PT1H": {1, 10, 60},
	} {
		r, err := ParseRetries(text)
		if err != nil || r.Attempts != len(minutes)+1 {
			t.Fatalf("%s: %d attempts, %v", text, r.Attempts, err)
		}
		for i, want := range minutes {
			if got := r.Pause(r.Attempts-1-i, now).Sub(now); got != want*time.Minute {
				t.Errorf("%s: pause %d is %v", text, i+1, got)
			}
		}
	}
	for _, text := range []string{"", "R2/10s", "RX5/PT5M"} {
		if _, err := ParseRetries(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"P1Y2M3DT4H5M6.5S", "2026-02-01T09:30:00.250+0200",
		"R3/2026-01-31T00:00:00[Europe/Berlin]/P1M",
		"R/PT1H/2027-01-01", "0 0/20 * L * ? 2027/2", "CRON_TZ=Asia/Tokyo 0 0 9 ? * 6#3", "PT1M,PT2M"} {
		f.Add(text)
	}
	berlin, _ := Zone("Europe/Berlin")
	now := at(f, "2026-10-25T00:45:00Z")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseRetries(text)
		for kind := Date; kind <= Cycle; kind++ {
			s, err := Parse(kind, text, berlin)
			if err != nil {
				continue
			}
			due, _ := s.First(now)
			later := now.Add(1000 * time.Hour)
			if next, ok := s.Next(1, due, later); ok && next.Before(later) {
				t.Errorf("%q is next due at %v, before %v", text, next, later)
			}
		}
	})
}
