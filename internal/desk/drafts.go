package desk

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

const (
	maxDraft = 10 << 20 // characters
	// keptRevisions is how many of a draft's latest revisions stay, besides the published ones.
	keptRevisions = 100
)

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

// kindOf returns "" for a file that is not a model, a decision or a form.
func kindOf(name string) string {
	name = strings.NewReplacer(".bpmn20.xml", ".bpmn", ".bpmn.xml", ".bpmn", ".dmn11.xml", ".dmn", ".dmn.xml", ".dmn").Replace(strings.ToLower(name))
	if kind := strings.TrimPrefix(path.Ext(name), "."); kind == "bpmn" || kind == "dmn" || kind == "form" {
		return kind
	}
	return ""
}

// A draft's content is work in progress, so only its size is checked.
func (draft *Draft) check() error {
	draft.Kind = kindOf(draft.Name)
	if draft.Kind == "" || draft.Name != baseName(draft.Name) {
		return invalid("the name %.80q must end in .bpmn, .dmn or .form, and have no folder", draft.Name)
	}
	return errors.Join(checkText("the name", draft.Name, maxName), checkText("the content", draft.Content, maxDraft))
}

// draftSelect is followed by the content or by an empty text, and then by draftFrom.
const (
	draftSelect = "SELECT d.id, d.name, r.revision, d.published, r.author, r.saved, "
	draftFrom   = " FROM potok_drafts d JOIN potok_draft_revisions r ON r.draft = d.id WHERE d.workspace = $1 AND "
)

func scanDraft(row db.Row) (d Draft, err error) {
	err = row.Scan(&d.ID, &d.Name, &d.Revision, &d.Published, &d.Author, timeColumn{&d.Saved}, &d.Content)
	d.Kind = kindOf(d.Name)
	return d, err
}

func readDraft(ctx context.Context, r db.Reader, workspace string, id, revision int64) (Draft, error) {
	draft, err := scanDraft(r.QueryRow(ctx, draftSelect+"r.content"+draftFrom+"d.id = $2 AND r.revision = coalesce(nullif(CAST($3 AS BIGINT), 0), d.revision)", workspace, id, revision))
	if revision != 0 {
		return draft, found(err, "revision %d of draft %d", revision, id)
	}
	return draft, found(err, "draft %d", id)
}

// Drafts lists the latest revision of each draft, by name.
func (d *Desk) Drafts(ctx context.Context, actor access.Actor, workspace string, p auth.Page[string]) ([]Draft, error) {
	if _, err := d.enter(ctx, actor, workspace, access.Deploy); err != nil {
		return nil, err
	}
	return db.All(ctx, d.db, scanDraft, draftSelect+"''"+draftFrom+"r.revision = d.revision AND d.name > $2 ORDER BY d.name LIMIT $3", workspace, p.After, p.Limit)
}

// Draft returns a revision with its content. Revision 0 is the latest.
func (d *Desk) Draft(ctx context.Context, actor access.Actor, workspace string, id, revision int64) (Draft, error) {
	if _, err := d.enter(ctx, actor, workspace, access.Deploy); err != nil {
		return Draft{}, err
	}
	return readDraft(ctx, d.db, workspace, id, revision)
}

// Revisions lists a draft's revisions, newest first.
func (d *Desk) Revisions(ctx context.Context, actor access.Actor, workspace string, id int64, p auth.Page[int64]) ([]Draft, error) {
	if _, err := d.Draft(ctx, actor, workspace, id, 0); err != nil {
		return nil, err
	}
	return db.All(ctx, d.db, scanDraft, draftSelect+"''"+draftFrom+"d.id = $2 AND r.revision < $3 ORDER BY r.revision DESC LIMIT $4", workspace, id, cmp.Or(p.After, never), p.Limit)
}

// CreateDraft stores revision 1 of a draft.
func (d *Desk) CreateDraft(ctx context.Context, actor access.Actor, workspace string, n NewDraft) (Draft, error) {
	draft := Draft{Name: strings.TrimSpace(n.Name), Revision: 1, Author: actor.Name, Saved: now(), Content: n.Content}
	err := d.writeDraft(ctx, actor, workspace, &draft, func(tx db.Tx) error {
		if err := draft.check(); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, "INSERT INTO potok_drafts (workspace, name, revision) VALUES ($1, $2, 1) RETURNING id", workspace, draft.Name).Scan(&draft.ID); err != nil {
			return err
		}
		return addRevision(ctx, tx, draft)
	})
	return draft, err
}

// SaveDraft adds a revision, unless someone has saved since the one that was edited.
func (d *Desk) SaveDraft(ctx context.Context, actor access.Actor, workspace string, id int64, c DraftChange) (draft Draft, err error) {
	err = d.writeDraft(ctx, actor, workspace, &draft, func(tx db.Tx) error {
		if _, err := tx.Exec(ctx, "UPDATE potok_drafts SET revision = revision WHERE workspace = $1 AND id = $2", workspace, id); err != nil { // locks it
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
		if err := draft.check(); err != nil {
			return err
		}
		if draft.Kind != old.Kind {
			return invalid("the new name must end in .%s, as the old one does", old.Kind)
		}
		if draft.Content != old.Content {
			draft.Revision, draft.Author, draft.Saved = old.Revision+1, actor.Name, now()
			if err := addRevision(ctx, tx, draft); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, "UPDATE potok_drafts SET name = $2, revision = $3 WHERE id = $1", id, draft.Name, draft.Revision)
		return err
	})
	return draft, err
}

func staleDraft(latest Draft, edited int64) error {
	return fault.New(fault.ErrState, "%s is at revision %d, saved by %q, and not at revision %d; load it again", latest.Name, latest.Revision, latest.Author, edited)
}

func addRevision(ctx context.Context, tx db.Tx, draft Draft) error {
	var b db.Batch
	b.Exec("INSERT INTO potok_draft_revisions (draft, revision, author, saved, content) VALUES ($1, $2, $3, $4, $5)",
		draft.ID, draft.Revision, draft.Author, millis(draft.Saved), draft.Content)
	b.Exec("DELETE FROM potok_draft_revisions WHERE draft = $1 AND revision = $2 AND NOT published", draft.ID, draft.Revision-keptRevisions)
	return tx.Send(ctx, &b)
}

// DeleteDraft removes a draft with its revisions. What was published stays in the engine.
func (d *Desk) DeleteDraft(ctx context.Context, actor access.Actor, workspace string, id int64) error {
	return d.writeDraft(ctx, actor, workspace, &Draft{ID: id}, func(tx db.Tx) error {
		return found(tx.QueryRow(ctx, "DELETE FROM potok_drafts WHERE workspace = $1 AND id = $2 RETURNING id", workspace, id).Scan(&id), "draft %d", id)
	})
}

func (d *Desk) writeDraft(ctx context.Context, actor access.Actor, workspace string, draft *Draft, fn func(db.Tx) error) error {
	if _, err := d.enter(ctx, actor, workspace, access.Deploy); err != nil {
		return err
	}
	err := d.db.Write(ctx, fn)
	if db.IsUnique(err) {
		return fault.New(fault.ErrState, "a draft named %s exists already", draft.Name)
	}
	if err == nil {
		d.options.Changed(Change{Topic: TopicDraft, Workspace: workspace, Key: draft.ID})
	}
	return err
}
