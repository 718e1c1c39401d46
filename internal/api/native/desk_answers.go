package native

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/desk"
)

// LinkToken is the part of a mail's link that follows the #. It travels in a body, so that no log has it.
type LinkToken struct {
	Token string `json:"token" maxLength:"100"`
}

// LinkFile names a file on the page of a link.
type LinkFile struct {
	LinkToken
	Attachment int64 `json:"attachment"`
}

// answerRoutes serve those who hold a task, and cannot open its ticket or have not logged in.
func (a *API) answerRoutes() {
	raw(a, op{id: "getInboxTaskFile", route: "GET /inbox/{id}/attachments/{attachment}",
		summary: "Download a file of a task's summary"},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByInboxTask
			Attachment int64 `path:"attachment"`
		}) (*download, error) {
			file, err := a.Desk.TaskFile(ctx, actor, in.ID, in.Attachment)
			return newDownload(file.Name, file.Type, file.Data), err
		})
	reply(a, op{id: "attachToInboxTask", route: "POST /inbox/{id}/attachments", summary: "Add files to a task's ticket",
		status: http.StatusCreated},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByInboxTask
			RawBody huma.MultipartFormFiles[attachmentUpload]
		}) (Page[desk.TicketAttachment], error) {
			files, err := deskFiles(in.RawBody.Data().Files)
			if err != nil {
				return Page[desk.TicketAttachment]{}, err
			}
			return whole(a.Desk.AttachToTask(ctx, actor, in.ID, files))
		})
	reply(a, op{id: "readAnswerLink", route: "POST /answers/read", public: true,
		summary: "Get the task or the ticket behind a link in a mail; it changes nothing"},
		func(ctx context.Context, _ access.Actor, in *body[LinkToken]) (*desk.AnswerPage, error) {
			return a.Desk.ReadLink(ctx, in.Body.Token)
		})
	raw(a, op{
		id: "getAnswerLinkFile", route: "POST /answers/file", summary: "Download a file behind a link", public: true,
	},
		func(ctx context.Context, _ access.Actor, in *body[LinkFile]) (*download, error) {
			file, err := a.Desk.LinkFile(ctx, in.Body.Token, in.Body.Attachment)
			return newDownload(file.Name, file.Type, file.Data), err
		})
	act(a, op{
		id: "answerByLink", route: "POST /answers", summary: "Complete a task or rate a ticket by a link", public: true,
	},
		func(ctx context.Context, _ access.Actor, in *body[desk.LinkAnswer]) error {
			return a.Desk.AnswerLink(ctx, in.Body)
		})
}
