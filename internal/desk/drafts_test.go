package desk_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

func TestDraftsKeepRevisionsAndRefuseAStaleSave(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		first, second := member("first", access.Modeller), member("second", access.Modeller)
		draft := must(r.CreateDraft(r.ctx, first, ws, desk.NewDraft{Name: "p.bpmn", Content: "<half"}))
		r.refused(failure(r.CreateDraft(r.ctx, first, ws, desk.NewDraft{Name: "p.bpmn"})), fault.ErrState, "exists already")
		r.refused(failure(r.CreateDraft(r.ctx, first, ws, desk.NewDraft{Name: "p.txt"})), fault.ErrInvalid, "must end in")
		r.refused(failure(r.Draft(r.ctx, agent, ws, draft.ID, 0)), fault.ErrForbidden, "may not")
		_, modelled := errors.AsType[bpmn.Problems](failure(r.Publish(r.ctx, first, ws, draft.ID, 0)))
		r.equal(modelled, "true")

		// A file that was imported as text keeps a declaration that is no longer true.
		content := `<?xml version="1.0" encoding="windows-1251"?>` + strings.Replace(userTask(""), "Work", "Работа", 1)
		r.equal(must(r.SaveDraft(r.ctx, second, ws, draft.ID, desk.DraftChange{Revision: 1, Content: &content})).Revision, "2")
		r.refused(failure(r.SaveDraft(r.ctx, first, ws, draft.ID, desk.DraftChange{Revision: 1, Content: new("mine")})), fault.ErrState, `revision 2, saved by "second"`)
		r.refused(failure(r.Publish(r.ctx, first, ws, draft.ID, 1)), fault.ErrState, "revision 2")
		r.equal(must(r.Publish(r.ctx, first, ws, draft.ID, 2)).Definitions, "[{process p 1}]")
		renamed := must(r.SaveDraft(r.ctx, first, ws, draft.ID, desk.DraftChange{Revision: 2, Name: new("q.bpmn")}))
		r.equal([]any{renamed.Name, renamed.Revision, renamed.Published}, "[q.bpmn 2 2]")
		r.equal(must(r.Draft(r.ctx, first, ws, draft.ID, 1)).Content, "<half")
		r.equal(must(r.Revisions(r.ctx, first, ws, draft.ID, auth.Page[int64]{Limit: 9}))[1].Author, "first")

		must(r.UpdateWorkspace(r.ctx, admin, ws, desk.WorkspaceChange{ProcessKey: new("p")}))
		r.run()
		ticket := r.open(`{'title': 't'}`)
		r.until("it has started", func() bool { return r.now(ticket).Status == "Работа" })
		r.ok(r.DeleteDraft(r.ctx, first, ws, draft.ID))
		r.equal(must(r.Drafts(r.ctx, first, ws, auth.Page[string]{Limit: 9})), "[]")
	})
}

func TestAStrictWorkspaceRefusesADeadlock(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		stuck := []desk.File{{Name: "p.bpmn", Data: []byte(model(`<userTask id="a"/><parallelGateway id="join"/><task id="b"/><endEvent id="end"/>`,
			"start>a", "a>join", "b>join", "join>b", "join>end"))}}
		r.equal(must(r.Deploy(r.ctx, admin, ws, stuck)).Soundness, "unsound")
		must(r.UpdateWorkspace(r.ctx, admin, ws, desk.WorkspaceChange{Strict: new(true)}))
		problems, _ := errors.AsType[bpmn.Problems](failure(r.Deploy(r.ctx, admin, ws, stuck)))
		r.equal(problems.Err() != nil && strings.Contains(problems.Error(), "join"), "true")
	})
}
