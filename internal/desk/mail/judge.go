package mail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/mail/parse"
	"github.com/potok/potok/internal/desk/notify"
)

// A sender's new tickets are acknowledged up to these numbers, which ends a loop with a responder that has no marker.
const (
	receiptsPerHour = 5
	receiptsPerDay  = 20
	maxQuote        = 20_000 // characters that the timeline shows
)

// file gives the mail its outcome.
func (in *intake) file(ctx context.Context) (MailResult, error) {
	if in.releaser == nil {
		if in.Report != nil && in.Report.Failed && len(in.answers) > 0 {
			return in.fileBounce(ctx, in.answers[0])
		}
		why, detail, err := in.screen(ctx)
		if err != nil {
			return MailResult{}, err
		} else if why != "" {
			return in.setAside(ctx, why, detail)
		}
	}
	sender, err := in.auth.Sender(ctx, in.ws.Key, in.From)
	if err != nil {
		return MailResult{}, err
	}
	in.author = sender.Name
	t, err := in.findThread(ctx, sender.Actor)
	if err != nil {
		return MailResult{}, err
	}
	if why, detail := in.admit(sender, t); why != "" && in.releaser == nil {
		return in.setAside(ctx, why, detail)
	}
	l := in.letter(t, sender.Actor)
	switch {
	case in.From == "" || sender.Disabled:
		l.Author, in.author = *in.releaser, ""
	case !sender.Can(in.ws.Key, access.Request) && (l.Ticket == "" || sender.Name == ""):
		newcomer := auth.NewUser{Email: in.From, DisplayName: fmt.Sprintf("%.100s", in.Name)}
		newcomer.Language = in.language()
		if l.Author, err = in.auth.AdmitSender(ctx, in.ws.Key, newcomer); err != nil {
			return MailResult{}, err
		}
		in.author = l.Author.Name
	}
	return in.fileLetter(ctx, l, t)
}

// screen returns why the mail is set aside whoever sent it, if it is.
func (in *intake) screen(ctx context.Context) (why Reason, detail string, err error) {
	own, err := notify.FindSent(ctx, in.db, in.ID+" "+in.Field(notify.KeyHeader))
	switch {
	case in.original.tooLarge():
		return TooLarge, fmt.Sprintf("%.1f MiB > %d MiB", float64(in.original.size)/(1<<20), MaxBytes>>20), err
	case in.unreadable != nil:
		return Unreadable, in.unreadable.Error(), err
	case in.Report != nil:
		return Bounce, in.Report.Diagnostic, err
	case in.From == "":
		return NoSender, in.Field("From"), err
	case len(own) > 0 || in.From == in.options.From || in.From == in.ws.Mail.Address:
		return Loop, "", err
	case in.Verdict(in.ws.Mail.TrustedServer) == parse.Forged:
		return Forged, in.Field("Authentication-Results"), err
	}
	return "", "", err
}

// admit returns why this sender's mail is set aside, if it is.
func (in *intake) admit(sender auth.Sender, t thread) (why Reason, detail string) {
	allowed := in.ws.Mail.Allows(in.From, in.List)
	welcome := sender.Can(in.ws.Key, access.Request) || allowed || t.addressed || in.ws.AcceptMailFrom.Admits(in.From)
	switch {
	case in.Automatic != "" && !allowed && (t.ticket == nil || sender.Name == ""):
		return Automatic, in.Automatic
	case sender.Disabled:
		return Disabled, sender.Name
	case !welcome:
		return Stranger, ""
	case t.asStaff(sender.Actor) && !in.verified(t) && in.existing != Import:
		return Unverified, ""
	}
	return "", ""
}

// verified reports whether the sender is who they claim. A workspace's mail server vouches for nobody in another.
func (in *intake) verified(t thread) bool {
	verdict := in.Verdict(in.ws.Mail.TrustedServer)
	return t.addressed && verdict != parse.Forged ||
		verdict == parse.Verified && (t.ticket == nil || t.ticket.Workspace == in.ws.Key)
}

