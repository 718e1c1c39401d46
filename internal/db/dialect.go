package db

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// Dialect writes the pieces of SQL that differ.
type Dialect struct{ Postgres bool }

// Pick returns the text for this database.
func (d Dialect) Pick(sqlite, postgres string) string {
	if d.Postgres {
		return postgres
	}
	return sqlite
}

// In tests whether expr is in the list that param, such as "$2", stands for.
func (d Dialect) In(expr, param string) string {
	if d.Postgres {
		return expr + " = ANY(" + param + ")"
	}
	return expr + " IN (SELECT value FROM json_each(" + param + "))"
}

// ServerID is a number that differs between PostgreSQL servers, their runs, and their databases.
const ServerID = "(CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000000 AS BIGINT) + " +
	"(SELECT CAST(oid AS BIGINT) FROM pg_database WHERE datname = current_database()))"

// ForUpdate is the clause that locks the selected rows until the commit.
// SQLite needs none, as it has one writer.
func (d Dialect) ForUpdate() string { return d.Pick("", " FOR UPDATE") }

// SkipLocked is like ForUpdate, but passes over rows that are locked.
func (d Dialect) SkipLocked() string { return d.Pick("", " FOR UPDATE SKIP LOCKED") }

// Lower is expr in lower case, beyond ASCII too. Use it only on Potok's own connections.
func (d Dialect) Lower(expr string) string {
	return d.Pick("potok_lower("+expr+")", "lower(("+expr+`) COLLATE "default")`)
}

// Like matches expr, minding case, against a parameter made by [Dialect.Pattern].
func (d Dialect) Like(expr, param string) string {
	return expr + d.Pick(" GLOB ", " LIKE ") + param
}

// Pattern converts a pattern in which % is any text, _ is any character, and
// a backslash makes the next character plain. At the end, it stands for itself.
func (d Dialect) Pattern(pattern string) string {
	var b strings.Builder
	plain := func(r rune) {
		switch {
		case d.Postgres && strings.ContainsRune(`%_\`, r):
			b.WriteString(`\` + string(r))
		case !d.Postgres && strings.ContainsRune("*?[", r):
			b.WriteString("[" + string(r) + "]")
		default:
			b.WriteRune(r)
		}
	}
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped:
			plain(r)
			escaped = false
		case r == '\\':
			escaped = true
		case r == '%':
			b.WriteString(d.Pick("*", "%"))
		case r == '_':
			b.WriteString(d.Pick("?", "_"))
		default:
			plain(r)
		}
	}
	if escaped {
		plain('\\')
	}
	return b.String()
}

var wildcards = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// Escape returns the pattern that matches text and nothing else.
func Escape(text string) string { return wildcards.Replace(text) }

// Clean replaces what PostgreSQL cannot hold in text, NUL and broken UTF-8, with U+FFFD.
func Clean(s string) string {
	if !unclean(s) {
		return s
	}
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

func unclean(s string) bool { return strings.IndexByte(s, 0) >= 0 || !utf8.ValidString(s) }

// Args returns arguments as the driver needs them. It does not change args.
func (d Dialect) Args(args []any) []any {
	copied := false
	set := func(i int, v any) {
		if !copied {
			args, copied = slices.Clone(args), true
		}
		args[i] = v
	}
	for i, arg := range args {
		switch v := arg.(type) {
		case string:
			if unclean(v) {
				set(i, Clean(v))
			}
		case []string:
			if d.Postgres && v != nil && !slices.ContainsFunc(v, unclean) {
				continue
			}
			clean := make([]string, len(v))
			for j, s := range v {
				clean[j] = Clean(s)
			}
			set(i, d.list(clean))
		case []int64:
			if v == nil {
				v = []int64{}
			}
			set(i, d.list(v))
		}
	}
	return args
}

func (d Dialect) list(items any) any {
	if d.Postgres {
		return items
	}
	data, _ := json.Marshal(items) // text and numbers always encode
	return string(data)
}

// SQLite's result codes. The low byte of an extended code is its primary code.
const (
	sqliteBusy       = 5
	sqlitePrimaryKey = 1555
	sqliteUnique     = 2067
)

// codes returns SQLite's result code or PostgreSQL's SQLSTATE.
func codes(err error) (int, string) {
	var lite interface{ Code() int }
	if errors.As(err, &lite) {
		return lite.Code(), ""
	}
	var pg interface{ SQLState() string }
	if errors.As(err, &pg) {
		return 0, pg.SQLState()
	}
	return 0, ""
}

// IsUnique reports whether err is a violated unique index or primary key.
func IsUnique(err error) bool {
	code, state := codes(err)
	return code == sqlitePrimaryKey || code == sqliteUnique || state == "23505"
}

// IsBusy reports whether a transaction lost to another and may be tried again:
// a locked file, a deadlock or a serialisation failure.
func IsBusy(err error) bool {
	code, state := codes(err)
	return code&0xff == sqliteBusy || state == "40001" || state == "40P01" || state == "55P03"
}
