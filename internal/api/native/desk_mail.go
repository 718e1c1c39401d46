package native

import (
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk/mail"
)

const rfc822 = "message/rfc822"

// MailSenders is the schema of [desk.MailSenders].
type MailSenders struct{}

// Schema implements [huma.SchemaProvider].
func (MailSenders) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Description: `"members", "anyone", or a list of domains.`, OneOf: []*huma.Schema{
		{Type: huma.TypeString}, {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}}}}
}

func rfc822Content() map[string]*huma.MediaType {
	return map[string]*huma.MediaType{rfc822: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
}

// originalRoute adds a route that sends a mail as a file.
func originalRoute[I any](
	a *API, id, path string, open func(context.Context, access.Actor, *I) (io.Reader, int64, error),
) {
	raw(a, op{id: id, route: "GET " + path, summary: "Download a mail as it arrived"},
		func(ctx context.Context, actor access.Actor, in *I) (*huma.StreamResponse, error) {
			r, number, err := open(ctx, actor, in)
			return &huma.StreamResponse{Body: func(reply huma.Context) {
				file := newDownload(fmt.Sprintf("mail-%d.eml", number), rfc822, nil)
				reply.SetHeader("Content-Type", file.ContentType)
				reply.SetHeader("Content-Disposition", file.Disposition)
				reply.SetHeader("Content-Security-Policy", file.Policy)
				if _, err := io.Copy(reply.BodyWriter(), r); err != nil {
					panic(http.ErrAbortHandler) // so that a part does not pass for the whole
				}
			}}, err
		})
	a.Document().Paths[Prefix+path].Get.Responses["200"].Content = rfc822Content()
}

type byEntry struct {
	ByTicket
	Entry int64 `path:"entry" minimum:"1"`
}

func (a *API) mailRoutes() {
	reply(a, op{id: "takeMail", route: "POST /workspaces/{key}/mail", summary: "Hand a mail over", streams: true},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspace
			WithRequest
		}) (mail.MailResult, error) {
			// A form or JSON is a mistake, which must not become an unreadable mail.
			kind, _, _ := mime.ParseMediaType(in.request.Header.Get("Content-Type"))
			if kind == "multipart/form-data" || kind == "application/json" {
				return mail.MailResult{}, invalid("send the mail itself as the body, with Content-Type: message/rfc822")
			}
			return a.Mail.Take(ctx, actor, in.Workspace, in.request.Body)
		})
	a.Document().Paths[Prefix+"/workspaces/{key}/mail"].Post.RequestBody = &huma.RequestBody{Content: rfc822Content()}

	const entry = "/workspaces/{key}/tickets/{id}/timeline/{entry}"
	reply(a, op{id: "getFormattedMail", route: "GET " + entry + "/mail", summary: "Get the HTML of an entry's mail"},
		func(ctx context.Context, actor access.Actor, in *byEntry) (mail.FormattedMail, error) {
			return a.Mail.Formatted(ctx, actor, in.Workspace, in.ID, in.Entry)
		})
	originalRoute(a, "getOriginalMail", entry+"/original",
		func(ctx context.Context, actor access.Actor, in *byEntry) (io.Reader, int64, error) {
			r, err := a.Mail.Original(ctx, actor, in.Workspace, in.ID, in.Entry)
			return r, in.Entry, err
		})

	const aside = "/workspaces/{key}/mail/set-aside"
	reply(a,
		op{id: "listSetAsideMail", route: "GET " + aside, summary: "List the mail that was set aside, newest first"},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspace
			Paging
		}) (Page[mail.AsideMail], error) {
			return paged(in.Paging, func(m mail.AsideMail) int64 { return m.ID },
				func(p auth.Page[int64]) ([]mail.AsideMail, error) {
					return a.Mail.SetAside(ctx, actor, in.Workspace, p)
				})
		})
	originalRoute(a, "getSetAsideMail", aside+"/{id}/original",
		func(ctx context.Context, actor access.Actor, in *InWorkspaceByID) (io.Reader, int64, error) {
			r, err := a.Mail.AsideOriginal(ctx, actor, in.Workspace, in.ID)
			return r, in.ID, err
		})
	reply(a, op{id: "releaseMail", route: "POST " + aside + "/{id}/release", summary: "File a mail that was set aside"},
		func(ctx context.Context, actor access.Actor, in *InWorkspaceByID) (mail.MailResult, error) {
			return a.Mail.ReleaseMail(ctx, actor, in.Workspace, in.ID)
		})
	act(a,
		op{id: "deleteSetAsideMail", route: "DELETE " + aside + "/{id}", summary: "Delete a mail that was set aside"},
		func(ctx context.Context, actor access.Actor, in *InWorkspaceByID) error {
			return a.Mail.DeleteMail(ctx, actor, in.Workspace, in.ID)
		})
}

func (a *API) mailboxRoutes() {
	const boxes = " /workspaces/{key}/mailboxes"
	reply(a, op{id: "listMailboxes", route: "GET" + boxes, summary: "List the mailboxes with their health"},
		func(ctx context.Context, actor access.Actor, in *InWorkspace) (Page[mail.Mailbox], error) {
			return whole(a.Mail.Mailboxes(ctx, actor, in.Workspace))
		})
	reply(a, op{id: "connectMailbox", route: "POST" + boxes, summary: "Connect a mailbox", status: http.StatusCreated},
		func(ctx context.Context, actor access.Actor, in *inWorkspace[mail.MailboxInput]) (mail.Mailbox, error) {
			return a.Mail.SaveMailbox(ctx, actor, in.Workspace, 0, in.Body)
		})
	reply(a, op{
		id: "testMailbox", route: "POST" + boxes + "/test", summary: "Try a mailbox's settings without saving them",
	},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspace
			ID   int64 `query:"id" doc:"A saved mailbox whose secrets fill in."`
			Body mail.MailboxInput
		}) (mail.MailboxTest, error) {
			return a.Mail.TestMailbox(ctx, actor, in.Workspace, in.ID, in.Body)
		})
	reply(a, op{id: "updateMailbox", route: "PUT" + boxes + "/{id}", summary: "Change a mailbox, and read it at once"},
		func(ctx context.Context, actor access.Actor, in *inWorkspaceByID[mail.MailboxInput]) (mail.Mailbox, error) {
			return a.Mail.SaveMailbox(ctx, actor, in.Workspace, in.ID, in.Body)
		})
	act(a, op{id: "deleteMailbox", route: "DELETE" + boxes + "/{id}", summary: "Stop reading a mailbox"},
		func(ctx context.Context, actor access.Actor, in *InWorkspaceByID) error {
			return a.Mail.DeleteMailbox(ctx, actor, in.Workspace, in.ID)
		})
	reply(a, op{id: "beginMailboxConsent", route: "POST" + boxes + "/{id}/consent",
		summary: "Get the OAuth provider's page on which to sign in to a mailbox"},
		func(ctx context.Context, actor access.Actor, in *InWorkspaceByID) (mail.MailboxConsent, error) {
			return a.Mail.BeginConsent(ctx, actor, in.Workspace, in.ID)
		})
	act(a, op{id: "finishMailboxConsent", route: "PUT" + boxes + "/{id}/consent", summary: "Finish that sign-in"},
		func(ctx context.Context, actor access.Actor, in *inWorkspaceByID[mail.ConsentCode]) error {
			return a.Mail.FinishConsent(ctx, actor, in.Workspace, in.ID, in.Body)
		})
}
