package camunda8

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/value"
)

// defaultTenant is Camunda's name for the tenant that Potok calls "".
const defaultTenant = "<default>"

var tenantPattern = regexp.MustCompile(`^[\w.-]{1,31}$`)

func readTenant(id string) (string, error) {
	switch {
	case id == defaultTenant || strings.TrimSpace(id) == "":
		return "", nil
	case !tenantPattern.MatchString(id):
		return "", invalid("tenant id %.64q is not %s, or 1 to 31 letters, digits, dots, dashes and underscores", id,
			defaultTenant)
	}
	return id, nil
}

func tenantID(tenant string) string {
	if tenant == "" {
		return defaultTenant
	}
	return tenant
}

// readVariables takes a JSON object. Nothing, and null, stand for an empty one.
func readVariables(text string) (value.Vars, error) {
	text = strings.TrimSpace(text)
	if text == "" || text == "null" || text == "{}" {
		return nil, nil
	}
	if text[0] != '{' {
		return nil, invalid("variables must be a JSON object, which %.40q is not", text)
	}
	if !utf8.ValidString(text) {
		return nil, invalid("variables must be JSON in UTF-8")
	}
	var vars value.Vars
	if err := json.Unmarshal([]byte(text), &vars); err != nil {
		return nil, invalid("variables are not valid JSON: %v", err)
	}
	return vars, nil
}

// readInput reads the two fields that most requests have.
func readInput(tenantID, variables string) (string, value.Vars, error) {
	tenant, err := readTenant(tenantID)
	if err != nil {
		return "", nil, err
	}
	vars, err := readVariables(variables)
	return tenant, vars, err
}

func variablesText(vars value.Vars) string { return validText(string(vars.Object().Bytes())) }

// validText keeps bytes that came in by another door from failing a whole
// protobuf message, whose strings must be UTF-8.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// maxMillis is a century. Clients write "for ever" as numbers that overflow a duration.
const maxMillis = 100 * 365 * 24 * 3600 * 1000

func millis(n int64) time.Duration {
	return time.Duration(min(max(n, -maxMillis), maxMillis)) * time.Millisecond
}

func required(name, text string) error {
	if strings.TrimSpace(text) == "" {
		return invalid("%s must not be blank", name)
	}
	return nil
}

func positive(name string, n int64) error {
	if n < 1 {
		return invalid("%s must be at least 1, not %d", name, n)
	}
	return nil
}

// timeLayouts are RFC 3339 and the two ways in which Java departs from it.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"}

func readTime(text string) (time.Time, error) {
	plain, _, _ := strings.Cut(text, "[") // a zone's name after the offset
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, plain); err == nil {
			return t, nil
		}
	}
	return time.Time{}, invalid("%.64q is not a date and time such as 2026-01-31T09:00:00Z", text)
}

// date returns nil for a time that is not set.
func date(t core.Time) *string {
	if t == 0 {
		return nil
	}
	return new(t.Time().Format(value.DateLayout))
}

// optional returns nil for the zero value.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// list returns what encodes as [] and never as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func each[T, U any](items []T, convert func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// key is a key in REST: a decimal string, or null for none. A number is read too.
type key int64

func (k key) MarshalJSON() ([]byte, error) {
	if k == 0 {
		return []byte("null"), nil
	}
	return append(strconv.AppendInt([]byte{'"'}, int64(k), 10), '"'), nil
}

func (k *key) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if text == "null" || text == "" {
		return nil
	}
	n, err := readKey(text)
	*k = key(n)
	return err
}

func readKey(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, invalid("%.40q is not a key, which is a whole number", text)
	}
	return n, nil
}

// document is JSON that REST carries as it is, and gRPC as text.
type document string

func (d document) MarshalJSON() ([]byte, error) { return []byte(d), nil }

func (d *document) UnmarshalJSON(data []byte) error {
	*d = document(data)
	return nil
}
