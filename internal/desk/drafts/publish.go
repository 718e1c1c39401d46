package drafts

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
)

// Deploy is [desk.Desk.Deploy], and warns of what the files use and the workspace lacks.
func (s *Service) Deploy(
	ctx context.Context, actor access.Actor, workspace string, files []desk.File,
) (desk.Publication, error) {
	ws, err := s.Desk.ForModeller(ctx, actor, workspace)
	if err != nil {
		return desk.Publication{}, err
	}
	p, err := s.Desk.Deploy(ctx, actor, workspace, files)
	if err != nil {
		return p, err
	}
	p.Problems = append(p.Problems, s.catalog(ws).checkReferences(ctx, files)...)
	p.Problems = append(p.Problems, s.Work.Check(ctx, ws, files)...)
	return p, nil
}

// Publish deploys a draft's latest revision. If revision is not 0, it must be that one.
func (s *Service) Publish(
	ctx context.Context, actor access.Actor, workspace string, id, revision int64,
) (desk.Publication, error) {
	draft, err := s.Get(ctx, actor, workspace, id, 0)
	if err != nil {
		return desk.Publication{}, err
	}
	if revision != 0 && revision != draft.Revision {
		return desk.Publication{}, staleDraft(draft, revision)
	}
	p, err := s.Deploy(ctx, actor, workspace, []desk.File{draft.file()})
	if err != nil {
		return p, err
	}
	return p, s.write(ctx, actor, workspace, &draft, func(tx db.Tx) error {
		var b db.Batch
		b.Exec("UPDATE potok_drafts SET published = $2 WHERE id = $1", id, draft.Revision)
		b.Exec("UPDATE potok_draft_revisions SET published = TRUE WHERE draft = $1 AND revision = $2", id,
			draft.Revision)
		return tx.Send(ctx, &b)
	})
}
