package importer

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"strings"
)

// errAddress does not repeat the address, which may hold a password.
var errAddress = errors.New("--from must name Camunda's PostgreSQL, MySQL or MariaDB, as " +
	"postgres://user:password@host/name or mysql://user:password@host/name")

var (
	// noLogin matches what follows :// if it begins with the hosts. Its parameters may have an @.
	noLogin = regexp.MustCompile(`^(([\w.-]*|\[[\w:]+])(:\d+)?,?)*(/[^@?]*)?(\?\w+=|\??$)`)
	// login cuts the rest into a user, a password, and the hosts with all that follows them.
	login = regexp.MustCompile(`^([^:/?]*)(?::(.*?))?@(([\w.,:\[\]-]*)(/[^@?#/]*)?(\?\w+=.*)?)$`)
)

// parseAddress reads a URL as people paste it: with "jdbc:" before it, or with a password that is not escaped.
func parseAddress(address string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(address), "jdbc:"), "://")
	var user *url.Userinfo
	if !noLogin.MatchString(rest) {
		parts := login.FindStringSubmatch(rest)
		if parts == nil {
			return nil, errAddress
		}
		if user, rest = url.User(unescaped(parts[1])), parts[3]; parts[2] != "" {
			user = url.UserPassword(user.Username(), unescaped(parts[2]))
		}
	}
	location, parameters, _ := strings.Cut(rest, "?")
	u, err := url.Parse(scheme + "://" + location)
	if err != nil {
		return nil, errAddress
	}
	query := url.Values{}
	for parameter := range strings.SplitSeq(parameters, "&") {
		if name, value, found := strings.Cut(parameter, "="); found {
			decoded, err := url.QueryUnescape(value)
			if err != nil {
				decoded = value
			}
			query.Set(name, decoded)
		}
	}
	u.User, u.RawQuery = user, query.Encode()
	return u, nil
}

// unescaped takes a text as it is if a % in it begins no escape.
func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// postgresOptions turns those of the JDBC driver into libpq's. The rest of them tune that driver, and the server
// would refuse them.
func postgresOptions(query url.Values) url.Values {
	if schema := query.Get("currentSchema"); schema != "" {
		query.Set("search_path", schema)
	}
	if query.Get("ssl") == "true" && !query.Has("sslmode") {
		query.Set("sslmode", "verify-full")
		if strings.HasSuffix(query.Get("sslfactory"), "NonValidatingFactory") {
			query.Set("sslmode", "require")
		}
	}
	maps.DeleteFunc(query, func(name string, _ []string) bool {
		return name != strings.ToLower(name) || lowerCaseJDBC.MatchString(name)
	})
	return query
}

var lowerCaseJDBC = regexp.MustCompile(`^(ssl|sslfactory(arg)?|sslhostnameverifier|stringtype|autosave|gsslib)$`)

// mysqlTLS returns a setting of the Go driver that asks no less than the URL does of a JDBC driver.
func mysqlTLS(query url.Values) string {
	switch mode := strings.ToLower(query.Get("sslMode")); {
	case query.Has("tls"):
		return cmp.Or(query.Get("tls"), "preferred")
	case strings.HasPrefix(mode, "verify") || query.Get("verifyServerCertificate") == "true":
		return "true"
	case mode == "required" || mode == "trust" || query.Get("requireSSL") == "true":
		return "skip-verify"
	}
	return "preferred"
}