// letter decides between a comment and a new ticket.
func (in *intake) letter(t thread, sender access.Actor) desk.Letter {
	topic, _ := in.Topic()
	l := desk.Letter{Author: sender, Title: in.Subject, Text: in.Text, Automatic: in.Automatic != ""}
	if in.existing == Import {
		l.Imported, l.Settled = cmp.Or(in.Date, time.Now()), in.seen
	}
	if l.Title == "" || topic == "" {
		first, _, _ := strings.Cut(strings.TrimSpace(in.Text), "\n")
		l.Title = cmp.Or(strings.TrimSpace(fmt.Sprintf("%.80s", first)), in.From, "—")
	}
	for _, f := range in.Files {
		l.Files = append(l.Files, desk.LetterFile{File: desk.File{Name: f.Name, Data: f.Data}, Inline: f.Inline})
	}
	if t.ticket == nil {
		return l
	}
	asStaff := t.asStaff(sender)
	grace := time.Duration(*in.ws.Mail.ReopenDays) * 24 * time.Hour
	late := t.ticket.State != desk.StateOpen && time.Since(t.ticket.Closed) >= grace
	if late && !asStaff && !l.Automatic && in.existing != Import {
		l.Follows, l.Title = t.ticket.ID, cmp.Or(strings.TrimSpace(numberTag.ReplaceAllString(topic, "")), l.Title)
		return l
	}
	l.Ticket, l.Reopens = t.ticket.ID, !asStaff
	l.Internal = t.internal || l.Automatic || asStaff && !in.verified(t)
	if !asStaff || !in.verified(t) {
		l.Author = access.Actor{
			Name: sender.Name, Roles: map[string][]access.Role{t.ticket.Workspace: {access.Requester}},
		}
	}
	return l
}

func (in *intake) fileLetter(ctx context.Context, l desk.Letter, t thread) (MailResult, error) {
	r := row{outcome: Ticket}
	r.facts.Verified, r.facts.Automatic, r.facts.Damaged = in.verified(t), l.Automatic, in.Damaged
	if l.Ticket != "" {
		r.outcome = Comment
		if !in.Forwarded() {
			l.Text, r.facts.Quote = parse.Fold(in.Text)
			r.facts.Quote = fmt.Sprintf("%.*s", maxQuote, r.facts.Quote)
		}
	}
	follow := notify.Thread{References: in.References, Index: in.ThreadIndex}
	follow.Subject, _ = in.Topic()
	if in.ID != "" {
		follow.References = append(slices.Clone(in.References), in.ID)
	}
	if l.Ticket == "" && l.Imported.IsZero() {
		var err error
		if l.Copy, err = in.colleagues(ctx); err != nil {
			return MailResult{}, err
		}
	}
	filed, err := in.desk.FileLetter(ctx, in.ws.Key, l, func(tx db.Tx, f desk.Filing) (err error) {
		r.entry, r.facts.Images, r.facts.LeftOut = f.Entry, nil, nil
		enclosed := map[string]string{}
		for i, file := range in.Files {
			if f.Files[i] == 0 {
				r.facts.LeftOut = append(r.facts.LeftOut, fmt.Sprintf("%.100s", file.Name))
				continue
			}
			enclosed[file.ContentID] = strconv.FormatInt(f.Files[i], 10)
			if file.Inline {
				r.facts.Images = append(r.facts.Images, f.Files[i])
			}
		}
		r.html = parse.Sanitise(in.HTML, func(id string) string { return enclosed[id] })
		r.facts.Formatted = strings.TrimSpace(r.html) != ""
		if follow.Silence, err = in.silence(ctx, tx, r.outcome); err != nil {
			return err
		}
		if err := in.record(ctx, tx, r); err != nil || in.author == "" || l.Automatic && l.Ticket != "" {
			return err
		}
		if !l.Automatic {
			if err := notify.Unblock(ctx, tx, in.From); err != nil {
				return err
			}
		}
		return notify.Follow(ctx, tx, f.Ticket.ID, in.author, follow)
	})
	if err != nil {
		return MailResult{}, err
	}
	return MailResult{Outcome: r.outcome, Ticket: &filed.Ticket.ID, Number: filed.Ticket.Number}, nil
}

