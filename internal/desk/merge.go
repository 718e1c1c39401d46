package desk

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/outbox"
	"github.com/potok/potok/internal/fault"
)

// TicketMerge names the ticket that another duplicates.
type TicketMerge struct {
	Into string `json:"into" doc:"The id or the number of an open ticket in the same workspace."`
	Copy bool   `json:"copy,omitempty" doc:"Put the duplicate's requester, and those in its copy, in copy there."`
}

// Merge cancels a duplicate, and copies its text, comments, files and tags to the ticket that stays, which it
// returns. What another requester wrote arrives as internal.
func (d *Desk) Merge(ctx context.Context, actor access.Actor, workspace, id string, m TicketMerge) (*Ticket, error) {
	ws, duplicate, err := d.openTicket(ctx, actor, workspace, id)
	if err != nil {
		return nil, err
	}
	_, kept, err := d.openTicket(ctx, actor, workspace, typedNumber(m.Into))
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(duplicate.allowWork(actor), kept.allowWork(actor)); err != nil {
		return nil, err
	}
	var done bool
	err = d.write(ctx, ws, actor.Name, func(e *edit) error {
		err := e.change(duplicate.ID, func(t *Ticket) error {
			if duplicate, done = t, t.mergedInto == kept.key; done {
				return nil
			}
			return e.closeAsDuplicate(t, kept)
		})
		if err != nil || done {
			return err
		}
		return e.change(kept.ID, func(t *Ticket) error {
			kept = t
			return e.absorb(t, duplicate, m.Copy)
		})
	})
	return d.shown(ctx, actor, kept, err)
}

func (e *edit) closeAsDuplicate(t, kept *Ticket) error {
	wider := len(t.StaffGroups) > 0 && (len(kept.StaffGroups) == 0 || len(without(kept.StaffGroups, t.StaffGroups)) > 0)
	switch {
	case t.mergedInto != 0:
		return fault.New(fault.ErrState, "ticket %d has been merged into another; go on there", t.Number)
	case wider:
		return fault.New(fault.ErrState, "more people see ticket %d than ticket %d; give them one type first",
			kept.Number, t.Number)
	}
	if err := e.link(t, kept, LinkDuplicates); err != nil {
		return err
	}
	t.mergedInto, t.Merged = kept.key, true
	_, err := e.tx.Exec(e.ctx, "UPDATE potok_tickets SET merged_into = $2 WHERE key = $1", t.key, kept.key)
	err = cmp.Or(err, e.note(t, TicketEvent{Kind: "merged", Text: strconv.FormatInt(kept.Number, 10)}))
	if err != nil || t.State != StateOpen {
		return err
	}
	t.end(StateCancelled, statusDuplicate, e.now)
	t.followed = false
	return e.withdraw(t, outbox.Cancel)
}

func (e *edit) absorb(t, duplicate *Ticket, inCopy bool) error {
	if t.State != StateOpen {
		return fault.New(fault.ErrState, "ticket %d is closed; reopen it, or merge the other way", t.Number)
	}
	hidden := duplicate.Requester != t.Requester || len(without(t.Copy, duplicate.Copy)) > 0
	entry := TicketEvent{Kind: "absorbed", Text: strconv.FormatInt(duplicate.Number, 10), Internal: hidden}
	if err := e.note(t, entry); err != nil {
		return err
	}
	const insert = "INSERT INTO potok_ticket_events (ticket, time, kind, actor, rule, internal, changes, " +
		"text, answers, plain) "
	var b db.Batch
	b.Exec(insert+"VALUES ($1, $2, 'comment', $3, '', $4, 'null', $5, 'null', $6)", t.key, millis(duplicate.Created),
		duplicate.Requester, hidden, strings.TrimSpace(duplicate.Title+"\n\n"+duplicate.Description), duplicate.Plain)
	b.Exec(insert+`SELECT $1, time, kind, actor, rule, internal OR $3, changes, text, answers, plain
		FROM potok_ticket_events WHERE ticket = $2 AND kind = 'comment' ORDER BY id`, t.key, duplicate.key, hidden)
	if err := e.tx.Send(e.ctx, &b); err != nil {
		return err
	}
	if err := e.copyAttachments(t, duplicate, hidden); err != nil {
		return err
	}
	tags := without(duplicate.Tags, t.Tags)
	if err := e.changeTags(t, tags[:min(len(tags), maxTags-len(t.Tags))], nil); err != nil {
		return err
	}
	if inCopy {
		if err := e.setCopy(t, slices.Concat(t.Copy, duplicate.Copy, []string{duplicate.Requester})); err != nil {
			return err
		}
	}
	// Merging one's own request into another's does not make one its approver.
	return cmp.Or(e.relabel(t, labelRequested, nil, []string{duplicate.Requester}), e.reviewApprovals(t), e.reindex(t))
}
