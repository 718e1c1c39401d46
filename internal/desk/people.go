package desk

import (
	"context"
	"errors"
	"fmt"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// part is what a person is to a ticket, with the right that this takes.
type part struct {
	name  fault.Term
	needs access.Action
	role  access.Role
}

var (
	asRequester = part{fault.Term("requester"), access.Request, access.Requester}
	asAssignee  = part{fault.Term("assignee"), access.WorkTasks, access.Agent}
)

// needPerson returns the stored spelling of a user's name, if they can play a part in a workspace. Empty is nobody.
func (d *Desk) needPerson(ctx context.Context, r db.Reader, workspace string, as part, typed string) (string, error) {
	if !d.options.CheckPeople || typed == "" {
		return typed, nil
	}
	person, err := d.auth.Lookup(ctx, r, typed)
	if err != nil && !errors.Is(err, auth.ErrNoUser) {
		return "", err
	}
	if !person.Can(workspace, as.needs) {
		// One message for all causes, so that it does not tell who has an account elsewhere.
		return "", invalid("the %s %.80q is not an active user who may %s in workspace %q; "+
			"check the user name, or give them the role %s", as.name, typed, fault.Term(as.needs), workspace, as.role)
	}
	return person.Name, nil
}

// checkAssignee looks only at a new assignee, so that a ticket whose assignee has left can still be edited.
func (e *edit) checkAssignee(t *Ticket, previous string) error {
	if t.Assignee == previous {
		return nil
	}
	name, err := e.needPerson(e.ctx, e.tx, e.ws.Key, asAssignee, t.Assignee)
	if err != nil {
		return err
	}
	t.Assignee = name
	if name == "" || len(t.StaffGroups) == 0 {
		return nil
	}
	person, err := e.rightsOf(name)
	if err == nil && !t.Staff(person) {
		return invalid("the assignee %q is in none of the groups who see this type of ticket", name)
	}
	return err
}

// needTaskAssignee admits any member of the workspace, since a task's holder needs no agent's role.
func (d *Desk) needTaskAssignee(ctx context.Context, workspace, typed string) (string, error) {
	return d.needPerson(ctx, d.db, workspace, part{asAssignee.name, access.Request, access.Requester}, typed)
}

// CheckTaskAssignee refuses a user who could not open a task of the ticket with
// an id, and returns their name as it is stored. Without such a ticket, anyone will do.
func (d *Desk) CheckTaskAssignee(ctx context.Context, workspace, ticket, user string) (string, error) {
	err := d.db.QueryRow(ctx, "SELECT id FROM potok_tickets WHERE "+ticketByID,
		ticket, workspace).Scan(new(string))
	if errors.Is(err, db.ErrNoRows) {
		return user, nil
	}
	if err != nil {
		return "", fmt.Errorf("read the task's ticket: %w", err)
	}
	return d.needTaskAssignee(ctx, workspace, user)
}
