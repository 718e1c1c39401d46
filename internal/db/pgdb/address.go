package pgdb

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Neither error repeats the address: in a malformed one, nobody can tell where the password is.
var (
	errNoURL     = errors.New("write the address of PostgreSQL as postgres://user:password@host:5432/name")
	errMalformed = errors.New("the URL of PostgreSQL is malformed; in a name or a password, " +
		"write @ as %40, / as %2F, ? as %3F, # as %23, % as %25 and a space as %20")
)

// keywordForm begins libpq's other kind of address, such as "host=db dbname=potok".
var keywordForm = regexp.MustCompile(`^(\w+\s*=|$)`)

// parseAddress refuses what pgx would misread. It takes a JDBC URL with parameters for one unknown keyword, and
// connects to its default server. It takes the rest of a password after an @ or a / for the host or the database.
func parseAddress(address string) (*pgxpool.Config, error) {
	address = strings.TrimSpace(address)
	if keywordForm.MatchString(address) {
		return pgxpool.ParseConfig(address)
	}
	scheme, rest, _ := strings.Cut(address, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, errNoURL
	}
	location, _, _ := strings.Cut(rest, "?")
	authority, name, _ := strings.Cut(location, "/")
	if _, err := url.PathUnescape(rest); err != nil || strings.Contains(name, "@") {
		return nil, errMalformed
	}
	// The last @ before the hosts ends the password.
	rest = strings.Replace(rest, "@", "%40", max(0, strings.Count(authority, "@")-1))
	config, err := pgxpool.ParseConfig(scheme + "://" + rest)
	switch {
	case err != nil && (strings.Contains(rest[len(location):], "@") || strings.Contains(rest, " ")):
		return nil, errMalformed
	case err == nil && strings.Contains(config.ConnConfig.Host, "@"):
		return nil, errMalformed
	}
	return config, err
}
