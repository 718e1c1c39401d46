package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"testing"
)

func TestAddressesAsPeoplePasteThem(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://ann@db/shop":                                    "ann  db /shop",
		"postgres://db:5432/shop":                                   "  db:5432 /shop",
		" postgres://ann:p%40ss%23@db:5432/shop\n":                  "ann p@ss# db:5432 /shop",
		"postgres://ann:p@ss#w/rd%1@db/shop":                        "ann p@ss#w/rd%1 db /shop",
		"postgres://ann:p@ss/word@db/shop?sslmode=disable":          "ann p@ss/word db /shop",
		"postgres://ann:12#a?b c@db/shop":                           "ann 12#a?b c db /shop",
		"postgres://ann@corp:a:b@[::1]:5432/shop":                   "ann@corp a:b [::1]:5432 /shop",
		"mysql://ann:a@db/shop?tls=true&user=bob@corp":              "ann a db /shop",
		"jdbc:postgresql://db:5432/shop?user=ann@corp&password=#%;": "ann@corp #%; db:5432 /shop",
		"jdbc:mariadb://db/shop?user=ann&password=a%26b":            "ann a&b db /shop",
		"jdbc:postgresql://a:5432,b:5432/shop?user=ann":             "ann  a:5432,b:5432 /shop",
	} {
		u, err := parseAddress(address)
		if err != nil {
			t.Errorf("%s: %v", address, err)
			continue
		}
		password, _ := u.User.Password()
		got := fmt.Sprintf("%s %s %s %s", cmp.Or(u.User.Username(), u.Query().Get("user")),
			cmp.Or(password, u.Query().Get("password")), u.Host, u.Path)
		if got != want {
			t.Errorf("%s gives %q, want %q", address, got, want)
		}
	}
}

func TestOptionsOfJDBCDrivers(t *testing.T) {
	for given, want := range map[string]string{
		"currentSchema=cam&ApplicationName=x&reWriteBatchedInserts=true&stringtype=unspecified": "search_path=cam",
		"ssl=false&connect_timeout=5": "connect_timeout=5",
		"ssl=true":                    "sslmode=verify-full",
		"ssl=true&sslmode=require":    "sslmode=require",
		"ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory": "sslmode=require",
	} {
		query, _ := url.ParseQuery(given)
		if got := postgresOptions(query).Encode(); got != want {
			t.Errorf("%s gives %s, want %s", given, got, want)
		}
	}
	for given, want := range map[string]string{
		"useSSL=false": "preferred", "sslMode=VERIFY_IDENTITY": "true", "sslMode=verify-full": "true",
		"sslMode=REQUIRED": "skip-verify", "sslMode=REQUIRED&tls=true": "true",
	} {
		if query, _ := url.ParseQuery(given); mysqlTLS(query) != want {
			t.Errorf("%s gives %s, want %s", given, mysqlTLS(query), want)
		}
	}
}
