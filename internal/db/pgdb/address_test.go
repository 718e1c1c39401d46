package pgdb

import (
	"fmt"
	"strings"
	"testing"
)

func TestAddressesAsPeopleWriteThem(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://ann:pw@db:6432/desk":                       "ann pw db 6432 desk",
		" postgresql://ann:pw@db:5432/desk\r\n":                "ann pw db 5432 desk",
		"postgres://ann:p%40s%2Fs%25@db:5432/desk":             "ann p@s/s% db 5432 desk",
		"postgres://ann@azure:p@ss@db:5432/desk":               "ann@azure p@ss db 5432 desk",
		"postgres://ann:p#s:s$@db:5432,db2:5433/desk":          "ann p#s:s$ db 5432 desk",
		"postgres://db:5432/desk?user=ann@azure&password=p@ss": "ann@azure p@ss db 5432 desk",
		"host=db port=5432 user=ann password=a://b dbname=d":   "ann a://b db 5432 d",
	} {
		config, err := parseAddress(address)
		if err != nil {
			t.Errorf("%q: %v", address, err)
			continue
		}
		c := config.ConnConfig
		if got := fmt.Sprint(c.User, " ", c.Password, " ", c.Host, " ", c.Port, " ", c.Database); got != want {
			t.Errorf("%q gives %q, want %q", address, got, want)
		}
	}
}

func TestAMalformedAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for address, want := range map[string]string{
		"jdbc:postgresql://db/desk?user=ann&password=hunter": "write the address",
		"mysql://ann:hunter@db/desk?tls=true":                "write the address",
		`"postgres://ann:hunter@db/desk?sslmode=require"`:    "write the address",
		"db:5432":                                      "write the address",
		"postgres://ann:hunter%@db/desk":               "% as %25",
		"postgres://ann:12/hunter@db/desk":             "/ as %2F",
		"postgres://ann:p@ss/hunter@db/desk":           "/ as %2F",
		"postgres://ann:a/hunter?b@db/desk":            "/ as %2F",
		"postgres://ann:a?b@hunter@db/desk":            "@ as %40",
		"postgres://ann:hunter two@db/desk":            "a space as %20",
		"postgres://ann:hunter@db/desk?sslmode=please": "sslmode",
	} {
		_, err := parseAddress(address)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
