package camunda7

import (
	"errors"
	"regexp"
	"strconv"
	"time"
)

const dateExample = "a date such as 2025-03-01T09:30:00.000+0000"

var (
	// dateSyntax is what Java's SimpleDateFormat takes for Camunda's pattern, which
	// ignores all that follows the zone. A space is a plus sign that a URL did not encode.
	dateSyntax = regexp.MustCompile(`^(\d{4}-\d\d?-\d\d?T\d\d?:\d\d?:\d\d?)\.(\d{1,3}) ?` +
		`(?:([-+ ])(\d\d)(\d\d)|GMT([-+ ])(\d\d?):(\d\d)|([A-Z]{3,4}))`)
	zoneHours = map[string]int{
		"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9,
		"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
	}
	errNoDate = errors.New("it takes " + dateExample)
)

func parseDate(s string) (time.Time, error) {
	m := dateSyntax.FindStringSubmatch(s)
	if m == nil {
		return time.Time{}, errNoDate
	}
	count := func(digits string, unit time.Duration) time.Duration {
		n, _ := strconv.Atoi(digits) // an absent part is 0
		return time.Duration(n) * unit
	}
	east := count(m[4]+m[7], time.Hour) + count(m[5]+m[8], time.Minute)
	if m[3]+m[6] == "-" {
		east = -east
	}
	hours, known := zoneHours[m[9]]
	wall, err := time.Parse("2006-1-2T15:4:5", m[1])
	if err != nil || m[9] != "" && !known || east.Abs() >= 24*time.Hour {
		return time.Time{}, errNoDate
	}
	return wall.Add(count(m[2], time.Millisecond) - east - time.Duration(hours)*time.Hour), nil
}
