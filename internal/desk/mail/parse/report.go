package parse

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/emersion/go-message/textproto"
)

// Report is a mail server's word on a mail that it was to deliver: RFC 3464.
type Report struct {
	// Failed is false for a warning of delay, and for a receipt.
	Failed bool
	// Status is a code of RFC 3463, such as 5.1.1, if the report has one.
	Status     string
	Diagnostic string
	// Returned is the text in which the header of that mail may be found.
	Returned string
}

var (
	statusCode  = regexp.MustCompile(`\b[245]\.\d{1,3}\.\d{1,3}\b`)
	statusField = regexp.MustCompile(`(?im)^(action|status|diagnostic-code):[ \t]*(.*(?:\n[ \t].*)*)`)
	refusalLine = regexp.MustCompile(`(?m)^.*\b5\d\d[ -].*$`)
	delayWords  = regexp.MustCompile(`(?i)delay|warning`)
)

// readStatus takes the first recipient's fields. The desk's mails have no other.
func readStatus(text string) *Report {
	first := map[string]string{}
	for _, match := range statusField.FindAllStringSubmatch(decode([]byte(text), ""), 30) {
		name := strings.ToLower(match[1])
		first[name] = cmp.Or(first[name], strings.Join(strings.Fields(match[2]), " "))
	}
	r := &Report{Failed: strings.HasPrefix(strings.ToLower(first["action"]), "failed"),
		Diagnostic: strings.TrimPrefix(first["diagnostic-code"], "smtp; ")}
	// Some servers give only the class in Status, and the cause in the diagnostic.
	r.Status = statusCode.FindString(first["status"])
	if r.Status == "" || strings.HasSuffix(r.Status, ".0.0") {
		r.Status = cmp.Or(statusCode.FindString(r.Diagnostic), r.Status)
	}
	return r
}

// completeReport also recognises the bounces that are only prose, such as those of qmail and older Exim.
func (m *Mail) completeReport(fields textproto.Header, returned string) {
	fromServer := daemon.MatchString(m.From) || strings.Contains(strings.ToLower(m.Field("From")), "mailer-daemon")
	if m.Report == nil && (fields.Has("X-Failed-Recipients") || fromServer && refusalLine.MatchString(m.Text)) {
		m.Report = &Report{Failed: !delayWords.MatchString(m.Subject)}
	}
	r := m.Report
	if r == nil {
		return
	}
	refusal := strings.TrimSpace(refusalLine.FindString(m.Text))
	if r.Status == "" && refusal != "" {
		r.Status = cmp.Or(statusCode.FindString(refusal), "5.0.0")
	}
	r.Diagnostic = fmt.Sprintf("%.300s", cmp.Or(r.Diagnostic, refusal, r.Status, m.Subject))
	r.Returned = cmp.Or(returned, m.Text)
	m.Automatic, m.Unanswerable = cmp.Or(m.Automatic, "a delivery report"), true
}
