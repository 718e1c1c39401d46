package sheet

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestDatesAsPeopleWriteThem(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	for want, spellings := range map[string][]string{
		"2021-01-31T14:04:00Z": {"2021-01-31T14:04:00Z", "2021-01-31 15:04", "2021-01-31T15:04:00.000",
			"31.01.2021 15:04",
			"31.1.21, 15:04:00", "1/31/2021 3:04 PM", "31/01/2021 15:04", "31/Jan/21 3:04 pm",
			"Jan 31, 2021 3:04\u202fp.m.",
			"31 января 2021 г. 15:04", "2021/01/31 15:04", "2021年1月31日 15:04", "2021. 01. 31. 15:04", "1612101840",
			"Sun, 31 Jan 2021 17:04:00 +0300", "2021-01-31 14:04:00 UTC", "2021-01-31 10:34:00-03:30",
			"44227,627777778"},
		"2021-06-30T22:00:00Z": {"2021-07-01", "01.07.2021", "1 July 2021", "1-Jul-21", "20210701", "44378",
			"Jul 1, 2021 12:00 AM"},
	} {
		for _, text := range spellings {
			d := Dates{Zone: berlin}
			d.Note(2, Cell{Text: text})
			err := d.Settle()
			if got, failure := d.Read(Cell{Text: text}); err != nil || got.UTC().Format(time.RFC3339) != want {
				t.Errorf("%q is %v (%v, %v), want %s", text, got, err, failure, want)
			}
		}
	}
	for _, text := range []string{"31.02.2021", "2021-13-01", "yesterday", "12", "1.2.202", "2021-01-31 25:00",
		"2021-01-31 9:00 MSK", "Feb 2021"} {
		if got, err := (&Dates{Zone: berlin}).Read(Cell{Text: text}); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestAFileSettlesTheOrderOfItsDates(t *testing.T) {
	for dates, want := range map[string]string{
		"01/02/2021 13/02/2021": "2021-02-01",
		"01/02/2021 02/13/2021": "2021-01-02",
		"01.02.2021":            "2021-02-01",
		"02/02/2021":            "2021-02-02",
		"01/02/2021 03/04/2021": `"01/02/2021" on line 1 is ambiguous`,
		"01-02-2021":            "ambiguous",
		"13/02/2021 02/13/2021": `"02/13/2021" on line 2 the month`,
	} {
		d, texts := Dates{Zone: time.UTC}, strings.Fields(dates)
		for i, text := range texts {
			d.Note(i+1, Cell{Text: text})
		}
		err := d.Settle()
		at, _ := d.Read(Cell{Text: texts[0]})
		got := at.Format(time.DateOnly)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", dates, got, want)
		}
	}
}

func TestAFileSettlesItsDecimalMark(t *testing.T) {
	for numbers, want := range map[string]string{
		"1234,5": "1234.5", "1.234,50": "1234.5", "1\u00a0234,5 ₽": "1234.5", "$1,234.50": "1234.5",
		"1'234.5": "1234.5",
		"(12.5)":  "-12.5", "−,5": "-0.5", "007": "7", "1,5E+3": "1.5E+3", "1.234.567": "1234567",
		"12,34,567": "1234567",
		"0,125":     "0.125", "1,234|2,5": "1.234", "1,234|2.5": "1234", "1.234|2,5": "1234",
		"1,234": "ambiguous", "1.234": "ambiguous", "1.2.3": "not a number", "12 apples": "not a number",
	} {
		var n Numbers
		texts := strings.Split(numbers, "|")
		for i, text := range texts {
			n.Note(i+1, Cell{Text: text})
		}
		got, err := "", n.Settle(';')
		if err == nil {
			got, err = n.Read(Cell{Text: texts[0]})
		}
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %s (%v), want %s", numbers, got, err, want)
		}
	}
}
