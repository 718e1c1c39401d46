// Package drafts is the modeller's side of a desk: the revisions of models, decisions and
// forms, their publication, and how they compare with what a workspace's engine has.
package drafts

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

// keptRevisions is how many of a draft's latest revisions stay, besides the published ones.
const keptRevisions = 100

// Service keeps the drafts of a desk's workspaces. A method checks its actor's rights.
type Service struct {
	Desk *desk.Desk
	DB   *db.DB
	// Work, unless nil, warns of steps and tasks that nobody could do.
	Work *desk.WorkCheck
	// Zone is that of dates without an offset.
	Zone *time.Location
	// Changed hears of every commit, and must not block.
	Changed func(desk.Change)
}

// Draft is a model, a decision or a form at one revision.
type Draft struct {
	ID        int64     `json:"id"`
	Name      string    `json:"name" doc:"A file name, which ends in .bpmn, .dmn or .form."`
	Kind      string    `json:"kind" enum:"bpmn,dmn,form"`
	Revision  int64     `json:"revision"`
	Published int64     `json:"published" doc:"The revision that was published last, or 0."`
	Author    string    `json:"author" doc:"Who saved this revision."`
	Saved     time.Time `json:"saved"`
	Content   string    `json:"content,omitempty" doc:"Left out of lists."`
}

// NewDraft describes a draft to create.
type NewDraft struct {
	Name    string `json:"name" doc:"A file name, which ends in .bpmn, .dmn or .form."`
	Content string `json:"content"`
}

// DraftChange is a new revision, a new name or both.
type DraftChange struct {
	Revision int64   `json:"revision" doc:"The revision that was edited. If it is no longer the latest, the answer is 409."`
	Name     *string `json:"name,omitempty"`
	Content  *string `json:"content,omitempty"`
}

// draftSelect is followed by the content or by an empty text, and then by draftFrom.
const (
	draftSelect = "SELECT d.id, d.name, r.revision, d.published, r.author, r.saved, "
	draftFrom   = " FROM potok_drafts d JOIN potok_draft_revisions r ON r.draft = d.id WHERE d.workspace = $1 AND "
)

func scanDraft(row db.Row) (d Draft, err error) {
	var saved int64
	err = row.Scan(&d.ID, &d.Name, &d.Revision, &d.Published, &d.Author, &saved, &d.Content)
	d.Kind, d.Saved = desk.KindOf(d.Name), time.UnixMilli(saved).UTC()
	return d, err
}

func readDraft(ctx context.Context, r db.Reader, workspace string, id, revision int64) (Draft, error) {
	draft, err := scanDraft(r.QueryRow(ctx, draftSelect+"r.content"+draftFrom+
		"d.id = $2 AND r.revision = coalesce(nullif(CAST($3 AS BIGINT), 0), d.revision)", workspace, id, revision))
	if revision != 0 {
		return draft, found(err, "revision %d of draft %d", revision, id)
	}
	return draft, found(err, "draft %d", id)
}

// List lists the latest revision of each draft, by name.
func (s *Service) List(
	ctx context.Context, actor access.Actor, workspace string, p auth.Page[string],
) ([]Draft, error) {
	if _, err := s.Desk.ForModeller(ctx, actor, workspace); err != nil {
		return nil, err
	}
	return db.All(ctx, s.DB, scanDraft,
		draftSelect+"''"+draftFrom+"r.revision = d.revision AND d.name > $2 ORDER BY d.name LIMIT $3", workspace,
		p.After, p.Limit)
}

// Get returns a revision with its content. Revision 0 is the latest.
func (s *Service) Get(ctx context.Context, actor access.Actor, workspace string, id, revision int64) (Draft, error) {
	if _, err := s.Desk.ForModeller(ctx, actor, workspace); err != nil {
		return Draft{}, err
	}
	return readDraft(ctx, s.DB, workspace, id, revision)
}

// Revisions lists a draft's revisions, newest first.
func (s *Service) Revisions(
	ctx context.Context, actor access.Actor, workspace string, id int64, p auth.Page[int64],
) ([]Draft, error) {
	if _, err := s.Get(ctx, actor, workspace, id, 0); err != nil {
		return nil, err
	}
	return db.All(ctx, s.DB, scanDraft,
		draftSelect+"''"+draftFrom+"d.id = $2 AND r.revision < $3 ORDER BY r.revision DESC LIMIT $4", workspace, id,
		cmp.Or(p.After, math.MaxInt64), p.Limit)
}

