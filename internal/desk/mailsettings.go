package desk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/notify"
	"github.com/potok/potok/internal/fault"
)

const mailSchema = `
ALTER TABLE potok_workspaces ADD COLUMN accept_mail_from TEXT NOT NULL DEFAULT '"members"';
ALTER TABLE potok_workspaces ADD COLUMN mail TEXT NOT NULL DEFAULT '{"language": "en", "reopenDays": 7}';
`

const (
	maxSenders        = 500
	defaultReopenDays = 7
)

// MailSenders says whose mail a workspace takes besides its members'. In JSON
// it is "members", "anyone" or a list of domains.
type MailSenders struct {
	Anyone  bool
	Domains []string
}

// MarshalJSON implements [json.Marshaler].
func (m MailSenders) MarshalJSON() ([]byte, error) {
	switch {
	case m.Anyone:
		return []byte(`"anyone"`), nil
	case len(m.Domains) == 0:
		return []byte(`"members"`), nil
	}
	return json.Marshal(m.Domains)
}

// UnmarshalJSON also takes domains in one text, and with a leading @.
func (m *MailSenders) UnmarshalJSON(data []byte) error {
	list := []string{""}
	if json.Unmarshal(data, &list[0]) != nil && json.Unmarshal(data, &list) != nil {
		return invalid("acceptMailFrom is members, anyone, or a list of domains")
	}
	*m = MailSenders{Domains: senderList(list)}
	if len(m.Domains) == 1 && (m.Domains[0] == "anyone" || m.Domains[0] == "members") {
		*m = MailSenders{Anyone: m.Domains[0] == "anyone"}
	}
	return nil
}

// senderList splits and tidies addresses and domains as people type them.
func senderList(typed []string) (all []string) {
	separates := func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' }
	for item := range strings.FieldsFuncSeq(strings.ToLower(strings.Join(typed, " ")), separates) {
		all = append(all, strings.TrimPrefix(strings.TrimPrefix(strings.Trim(item, "<>."), "*@"), "@"))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

var domainPattern = regexp.MustCompile(`^[\pL\pN_-]{1,63}(\.[\pL\pN_-]{1,63}){1,10}$`)

func (m MailSenders) check() error {
	if len(m.Domains) > maxSenders {
		return invalid("a list of senders has at most %d entries", maxSenders)
	}
	for _, domain := range m.Domains {
		if !domainPattern.MatchString(domain) {
			return invalid("acceptMailFrom is members, anyone, or a list of domains such as example.com; %.80q is none",
				domain)
		}
	}
	return nil
}

func domainOf(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

// asSent spells an address or a domain as mail carries it, in which "пример.рф" is "xn--e1afmkfd.xn--p1ai".
func asSent(sender string) string {
	domain := domainOf(sender)
	ascii, err := idna.ToASCII(domain)
	if err != nil {
		return sender
	}
	return strings.TrimSuffix(sender, domain) + ascii
}

// listsAny reports whether a list of senders has one of those wanted, in either spelling.
func listsAny(senders []string, wanted ...string) bool {
	return slices.ContainsFunc(senders, func(sender string) bool {
		return slices.ContainsFunc(wanted, func(w string) bool { return asSent(w) == asSent(sender) })
	})
}

// Admits reports whether mail is taken from an address that is no member's.
func (m MailSenders) Admits(address string) bool {
	return m.Anyone || listsAny(m.Domains, domainOf(address))
}

// MailSettings are how a workspace sends and takes mail.
type MailSettings struct {
	Address        string   `json:"address,omitempty" doc:"Where people write to the workspace. Its mail asks for replies there."`
	Language       string   `json:"language,omitempty" enum:"en,ru" doc:"Of mail to people who have none of their own."`
	TicketType     string   `json:"ticketType,omitempty" doc:"Of the tickets that mail opens."`
	ReopenDays     *int     `json:"reopenDays,omitempty" minimum:"0" maximum:"365" doc:"For how long a reply reopens a closed ticket. By default 7."`
	AllowedSenders []string `json:"allowedSenders,omitempty" doc:"Addresses, domains and list ids whose automatic mail opens tickets."`
	TrustedServer  string   `json:"trustedServer,omitempty" doc:"The name with which your mail server begins Authentication-Results."`
}

// Allows reports whether automatic mail from an address, or through a mailing list, opens a ticket.
func (m MailSettings) Allows(address, list string) bool {
	return listsAny(m.AllowedSenders, address, domainOf(address), list)
}

// setMail checks and stores the mail settings that are given. Nil leaves one as it is.
func setMail(ctx context.Context, tx db.Tx, ws *Workspace, senders *MailSenders, settings *MailSettings) error {
	m := *cmp.Or(settings, &ws.Mail)
	typed := strings.TrimSpace(m.Address)
	m.Address, m.AllowedSenders = notify.PlainAddress(typed), senderList(m.AllowedSenders)
	m.Language, m.ReopenDays = cmp.Or(m.Language, notify.Languages[0]), cmp.Or(m.ReopenDays, new(defaultReopenDays))
	m.TrustedServer = strings.ToLower(strings.Trim(m.TrustedServer, " ;"))
	ws.AcceptMailFrom, ws.Mail = *cmp.Or(senders, &ws.AcceptMailFrom), m
	faults := []error{ws.AcceptMailFrom.check(), checkText("the name", m.TrustedServer, maxName)}
	if typed != "" && m.Address == "" {
		faults = append(faults, invalid("%.80q is not an e-mail address", typed))
	}
	if len(m.AllowedSenders) > maxSenders {
		faults = append(faults, invalid("a list of senders has at most %d entries", maxSenders))
	}
	for _, sender := range m.AllowedSenders {
		if notify.PlainAddress(sender) == "" && !domainPattern.MatchString(sender) {
			faults = append(faults, invalid("the allowed sender %.80q is neither an address nor a domain", sender))
			break
		}
	}
	if settings != nil {
		_, err := readType(ctx, tx, ws.Key, m.TicketType)
		if errors.Is(err, fault.ErrNotFound) {
			err = invalid("%v", err)
		}
		faults = append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "UPDATE potok_workspaces SET accept_mail_from = $2, mail = $3 WHERE key = $1",
		ws.Key, encode(ws.AcceptMailFrom), encode(ws.Mail))
	return err
}
