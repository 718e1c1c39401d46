package steps

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const maxURL = 16 << 10

// url builds the URL of an input. A value that begins it is a base, and counts as it is. Any later value stays within
// its place: the host, one segment of the path, or one value of the query.
func (a *attempt) url(path string) (*url.URL, error) {
	if a.in.untraced[path] {
		return nil, finalf(
			"it cannot be told which parts of the input %s come from the model; write it as text joined with values",
			path)
	}
	pieces, err := a.pieces(textOf(a.in.get(path)))
	if err != nil {
		return nil, err
	}
	var built string
	valueInPath := false
	for _, p := range pieces {
		_, afterScheme, hasScheme := strings.Cut(built, "://")
		switch text := p.text; {
		case p.origin == fromModel || !hasScheme:
			built += text
		case strings.ContainsAny(afterScheme, "?#"):
			built += a.escape(text, url.QueryEscape)
		case p.origin == fromSecret:
			built += text
		case strings.Contains(afterScheme, "/"):
			built, valueInPath = built+a.escape(text, url.PathEscape), true
		case strings.ContainsAny(text, `/?#@\`):
			return nil, finalf("a value in the input %s would change its host or add to its path; "+
				"write the slashes in the model, or give the whole URL as one value", path)
		default:
			built += text
		}
	}
	built = strings.TrimSpace(built)
	u, err := url.Parse(escapeURL(built))
	switch {
	case built == "":
		return nil, finalf("the input %s is missing or empty", path)
	case len(built) > maxURL:
		return nil, finalf("the input %s is longer than %d KiB", path, maxURL>>10)
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, finalf("the input %s is not a URL that begins with http:// or https://: %.200s", path,
			a.mask.text(built))
	case valueInPath && slices.ContainsFunc(strings.Split(u.EscapedPath(), "/"), dotSegment.MatchString):
		return nil, finalf(`a value in the input %s makes a segment "." or "..", which would lead to another path`,
			path)
	}
	return u, nil
}

var (
	dotSegment    = regexp.MustCompile(`^(?i)(\.|%2e){1,2}$`)
	escapedEscape = regexp.MustCompile(`%25([0-9A-Fa-f]{2})`)
	// unfit is what a URL cannot hold, and the escapes that it has already.
	unfit = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^\w.~:/?#\[\]@!$&'()*+,;=-]`)
)

// escape leaves a value's own escapes alone if the model says that it has encoded it.
func (a *attempt) escape(text string, escape func(string) string) string {
	if text = escape(text); a.in.flag("skipEncoding") {
		return escapedEscape.ReplaceAllString(text, "%$1")
	}
	return text
}

// escapeURL escapes what people type into a URL as it is, such as spaces and Cyrillic.
func escapeURL(text string) string {
	return unfit.ReplaceAllStringFunc(text, func(found string) string {
		if len(found) == 3 && found[0] == '%' {
			return found
		}
		var escaped string
		for _, b := range []byte(found) {
			escaped += fmt.Sprintf("%%%02X", b)
		}
		return escaped
	})
}

func addQuery(u *url.URL, name, text string) {
	if u.RawQuery != "" {
		u.RawQuery += "&"
	}
	u.RawQuery += strings.ReplaceAll(url.QueryEscape(name)+"="+url.QueryEscape(text), "+", "%20")
}