// Create stores revision 1 of a draft.
func (s *Service) Create(ctx context.Context, actor access.Actor, workspace string, n NewDraft) (Draft, error) {
	draft := Draft{Name: strings.TrimSpace(n.Name), Revision: 1, Author: actor.Name, Saved: now(), Content: n.Content}
	draft.Kind = desk.KindOf(draft.Name)
	err := s.write(ctx, actor, workspace, &draft, func(tx db.Tx) error {
		if err := desk.CheckFile(draft.Name, draft.Content); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx,
			"INSERT INTO potok_drafts (workspace, name, revision) VALUES ($1, $2, 1) RETURNING id", workspace,
			draft.Name).Scan(&draft.ID); err != nil {
			return err
		}
		return addRevision(ctx, tx, draft)
	})
	return draft, err
}

// Save adds a revision, unless someone has saved since the one that was edited.
func (s *Service) Save(
	ctx context.Context, actor access.Actor, workspace string, id int64, c DraftChange,
) (draft Draft, err error) {
	err = s.write(ctx, actor, workspace, &draft, func(tx db.Tx) error {
		// locks it
		if _, err := tx.Exec(ctx, "UPDATE potok_drafts SET revision = revision WHERE workspace = $1 AND id = $2",
			workspace, id); err != nil {
			return err
		}
		old, err := readDraft(ctx, tx, workspace, id, 0)
		if err != nil {
			return err
		}
		if c.Revision != old.Revision {
			return staleDraft(old, c.Revision)
		}
		draft = old
		draft.Name, draft.Content = strings.TrimSpace(*cmp.Or(c.Name, &old.Name)), *cmp.Or(c.Content, &old.Content)
		if err := desk.CheckFile(draft.Name, draft.Content); err != nil {
			return err
		}
		if desk.KindOf(draft.Name) != old.Kind {
			return fault.New(fault.ErrInvalid, "the new name must end in .%s, as the old one does", old.Kind)
		}
		if draft.Content != old.Content {
			draft.Revision, draft.Author, draft.Saved = old.Revision+1, actor.Name, now()
			if err := addRevision(ctx, tx, draft); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, "UPDATE potok_drafts SET name = $2, revision = $3 WHERE id = $1", id, draft.Name,
			draft.Revision)
		return err
	})
	return draft, err
}

func staleDraft(latest Draft, edited int64) error {
	return fault.New(fault.ErrState, "%s is at revision %d, saved by %q, and not at revision %d; load it again",
		latest.Name, latest.Revision, latest.Author, edited)
}

func addRevision(ctx context.Context, tx db.Tx, draft Draft) error {
	var b db.Batch
	b.Exec("INSERT INTO potok_draft_revisions (draft, revision, author, saved, content) VALUES ($1, $2, $3, $4, $5)",
		draft.ID, draft.Revision, draft.Author, draft.Saved.UnixMilli(), draft.Content)
	b.Exec("DELETE FROM potok_draft_revisions WHERE draft = $1 AND revision = $2 AND NOT published", draft.ID,
		draft.Revision-keptRevisions)
	return tx.Send(ctx, &b)
}

// Delete removes a draft with its revisions. What was published stays in the engine.
func (s *Service) Delete(ctx context.Context, actor access.Actor, workspace string, id int64) error {
	return s.write(ctx, actor, workspace, &Draft{ID: id}, func(tx db.Tx) error {
		return found(tx.QueryRow(ctx, "DELETE FROM potok_drafts WHERE workspace = $1 AND id = $2 RETURNING id",
			workspace, id).Scan(&id), "draft %d", id)
	})
}

func (s *Service) write(
	ctx context.Context, actor access.Actor, workspace string, draft *Draft, fn func(db.Tx) error,
) error {
	if _, err := s.Desk.ForModeller(ctx, actor, workspace); err != nil {
		return err
	}
	err := s.DB.Write(ctx, fn)
	if db.IsUnique(err) {
		return fault.New(fault.ErrState, "a draft named %s exists already", draft.Name)
	}
	if err == nil {
		s.Changed(desk.Change{Topic: desk.TopicDraft, Workspace: workspace, Key: draft.ID})
	}
	return err
}

// found turns an empty result into the refusal that names what was sought.
func found(err error, format string, args ...any) error {
	if errors.Is(err, db.ErrNoRows) {
		return fault.New(fault.ErrNotFound, "%v does not exist", fault.Errorf(format, args...))
	}
	return err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