// colleagues returns the requesters among a mail's recipients. Staff see the ticket anyway, and strangers are not
// added.
func (in *intake) colleagues(ctx context.Context) (names []string, err error) {
	for _, address := range in.Recipients {
		if in.Automatic != "" || slices.Contains([]string{in.From, in.ws.Mail.Address, in.options.From}, address) {
			continue
		}
		person, err := in.auth.Sender(ctx, in.ws.Key, address)
		if err != nil {
			return nil, err
		}
		if person.Can(in.ws.Key, access.Request) && !person.Can(in.ws.Key, access.WorkTasks) {
			names = append(names, person.Name)
		}
	}
	return names, nil
}

// silence returns why the sender gets no automatic mail about this ticket, if so.
func (in *intake) silence(ctx context.Context, r db.Reader, outcome Outcome) (notify.Reason, error) {
	if in.Unanswerable || in.existing != "" || in.Verdict(in.ws.Mail.TrustedServer) == parse.Forged {
		return notify.Automatic, nil
	}
	var day, hour int
	now := time.Now()
	err := r.QueryRow(ctx, `SELECT count(*), count(CASE WHEN received > $4 THEN 1 END) FROM (SELECT received
		FROM potok_mails WHERE workspace = $1 AND sender = $2 AND received > $3 AND outcome = 'ticket'
		ORDER BY received DESC LIMIT $5) recent`, in.ws.Key, in.From, now.Add(-24*time.Hour).UnixMilli(),
		now.Add(-time.Hour).UnixMilli(), receiptsPerDay).Scan(&day, &hour)
	if outcome == Ticket && (day >= receiptsPerDay || hour >= receiptsPerHour) {
		return notify.TooMany, err
	}
	return "", err
}

// fileBounce shows on its ticket that a mail of the desk was not delivered. Only the address
// that the mail went to is blocked, whatever the report claims.
func (in *intake) fileBounce(ctx context.Context, sent notify.SentMail) (MailResult, error) {
	report := in.Report
	if sent.Ticket == "" {
		err := in.db.Write(ctx, func(tx db.Tx) error {
			return notify.Bounce(ctx, tx, sent, report.Status, report.Diagnostic)
		})
		if err != nil {
			return MailResult{}, err
		}
		return in.setAside(ctx, Bounce, sent.Address+": "+report.Diagnostic)
	}
	filed, err := in.desk.FileBounce(ctx, sent.Ticket, sent.Address, report.Diagnostic,
		func(tx db.Tx, f desk.Filing) error {
			r := row{outcome: Comment, entry: f.Entry}
			r.facts.Automatic = true
			return errors.Join(in.record(ctx, tx, r), notify.Bounce(ctx, tx, sent, report.Status, report.Diagnostic))
		})
	if err != nil {
		return MailResult{}, err
	}
	return MailResult{Outcome: Comment, Ticket: &filed.Ticket.ID, Number: filed.Ticket.Number}, nil
}

// language guesses a newcomer's language. Where it cannot, the workspace's applies.
func (in *intake) language() string {
	cyrillic, latin := 0, 0
	for _, r := range fmt.Sprintf("%s %.2000s", in.Subject, in.Text) {
		if unicode.Is(unicode.Cyrillic, r) {
			cyrillic++
		} else if unicode.IsLetter(r) {
			latin++
		}
	}
	if 2*cyrillic > latin {
		return "ru"
	}
	if strings.HasPrefix(strings.ToLower(in.Field("Content-Language")), "en") {
		return "en"
	}
	return ""
}

var (
	longToken = regexp.MustCompile(`[A-Za-z0-9_-]{20,}`)
	// personalLink finds a token behind the server's address, also within a link that a mail scanner has rewritten.
	personalLink = regexp.MustCompile(`(/|%2[Ff])(answer|password)(#|%23)[A-Za-z0-9_-]{20,}`)
)

// hideLinks keeps a personal link that a mail repeats from the staff, who could otherwise approve or log in by it.
func (in *intake) hideLinks() {
	all := in.Text + in.HTML
	hadLink := slices.ContainsFunc(in.answers, func(m notify.SentMail) bool { return m.Secret })
	in.private = personalLink.MatchString(all) || hadLink && (in.Report != nil || longToken.MatchString(all))
	if in.private {
		in.Text, in.HTML = longToken.ReplaceAllString(in.Text, "…"), ""
	}
	if in.Report != nil {
		in.Files = nil
	}
}
