package store

import (
	"context"
	_ "embed"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
)

//go:embed uploads.sql
var uploadsSchema string

// Upload is a file that variables can refer to, without its content.
type Upload struct {
	Key int64
	ID  string
	// Tenant is nil until the first instance refers to it, unless its uploader left no doubt.
	Tenant *string
	// Digest is the SHA-256 of the content, in hexadecimal.
	Digest, Name, ContentType string
	Created                   core.Time
	CreatedBy                 string
	// Expires is 0 for never.
	Expires core.Time
}

const selectUploads = "SELECT key, id, tenant, digest, name, content_type, created, created_by, expires " +
	"FROM potok_uploads WHERE "

func scanUpload(row db.Row) (u Upload, err error) {
	err = row.Scan(&u.Key, &u.ID, &u.Tenant, &u.Digest, &u.Name, &u.ContentType, (*int64)(&u.Created), &u.CreatedBy,
		(*int64)(&u.Expires))
	return u, err
}

// Uploads are the stored files. They check no rights.
type Uploads struct{ db *db.DB }

// UploadsIn returns the uploads in a database whose tables are up to date.
func UploadsIn(d *db.DB) Uploads { return Uploads{d} }

// Add stores an upload, as used by a tree unless root is 0. It returns its key, or 0 if the id is taken.
func (s Uploads) Add(ctx context.Context, u Upload, content []byte, root int64) (key int64, err error) {
	err = s.db.Write(ctx, func(tx db.Tx) error {
		_, err := tx.Exec(ctx, "DELETE FROM potok_uploads WHERE id = $1 AND expires BETWEEN 1 AND $2", u.ID,
			int64(u.Created))
		if err != nil {
			return err
		}
		key, err = number(ctx, tx, `INSERT INTO potok_uploads (id, tenant, digest, name, content_type, created,
			created_by, expires) VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING key`,
			u.ID, u.Tenant, u.Digest, u.Name, u.ContentType, int64(u.Created), u.CreatedBy, int64(u.Expires))
		if key == 0 {
			return err
		}
		var b db.Batch
		b.Exec("INSERT INTO potok_upload_contents (upload, content) VALUES ($1, $2)", key, content)
		if root != 0 {
			b.Exec("INSERT INTO potok_upload_uses (root, upload) VALUES ($1, $2)", root, key)
		}
		return tx.Send(ctx, &b)
	})
	return key, err
}

// Get returns the upload with an id, or nil if there is none or it has expired.
func (s Uploads) Get(ctx context.Context, id string, now core.Time) (*Upload, error) {
	return one(ctx, s.db, scanUpload, selectUploads+"id = $1 AND expires NOT BETWEEN 1 AND $2", id, int64(now))
}

// Linked is Get for the digest of a link's token.
func (s Uploads) Linked(ctx context.Context, digest string, now core.Time) (*Upload, error) {
	return one(ctx, s.db, scanUpload,
		selectUploads+"key = (SELECT upload FROM potok_upload_links l WHERE l.digest = $1 AND l.expires > $2)",
		digest, int64(now))
}

// By returns what was uploaded under any of some names.
func (s Uploads) By(ctx context.Context, users []string) ([]Upload, error) {
	return db.All(ctx, s.db.Search(), scanUpload, selectUploads+s.db.In("created_by", "$1")+" ORDER BY key", users)
}

// Content returns an upload's bytes, or nil if it has gone.
func (s Uploads) Content(ctx context.Context, key int64) (*[]byte, error) {
	return one(ctx, s.db, db.Column[[]byte], "SELECT content FROM potok_upload_contents WHERE upload = $1", key)
}

// Link stores the digest of a link's token.
func (s Uploads) Link(ctx context.Context, key int64, digest string, expires core.Time) error {
	_, err := s.db.Exec(ctx, `INSERT INTO potok_upload_links (digest, upload, expires)
		SELECT $2, key, $3 FROM potok_uploads WHERE key = $1`, key, digest, int64(expires))
	return err
}

// Delete removes an upload with its content and its links.
func (s Uploads) Delete(ctx context.Context, key int64) error {
	_, err := s.db.Exec(ctx, "DELETE FROM potok_uploads WHERE key = $1", key)
	return err
}

// deleteWhere removes those that meet a condition on $1. It takes a transaction for each upload, since any may be
// large.
func (s Uploads) deleteWhere(ctx context.Context, condition string, arg any) error {
	keys, err := db.All(ctx, s.db.Search(), db.Column[int64], "SELECT key FROM potok_uploads WHERE "+condition, arg)
	for _, key := range keys {
		if _, err := s.db.Exec(ctx, "DELETE FROM potok_uploads WHERE key = $2 AND "+condition, arg, key); err != nil {
			return err
		}
	}
	return err
}

// Sweep removes what has expired, and the uploads from before a time that no tree has used.
func (s Uploads) Sweep(ctx context.Context, now, unusedBefore core.Time) error {
	if err := s.deleteWhere(ctx, "expires > 0 AND expires <= $1", int64(now)); err != nil {
		return err
	}
	if err := s.db.DeleteInBatches(ctx, "potok_upload_links", "upload", "expires <= $1", int64(now)); err != nil {
		return err
	}
	if unusedBefore == 0 {
		return nil
	}
	return s.deleteWhere(ctx,
		"created <= $1 AND NOT EXISTS (SELECT 1 FROM potok_upload_uses WHERE upload = potok_uploads.key)",
		int64(unusedBefore))
}

// RenameUploader changes who is listed as having uploaded files.
func RenameUploader(ctx context.Context, tx db.Tx, from, to string) error {
	_, err := tx.Exec(ctx, "UPDATE potok_uploads SET created_by = $2 WHERE created_by = $1", from, to)
	return err
}
