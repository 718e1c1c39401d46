package drafts_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/drafts"
	"github.com/potok/potok/internal/fault"
)

func TestDraftsKeepRevisionsAndRefuseAStaleSave(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		first, second := member("first", access.Modeller), member("second", access.Modeller)
		draft := must(r.Create(r.ctx, first, ws, drafts.NewDraft{Name: "p.bpmn", Content: "<half"}))
		r.refused(failure(r.Create(r.ctx, first, ws, drafts.NewDraft{Name: "p.bpmn"})), fault.ErrState,
			"exists already")
		r.refused(failure(r.Create(r.ctx, first, ws, drafts.NewDraft{Name: "p.txt"})), fault.ErrInvalid, "must end in")
		r.refused(failure(r.Get(r.ctx, agent, ws, draft.ID, 0)), fault.ErrForbidden, "may not")
		_, modelled := errors.AsType[bpmn.Problems](failure(r.Publish(r.ctx, first, ws, draft.ID, 0)))
		r.equal(modelled, "true")

		// A file that was imported as text keeps a declaration that is no longer true.
		content := `<?xml version="1.0" encoding="windows-1251"?>` + strings.Replace(oneTask, "Work", "Работа", 1)
		r.equal(must(r.Save(r.ctx, second, ws, draft.ID, drafts.DraftChange{Revision: 1, Content: &content})).
			Revision, "2")
		r.refused(failure(r.Save(r.ctx, first, ws, draft.ID, drafts.DraftChange{Revision: 1, Content: new("mine")})),
			fault.ErrState, `revision 2, saved by "second"`)
		r.refused(failure(r.Publish(r.ctx, first, ws, draft.ID, 1)), fault.ErrState, "revision 2")
		r.equal(must(r.Publish(r.ctx, first, ws, draft.ID, 2)).Definitions, "[{process p 1}]")
		renamed := must(r.Save(r.ctx, first, ws, draft.ID, drafts.DraftChange{Revision: 2, Name: new("q.bpmn")}))
		r.equal([]any{renamed.Name, renamed.Revision, renamed.Published}, "[q.bpmn 2 2]")
		r.equal(must(r.Get(r.ctx, first, ws, draft.ID, 1)).Content, "<half")
		r.equal(must(r.Revisions(r.ctx, first, ws, draft.ID, auth.Page[int64]{Limit: 9}))[1].Author, "first")

		it := must(r.Desk.ForModeller(r.ctx, first, ws))
		_, live, err := r.Desk.Latest(r.ctx, it, desk.KindProcess, "p", true)
		r.ok(err)
		r.equal(it.ProcessesIn(live)[0].Nodes["work"].Name, "Работа")
		r.ok(r.Delete(r.ctx, first, ws, draft.ID))
		r.equal(must(r.List(r.ctx, first, ws, auth.Page[string]{Limit: 9})), "[]")
	})
}
