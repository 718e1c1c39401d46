package native

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/value"
)

// ByInboxTask is the input of a route for one task of the inbox.
type ByInboxTask struct {
	ID int64 `path:"id" minimum:"1"`
}

// InboxAssignment names a task's new holder.
type InboxAssignment struct {
	Assignee string `json:"assignee" doc:"Empty is nobody."`
}

// InboxCompletion is what a person has filled in.
type InboxCompletion struct {
	Variables value.Vars `json:"variables,omitempty"`
	Next      string     `json:"next,omitempty" doc:"That of one of the task's ways."`
}

func (a *API) inboxRoutes() {
	reply(a, op{
		id: "listInbox", route: "GET /inbox",
		summary: "List the caller's tasks in all workspaces, by priority and due time",
	},
		func(ctx context.Context, actor access.Actor, in *struct {
			desk.InboxFilter
			Paging
			Counting
		}) (Page[desk.InboxTask], error) {
			page, err := paged(in.Paging, desk.InboxTask.Position,
				func(p auth.Page[desk.InboxPosition]) ([]desk.InboxTask, error) {
					return a.Desk.Inbox(ctx, actor, in.InboxFilter, p)
				})
			return counted(page, err, in.Counting, func() (int64, error) {
				return a.Desk.CountInbox(ctx, actor, in.InboxFilter)
			})
		})
	reply(a, op{id: "listInboxTickets", route: "GET /inbox/tickets",
		summary: "List the caller's tickets that have no task for them, and those with a requester's late reply"},
		func(ctx context.Context, actor access.Actor, in *struct {
			desk.InboxFilter
			Paging
			Counting
		}) (Page[*desk.Ticket], error) {
			page, err := paged(in.Paging, (*desk.Ticket).InboxPosition,
				func(p auth.Page[desk.InboxPosition]) ([]*desk.Ticket, error) {
					return a.Desk.InboxTickets(ctx, actor, in.InboxFilter, p)
				})
			return counted(page, err, in.Counting, func() (int64, error) {
				return a.Desk.CountInboxTickets(ctx, actor, in.InboxFilter)
			})
		})
	act(a, op{id: "dismissTicketReply", route: "DELETE /workspaces/{key}/tickets/{id}/reply",
		summary: "Take a requester's late reply out of the inbox without an answer"},
		func(ctx context.Context, actor access.Actor, in *ByTicket) error {
			return a.Desk.DismissReply(ctx, actor, in.Workspace, in.ID)
		})
	reply(a, op{id: "getInboxTask", route: "GET /inbox/{id}", summary: "Get a task with its variables and form"},
		func(ctx context.Context, actor access.Actor, in *ByInboxTask) (*desk.InboxTaskDetail, error) {
			return a.Desk.Task(ctx, actor, in.ID)
		})
	act(a, op{id: "claimInboxTask", route: "POST /inbox/{id}/claim", summary: "Take a task that nobody holds"},
		func(ctx context.Context, actor access.Actor, in *ByInboxTask) error {
			return a.Desk.Claim(ctx, actor, in.ID)
		})
	act(a, op{id: "releaseInboxTask", route: "POST /inbox/{id}/release", summary: "Give a task back to its candidates"},
		func(ctx context.Context, actor access.Actor, in *ByInboxTask) error {
			return a.Desk.Assign(ctx, actor, in.ID, "")
		})
	act(a, op{id: "assignInboxTask", route: "POST /inbox/{id}/assign", summary: "Hand a task to someone"},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByInboxTask
			Body InboxAssignment
		}) error {
			return a.Desk.Assign(ctx, actor, in.ID, in.Body.Assignee)
		})
	act(a, op{id: "completeInboxTask", route: "POST /inbox/{id}/complete", summary: "Complete a task"},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByInboxTask
			Body *InboxCompletion
		}) error {
			filled := orZero(in.Body)
			return a.Desk.CompleteBy(ctx, actor, in.ID, filled.Next, filled.Variables)
		})
}
