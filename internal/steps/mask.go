package steps

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"
)

const hidden = "***"

// mask hides an attempt's secrets in whatever leaves it, since a server may echo what it was sent.
type mask struct {
	forms []string // the longest first
}

func (m *mask) add(secret string) {
	forms := []string{secret, strings.TrimSpace(secret), url.QueryEscape(secret), url.PathEscape(secret),
		escapeURL(secret),
		escapeJSON(secret), html.EscapeString(secret), base64.StdEncoding.EncodeToString([]byte(secret))}
	// A secret that is a whole URL has its key in the path or the query, which a server sees without the host.
	if u, err := url.Parse(secret); err == nil && u.Host != "" && len(u.RequestURI()) > 8 {
		forms = append(forms, u.RequestURI())
	}
	for _, form := range forms {
		if form != "" && !slices.Contains(m.forms, form) {
			m.forms = append(m.forms, form)
		}
	}
	slices.SortFunc(m.forms, func(a, b string) int { return len(b) - len(a) })
}

func (m *mask) text(text string) string {
	for _, form := range m.forms {
		text = strings.ReplaceAll(text, form, hidden)
	}
	return text
}

// body also sees through JSON's escapes, and keeps JSON valid.
func (m *mask) body(text string) string {
	if len(m.forms) == 0 {
		return text
	}
	decoded, isJSON := decodeJSON(text)
	if !isJSON {
		return m.text(text)
	}
	if masked := encode(m.tree(decoded)); !masked.Equal(encode(decoded)) {
		return string(masked.JSON)
	}
	return text
}

func (m *mask) tree(v any) any {
	switch v := v.(type) {
	case string:
		return m.text(v)
	case json.Number:
		if slices.Contains(m.forms, v.String()) {
			return hidden
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = m.tree(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[m.text(name)] = m.tree(member)
		}
		return members
	}
	return v
}

func escapeJSON(text string) string {
	quoted := encode(text).JSON
	return string(quoted[1 : len(quoted)-1])
}
