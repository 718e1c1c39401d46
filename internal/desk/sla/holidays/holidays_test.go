package holidays_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/potok/potok/internal/desk/sla/holidays"
)

var year = holidays.Years{First: 2027, Last: 2027}

func dates(all []holidays.Holiday, err error) string {
	if err != nil {
		return err.Error()
	}
	var texts []string
	for _, h := range all {
		texts = append(texts, h.Date[5:]+map[string]string{holidays.Short: "s", holidays.Observance: "o"}[h.Kind])
	}
	return strings.Join(texts, " ")
}

func TestPresets(t *testing.T) {
	for region, want := range map[string]string{
		// Easter is on 28 March.
		"de": "01-01 03-26 03-29 05-01 05-06 05-17 10-03 12-25 12-26",
		// New Year's Day of 2028 is a Saturday.
		"US": "01-01 01-18 02-15 05-31 06-18 06-19 07-04 07-05 09-06 10-11 11-11 11-25 12-24 12-25 12-31",
		"RU": "01-01 01-02 01-03 01-04 01-05 01-06 01-07 01-08 02-22s 02-23 03-08 04-30s 05-01 05-03 05-09 05-10 " +
			"06-11s 06-12 06-14 11-03s 11-04 12-31s",
	} {
		if got := dates(holidays.Preset(region, year)); got != want {
			t.Errorf("%s: got %s, want %s", region, got, want)
		}
	}
	for _, region := range holidays.Regions() {
		if all, err := holidays.Preset(region, year); len(all) < 4 {
			t.Errorf("%s: %v, %v", region, all, err)
		}
	}
	if got := dates(holidays.Preset("XX", year)); !strings.Contains(got, "no preset") {
		t.Error(got)
	}
}

func file(events ...string) string {
	text := "BEGIN:VCALENDAR\nBEGIN:VTIMEZONE\nBEGIN:STANDARD\nDTSTART:16011028T030000\nEND:STANDARD\nEND:VTIMEZONE\n"
	for _, e := range events {
		text += "BEGIN:VEVENT\n" + strings.ReplaceAll(e, "|", "\n") + "\nEND:VEVENT\n"
	}
	return text + "END:VCALENDAR\n"
}

func TestEvents(t *testing.T) {
	for event, want := range map[string]string{
		"DTSTART;VALUE=DATE:20270101":                                          "01-01",
		"DTSTART;VALUE=DATE:20261231|DTEND;VALUE=DATE:20270103":                "01-01 01-02",
		"DTSTART:20270501|DURATION:P2D":                                        "05-01 05-02",
		`DTSTART;TZID="(UTC+03:00) M":20270308T000000|DTEND:20270308T235900`:   "03-08",
		"DTSTART:20270307T210000Z|DTEND:20270308T210000Z":                      "03-08",
		"DTSTART:20270308T140000|DTEND:20270308T150000":                        "03-08o",
		"DTSTART:20270101|STATUS:CANCELLED":                                    "",
		"DTSTART:20001225|RRULE:FREQ=YEARLY":                                   "12-25",
		"DTSTART:20001225|RRULE:FREQ=YEARLY;COUNT=27":                          "",
		"DTSTART:20001225|RRULE:FREQ=YEARLY;INTERVAL=2":                        "",
		"DTSTART:20001225|RRULE:FREQ=YEARLY;UNTIL=20270101T000000Z":            "",
		"DTSTART:20001225|RRULE:FREQ=YEARLY|EXDATE:20271225|RDATE:20271227":    "12-27",
		"DTSTART:20001123|RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH":              "11-25",
		"DTSTART:20000529|RRULE:FREQ=YEARLY;BYMONTH=5;BYDAY=-1MO":              "05-31",
		"DTSTART:20000529|RRULE:FREQ=YEARLY;BYDAY=MO;BYMONTH=5;BYSETPOS=-1":    "05-31",
		"DTSTART:20270214|DESCRIPTION:Observance\\nTo hide observances, go to": "02-14o",
	} {
		if got := dates(holidays.ReadICS([]byte(file(event)), year)); got != want {
			t.Errorf("%s: got %q, want %q", event, got, want)
		}
	}
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	plain := file("SUMMARY;LANGUAGE=ru:Новый\n  год\\, ура|DTSTART:20270101|BEGIN:VALARM|DURATION:P5D|END:VALARM")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for _, text := range []string{plain, "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"), wide,
		strings.Replace(plain, "Н", "\xd0\n \x9d", 1)} {
		if got := fmt.Sprint(holidays.ReadICS([]byte(text), year)); got != "[{2027-01-01 Новый год, ура off}] <nil>" {
			t.Errorf("%q: got %s", text, got)
		}
	}
	for text, want := range map[string]string{
		"<html>": "not a whole .ics file", plain[:len(plain)-14]: "not a whole .ics file",
		file("SUMMARY:\xcd\xee\xe2|DTSTART:20270101"):          "not in UTF-8",
		file("SUMMARY:Gym|DTSTART:20270101|RRULE:FREQ=WEEKLY"): `event "Gym": it repeats by "FREQ=WEEKLY"`,
		file("SUMMARY:When|DTSTART:2027"):                      `event "When": "2027" is not a date`,
	} {
		if got := dates(holidays.ReadICS([]byte(text), year)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
