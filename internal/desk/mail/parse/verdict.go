package parse

import (
	"regexp"
	"strings"
)

// Verdict is what the receiving mail server found out about a sender.
type Verdict int

// The verdicts.
const (
	Unverified Verdict = iota
	Verified
	Forged
)

// Microsoft365 stands for the name that Exchange Online leaves out of its Authentication-Results.
const Microsoft365 = "microsoft365"

// commentOrQuote finds the places where a sender's own words may stand.
var commentOrQuote = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\((?:[^()\\]|\\.)*\)`)

// results splits an Authentication-Results field: RFC 8601, section 2.2.
func results(field string) (server string, checks []string) {
	field = strings.ToLower(decodeField(field))
	for range 3 { // comments nest
		field = commentOrQuote.ReplaceAllString(field, "")
	}
	checks = strings.Split(field, ";")
	if strings.Contains(checks[0], "=") {
		return Microsoft365, checks
	}
	server, _, _ = strings.Cut(strings.TrimSpace(checks[0]), " ")
	return server, checks[1:]
}

// Checker names the server that was the last to check the sender, if any did.
func (h Header) Checker() string {
	server, _ := results(h.fields.Get("Authentication-Results"))
	return server
}

// Verdict reads the topmost Authentication-Results of the trusted server, since a sender can write any below it.
// If no server is trusted, it believes a failure in the topmost field, and no success.
func (h Header) Verdict(trusted string) Verdict {
	for _, field := range h.fields.Values("Authentication-Results") {
		server, checks := results(field)
		if trusted != "" && server != trusted {
			continue
		}
		if v := judge(checks, h.From); v == Forged || trusted != "" {
			return v
		}
		break
	}
	return Unverified
}

var property = regexp.MustCompile(`([\w.-]+)\s*=\s*(\S+)`)

func judge(checks []string, from string) Verdict {
	domainOf := func(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }
	own := domainOf(from)
	aligned := func(address string) bool {
		domain := domainOf(address)
		return strings.Contains(domain, ".") && (own == domain || strings.HasSuffix(own, "."+domain))
	}
	passed, failed := false, false
	for _, check := range checks {
		p := map[string]string{}
		for _, match := range property.FindAllStringSubmatch(check, 20) {
			p[match[1]] = match[2]
		}
		if p["dmarc"] == "fail" {
			return Forged
		}
		passed = passed || p["dmarc"] == "pass" && (p["header.from"] == "" || aligned(p["header.from"])) ||
			p["dkim"] == "pass" && (aligned(p["header.d"]) || aligned(p["header.i"])) ||
			p["spf"] == "pass" && aligned(p["smtp.mailfrom"]) || p["auth"] == "pass" && p["smtp.auth"] == from
		failed = failed || p["spf"] == "fail" && (p["smtp.mailfrom"] == "" || aligned(p["smtp.mailfrom"]))
	}
	switch {
	case passed:
		return Verified
	case failed:
		return Forged
	}
	return Unverified
}
