package demo

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/value"
)

// story is a ticket and what people have done with it.
type story struct {
	// HoursAgo is when it was opened, and Hours how long its steps took.
	HoursAgo, Hours time.Duration
	Ticket          desk.NewTicket
	Steps           []struct {
		By       string
		Complete value.Vars
		Comment  *desk.NewTicketComment
		Cancel   bool
	}
}

// tell opens the tickets in order, so that their numbers follow their dates, and then works them side by side.
func (d Demo) tell(ctx context.Context, stories []story) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range stories {
		assignee := s.Ticket.Assignee
		s.Ticket.Assignee = ""
		t, err := d.Desk.CreateTicket(ctx, actor(s.Ticket.Requester), Workspace, s.Ticket)
		group.Go(func() error {
			if err == nil {
				err = d.play(ctx, t.ID, assignee, s)
			}
			if err != nil {
				return fmt.Errorf("ticket %q: %w", s.Ticket.Title, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (d Demo) play(ctx context.Context, id, assignee string, s story) error {
	tasks, err := d.settle(ctx, id)
	if err == nil && assignee != "" {
		_, err = d.Desk.UpdateTicket(ctx, actor(assignee), Workspace, id, desk.TicketChange{Assignee: &assignee})
	}
	for _, step := range s.Steps {
		switch by := actor(step.By); {
		case err != nil:
		case step.Cancel:
			_, err = d.Desk.CancelTicket(ctx, by, Workspace, id)
		case step.Comment != nil:
			_, err = d.Desk.Comment(ctx, by, Workspace, id, *step.Comment)
		case len(tasks) == 0:
			err = fmt.Errorf("it has no task for %s", step.By)
		default:
			if err = d.Desk.Complete(ctx, by, tasks[0].ID, step.Complete); err == nil {
				tasks, err = d.settle(ctx, id)
			}
		}
	}
	if err == nil && len(tasks) > 0 && tasks[0].Element == "fix" {
		err = d.Desk.Claim(ctx, actor("agent"), tasks[0].ID)
	}
	if err != nil {
		return err
	}
	return d.Desk.Backdate(ctx, Workspace, id, time.Now().Add(-s.HoursAgo*time.Hour), s.Hours*time.Hour)
}

// settle waits until it is a person's turn, and returns the ticket's tasks.
func (d Demo) settle(ctx context.Context, id string) ([]desk.InboxTask, error) {
	for tick := time.Tick(25 * time.Millisecond); ; <-tick {
		t, err := d.Desk.Ticket(ctx, actor("agent"), Workspace, id)
		if err != nil {
			return nil, err
		}
		tasks, err := d.Desk.Tasks(ctx, actor("agent"), Workspace, id)
		if err != nil || len(tasks) > 0 || t.State != desk.StateOpen || t.ProcessKey == "" || t.Incident != "" ||
			t.Status == "Waiting for requester" {
			return tasks, err
		}
	}
}
