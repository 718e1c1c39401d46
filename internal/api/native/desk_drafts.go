package native

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/drafts"
	"github.com/potok/potok/internal/engine/catalog"
)

type workspaceUpload struct {
	Resources []huma.FormFile `form:"resources" required:"true" doc:"BPMN, DMN and form files."`
}

func deskFiles(parts []huma.FormFile) ([]desk.File, error) {
	files, err := readFiles(parts)
	return each(files, func(f catalog.File) desk.File { return desk.File{Name: f.Name, Data: f.Data} }), err
}

// DraftRevision names the revision that the caller has seen.
type DraftRevision struct {
	Revision int64 `json:"revision,omitempty" doc:"If it is given and no longer the latest, the answer is 409."`
}

func (a *API) draftRoutes() {
	a.checkRoutes()
	reply(a, op{
		id: "deployToWorkspace", route: "POST /workspaces/{key}/deployments",
		summary: "Check files and deploy them to a workspace's engine", status: http.StatusCreated,
	},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspace
			RawBody huma.MultipartFormFiles[workspaceUpload]
		}) (desk.Publication, error) {
			files, err := deskFiles(in.RawBody.Data().Resources)
			if err != nil {
				return desk.Publication{}, err
			}
			return a.Drafts.Deploy(ctx, actor, in.Workspace, files)
		})
	reply(a, op{id: "listDrafts", route: "GET /workspaces/{key}/drafts", summary: "List drafts by name"},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspace
			Paging
		}) (Page[drafts.Draft], error) {
			return paged(in.Paging, func(d drafts.Draft) string { return d.Name },
				func(p auth.Page[string]) ([]drafts.Draft, error) {
					return a.Drafts.List(ctx, actor, in.Workspace, p)
				})
		})
	reply(a, op{
		id: "createDraft", route: "POST /workspaces/{key}/drafts", summary: "Create a draft",
		status: http.StatusCreated,
	},
		func(ctx context.Context, actor access.Actor, in *inWorkspace[drafts.NewDraft]) (drafts.Draft, error) {
			return a.Drafts.Create(ctx, actor, in.Workspace, in.Body)
		})
	reply(a, op{id: "getDraft", route: "GET /workspaces/{key}/drafts/{id}", summary: "Get a draft with its content"},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspaceByID
			Revision int64 `query:"revision" minimum:"1" doc:"By default, the latest."`
		}) (drafts.Draft, error) {
			return a.Drafts.Get(ctx, actor, in.Workspace, in.ID, in.Revision)
		})
	reply(a, op{
		id: "saveDraft", route: "PUT /workspaces/{key}/drafts/{id}",
		summary: "Save a new revision of a draft, or rename it",
	},
		func(ctx context.Context, actor access.Actor, in *inWorkspaceByID[drafts.DraftChange]) (drafts.Draft, error) {
			return a.Drafts.Save(ctx, actor, in.Workspace, in.ID, in.Body)
		})
	act(a, op{
		id: "deleteDraft", route: "DELETE /workspaces/{key}/drafts/{id}", summary: "Delete a draft with its revisions",
	},
		func(ctx context.Context, actor access.Actor, in *InWorkspaceByID) error {
			return a.Drafts.Delete(ctx, actor, in.Workspace, in.ID)
		})
	reply(a, op{
		id: "listDraftRevisions", route: "GET /workspaces/{key}/drafts/{id}/revisions",
		summary: "List a draft's revisions, newest first",
	},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspaceByID
			Paging
		}) (Page[drafts.Draft], error) {
			return paged(in.Paging, func(d drafts.Draft) int64 { return d.Revision },
				func(p auth.Page[int64]) ([]drafts.Draft, error) {
					return a.Drafts.Revisions(ctx, actor, in.Workspace, in.ID, p)
				})
		})
	reply(a, op{
		id: "publishDraft", route: "POST /workspaces/{key}/drafts/{id}/publish",
		summary: "Check a draft and deploy it to the workspace's engine",
	},
		func(ctx context.Context, actor access.Actor, in *inWorkspaceByID[*DraftRevision]) (desk.Publication, error) {
			return a.Drafts.Publish(ctx, actor, in.Workspace, in.ID, orZero(in.Body).Revision)
		})
}
