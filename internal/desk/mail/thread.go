package mail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/notify"
	"github.com/potok/potok/internal/fault"
)

// thread is the ticket that a mail answers. The zero thread is none.
type thread struct {
	ticket *desk.Ticket
	// addressed says that the mail has the key of one that the desk sent to this very address.
	addressed bool
	// internal says that it answers, and so may quote, what the requester does not see.
	internal bool
}

// asStaff reports whether the sender's words would count as the desk's answer.
func (t thread) asStaff(sender access.Actor) bool {
	return t.ticket != nil && t.ticket.Requester != sender.Name && t.ticket.Staff(sender)
}

// divertedTo reports whether a merge has led a reply from the ticket that it meant to one that the sender does
// not follow, and whose requester it was not written for.
func divertedTo(t *desk.Ticket, meant string, sender access.Actor) bool {
	return t.ID != meant && sender.Name != t.Requester && !slices.Contains(t.Copy, sender.Name)
}

// latestFirst puts first the mails that stand last in References.
func latestFirst(sent []notify.SentMail, references []string) []notify.SentMail {
	all := strings.ToLower(fmt.Sprint(references))
	slices.SortStableFunc(sent, func(a, b notify.SentMail) int {
		return cmp.Compare(strings.LastIndex(all, b.Key), strings.LastIndex(all, a.Key))
	})
	return sent
}

var (
	numberTag  = regexp.MustCompile(`\[\s*#(\d{1,15})\s*\]`)
	bareNumber = regexp.MustCompile(`#(\d{1,15})\b`)
)

const mailsWithTickets = ` FROM potok_mails m JOIN potok_ticket_events e ON e.id = m.entry
	JOIN potok_tickets t ON t.key = e.ticket `

// findThread tries the desk's own key, which admits whoever has it. The other
// clues can be guessed, and admit only those who are on the ticket already.
func (in *intake) findThread(ctx context.Context, sender access.Actor) (thread, error) {
	for _, sent := range in.answers {
		t, err := in.desk.ThreadTicket(ctx, sent.Ticket)
		if errors.Is(err, fault.ErrNotFound) {
			continue
		} else if err != nil {
			return thread{}, err
		}
		found := thread{ticket: t, internal: sent.Internal || divertedTo(t, sent.Ticket, sender)}
		found.addressed = slices.ContainsFunc(in.answers, func(m notify.SentMail) bool {
			return m.Ticket == sent.Ticket && m.Address == in.From && m.Recipient == sender.Name
		})
		if t.Workspace == in.ws.Key || found.addressed {
			return found, nil
		}
	}
	candidates, err := in.candidates(ctx)
	if err != nil {
		return thread{}, err
	}
	for _, c := range candidates {
		t, err := in.desk.ThreadTicket(ctx, c.ticket)
		if err != nil {
			return thread{}, err
		}
		takesPart, err := in.desk.TakesPart(ctx, t, sender.Name)
		if err != nil {
			return thread{}, err
		}
		if t.Workspace == in.ws.Key && (takesPart || slices.Contains(c.facts.Recipients, in.From)) {
			// With no key, nothing tells whether staff are answering an internal comment.
			found := thread{ticket: t}
			found.internal = c.internal || divertedTo(t, c.ticket, sender) ||
				found.asStaff(sender) && c.facts.From == ""
			return found, nil
		}
	}
	return thread{}, nil
}

// candidate is a ticket that a mail may mean, and the earlier mail that points to it, if one does.
type candidate struct {
	ticket   string
	internal bool
	facts    facts
}

// candidates are found by the ids of earlier mails, by a number in the subject, and by the subject itself.
func (in *intake) candidates(ctx context.Context) ([]candidate, error) {
	scan := func(row db.Row) (c candidate, err error) {
		err = row.Scan(&c.ticket, &c.internal, jsonColumn{&c.facts})
		return c, err
	}
	const selectMails = "SELECT t.id, e.internal, m.facts" + mailsWithTickets + "WHERE m.workspace = $1 AND "
	all, err := db.All(ctx, in.db, scan, selectMails+in.db.In("m.message_id", "$2")+" ORDER BY m.id DESC LIMIT 5",
		in.ws.Key, in.References)
	if err != nil || in.existing == Import { // an old mail's number is of another desk
		return all, err
	}
	topic, isReply := in.Topic()
	number := numberTag.FindStringSubmatch(in.Subject)
	if number == nil && isReply {
		number = bareNumber.FindStringSubmatch(in.Subject)
	}
	if number != nil {
		t, err := in.desk.Ticket(ctx, access.System, in.ws.Key, number[1])
		if err == nil {
			all = append(all, candidate{ticket: t.ID})
		} else if !errors.Is(err, fault.ErrNotFound) {
			return nil, err
		}
	}
	if !isReply || topic == "" {
		return all, nil
	}
	own, err := db.All(ctx, in.db, scan, selectMails+`m.sender = $2 AND m.topic = $3 AND m.outcome = 'ticket'
		ORDER BY m.received DESC LIMIT 1`, in.ws.Key, in.From, topic)
	return append(all, own...), err
}
