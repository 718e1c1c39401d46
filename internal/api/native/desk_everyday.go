package native

import (
	"context"
	"errors"
	"net/http"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/desk"
)

const ticketPath = "/workspaces/{key}/tickets/{id}"

type byCopy struct {
	ByTicket
	User string `path:"user" doc:"A user's name or, to add them, their e-mail address."`
}

// FileVisibility says who sees a file.
type FileVisibility struct {
	Internal bool `json:"internal" doc:"Only staff see it."`
}

func (a *API) everydayRoutes() {
	reply(a, op{
		id: "reopenTicket", route: "POST " + ticketPath + "/reopen", summary: "Reopen a ticket, with a new instance",
	},
		func(ctx context.Context, actor access.Actor, in *ByTicket) (*desk.Ticket, error) {
			return a.Desk.Reopen(ctx, actor, in.Workspace, in.ID)
		})
	reply(a,
		op{id: "moveTicket", route: "POST " + ticketPath + "/move", summary: "Change a ticket's type or workspace"},
		func(ctx context.Context, actor access.Actor, in *onTicket[desk.TicketMove]) (*desk.Ticket, error) {
			return a.Desk.MoveTicket(ctx, actor, in.Workspace, in.ID, in.Body)
		})
	reply(a, op{
		id: "mergeTicket", route: "POST " + ticketPath + "/merge", summary: "Merge a duplicate into another ticket",
	},
		func(ctx context.Context, actor access.Actor, in *onTicket[desk.TicketMerge]) (*desk.Ticket, error) {
			return a.Desk.Merge(ctx, actor, in.Workspace, in.ID, in.Body)
		})
	reply(a, op{id: "rateTicket", route: "PUT " + ticketPath + "/rating", summary: "Rate one's own resolved ticket"},
		func(ctx context.Context, actor access.Actor, in *onTicket[desk.NewRating]) (*desk.Ticket, error) {
			return a.Desk.Rate(ctx, actor, in.Workspace, in.ID, in.Body)
		})
	reply(a, op{id: "addToCopy", route: "PUT " + ticketPath + "/copy/{user}", summary: "Put a person in copy"},
		func(ctx context.Context, actor access.Actor, in *byCopy) (*desk.Ticket, error) {
			return a.Desk.AddToCopy(ctx, actor, in.Workspace, in.ID, in.User)
		})
	act(a,
		op{id: "removeFromCopy", route: "DELETE " + ticketPath + "/copy/{user}", summary: "Take a person out of copy"},
		func(ctx context.Context, actor access.Actor, in *byCopy) error {
			return a.Desk.RemoveFromCopy(ctx, actor, in.Workspace, in.ID, in.User)
		})
	act(a, op{id: "setAttachmentVisibility", route: "PATCH " + ticketPath + "/attachments/{attachment}",
		summary: "Hide a file from the requester, or show it"},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByTicket
			Attachment int64 `path:"attachment"`
			Body       FileVisibility
		}) error {
			return a.Desk.SetFileInternal(ctx, actor, in.Workspace, in.ID, in.Attachment, in.Body.Internal)
		})
	reply(a, op{id: "listTags", route: "GET /workspaces/{key}/tags", summary: "List the tags in use, commonest first"},
		func(ctx context.Context, actor access.Actor, in *InWorkspace) (Page[desk.TagCount], error) {
			return whole(a.Desk.Tags(ctx, actor, in.Workspace))
		})
	reply(a, op{id: "changeTickets", route: "PATCH /workspaces/{key}/tickets", summary: "Change many tickets"},
		a.changeTickets)
	a.ticketLinkRoutes()
	a.savedRoutes(desk.SavedReply, "replies", "Reply", "Replies")
	a.savedRoutes(desk.SavedView, "views", "View", "Views")
}

// TicketOutcome is what became of one of many tickets.
type TicketOutcome struct {
	Ticket  string   `json:"ticket"`
	Problem *Problem `json:"problem,omitempty" doc:"Why it was not changed."`
}

func (a *API) changeTickets(
	ctx context.Context, actor access.Actor, in *inWorkspace[desk.BulkChange],
) (Page[TicketOutcome], error) {
	faults, err := a.Desk.ChangeTickets(ctx, actor, in.Workspace, in.Body)
	outcomes := make([]TicketOutcome, len(faults))
	for i, refusal := range faults {
		outcomes[i].Ticket = in.Body.Tickets[i]
		if refusal != nil {
			outcomes[i].Problem, _ = errors.AsType[*Problem](explain(ctx, refusal))
		}
	}
	return whole(outcomes, err)
}

func (a *API) ticketLinkRoutes() {
	reply(a, op{id: "listTicketLinks", route: "GET " + ticketPath + "/links", summary: "List the linked tickets"},
		func(ctx context.Context, actor access.Actor, in *ByTicket) (Page[desk.TicketLink], error) {
			return whole(a.Desk.Links(ctx, actor, in.Workspace, in.ID))
		})
	act(a, op{id: "linkTicket", route: "POST " + ticketPath + "/links", summary: "Link a ticket with another"},
		func(ctx context.Context, actor access.Actor, in *onTicket[desk.NewTicketLink]) error {
			return a.Desk.Link(ctx, actor, in.Workspace, in.ID, in.Body)
		})
	act(a, op{id: "unlinkTicket", route: "DELETE " + ticketPath + "/links/{other}", summary: "Remove a link"},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByTicket
			Other string `path:"other" doc:"The other ticket's id."`
		}) error {
			return a.Desk.Unlink(ctx, actor, in.Workspace, in.ID, in.Other)
		})
}

func (a *API) savedRoutes(kind desk.SavedKind, segment, one, many string) {
	path, noun := "/workspaces/{key}/"+segment, "saved "+string(kind)
	reply(a, op{id: "listSaved" + many, route: "GET " + path, summary: "List one's own and the shared " + segment},
		func(ctx context.Context, actor access.Actor, in *InWorkspace) (Page[desk.Saved], error) {
			return whole(a.Desk.SavedItems(ctx, actor, in.Workspace, kind))
		})
	reply(a, op{id: "createSaved" + one, route: "POST " + path, summary: "Add a " + noun, status: http.StatusCreated},
		func(ctx context.Context, actor access.Actor, in *inWorkspace[desk.Saved]) (desk.Saved, error) {
			in.Body.ID = 0
			return a.Desk.Save(ctx, actor, in.Workspace, kind, in.Body)
		})
	reply(a, op{id: "putSaved" + one, route: "PUT " + path + "/{id}", summary: "Replace a " + noun},
		func(ctx context.Context, actor access.Actor, in *inWorkspaceByID[desk.Saved]) (desk.Saved, error) {
			in.Body.ID = in.ID
			return a.Desk.Save(ctx, actor, in.Workspace, kind, in.Body)
		})
	act(a, op{id: "deleteSaved" + one, route: "DELETE " + path + "/{id}", summary: "Delete a " + noun},
		func(ctx context.Context, actor access.Actor, in *InWorkspaceByID) error {
			return a.Desk.DeleteSaved(ctx, actor, in.Workspace, kind, in.ID)
		})
}
