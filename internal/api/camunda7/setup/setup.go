// Package setup keeps what Camunda 7 applications set up and Potok has no other place
// for, such as task filters. Nothing here gives anybody a right, and nothing checks one.
package setup

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

//go:embed schema.sql
var schema string

// Kind says what a record is. The texts are stored.
type Kind string

// The kinds. A Profile and a GroupType add to a user or a group of Potok's.
const (
	Filter        Kind = "filter"
	Authorization Kind = "authorization"
	Profile       Kind = "profile"
	GroupType     Kind = "group-type"
	Tenant        Kind = "tenant"
	TenantMember  Kind = "tenant-member"
)

// The limits of a record, and of the number of one kind.
const (
	maxName     = 1024
	maxDocument = 32 << 10
	maxRecords  = 50_000
)

// Record is a document that may belong to a user or a group.
type Record[T any] struct {
	ID, User, Group string
	Document        T
}

// Store is the records of one database.
type Store struct{ db *db.DB }

// Open prepares the table.
func Open(ctx context.Context, d *db.DB) (*Store, error) {
	return &Store{d}, d.Migrate(ctx, "camunda7", schema)
}

// Table is the records of one kind.
type Table[T any] struct {
	*Store
	Kind Kind
}

// Put adds a record, or replaces that of its id.
func (t Table[T]) Put(ctx context.Context, r Record[T]) error {
	document, err := json.Marshal(r.Document)
	if err != nil {
		return err
	}
	if names := r.ID + r.User + r.Group; len(names) > maxName || db.Clean(names) != names ||
		len(document) > maxDocument {
		return fault.New(fault.ErrInvalid,
			"a record of the kind %q has at most %d KiB, and %d bytes of text in its ids",
			t.Kind, maxDocument>>10, maxName)
	}
	return t.db.Write(ctx, func(tx db.Tx) error {
		var others int
		err := tx.QueryRow(ctx, "SELECT count(*) FROM potok_camunda7_setup WHERE kind = $1 AND id <> $2",
			string(t.Kind), r.ID).Scan(&others)
		if err != nil {
			return err
		}
		if others >= maxRecords {
			return fault.New(fault.ErrInvalid, "there are %d records of the kind %q, which is the limit; delete some",
				others, t.Kind)
		}
		_, err = tx.Exec(ctx, `INSERT INTO potok_camunda7_setup VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (kind, id) DO UPDATE
			SET user_name = excluded.user_name, group_name = excluded.group_name, document = excluded.document`,
			string(t.Kind), r.ID, r.User, r.Group, document)
		return err
	})
}

const selectRecords = "SELECT id, user_name, group_name, document FROM potok_camunda7_setup WHERE kind = $1 "

func scan[T any](row db.Row) (r Record[T], err error) {
	var document []byte
	if err := row.Scan(&r.ID, &r.User, &r.Group, &document); err != nil {
		return r, err
	}
	return r, json.Unmarshal(document, &r.Document)
}

// Get returns a record, and whether there is one.
func (t Table[T]) Get(ctx context.Context, id string) (_ Record[T], found bool, err error) {
	r, err := scan[T](t.db.QueryRow(ctx, selectRecords+"AND id = $2", string(t.Kind), db.Clean(id)))
	if errors.Is(err, db.ErrNoRows) {
		return r, false, nil
	}
	return r, err == nil, err
}

// Each visits the records by id. It holds no connection while visit runs.
func (t Table[T]) Each(ctx context.Context, visit func(Record[T]) error) error {
	const pageSize = 500
	for after := ""; ; {
		page, err := db.All(ctx, t.db, scan[T], selectRecords+"AND id > $2 ORDER BY id LIMIT $3",
			string(t.Kind), after, pageSize)
		for i := 0; err == nil && i < len(page); i++ {
			after, err = page[i].ID, visit(page[i])
		}
		if err != nil || len(page) < pageSize {
			return err
		}
	}
}

// Delete removes a record, if there is one.
func (t Table[T]) Delete(ctx context.Context, id string) error {
	_, err := t.db.Exec(ctx, "DELETE FROM potok_camunda7_setup WHERE kind = $1 AND id = $2", string(t.Kind),
		db.Clean(id))
	return err
}

// ForgetGroup removes what belongs to a group.
func (s *Store) ForgetGroup(ctx context.Context, name string) error {
	_, err := s.db.Exec(ctx, "DELETE FROM potok_camunda7_setup WHERE group_name = $1 AND group_name <> ''", name)
	return err
}

// Disown removes what belongs to a deleted user, but for their filters, which others may use.
func (s *Store) Disown(ctx context.Context, tx db.Tx, name, former string) error {
	var b db.Batch
	b.Exec("UPDATE potok_camunda7_setup SET user_name = $2 WHERE user_name = $1 AND kind = $3",
		name, former, string(Filter))
	b.Exec("DELETE FROM potok_camunda7_setup WHERE user_name = $1 AND kind <> $2", name, string(Filter))
	return tx.Send(ctx, &b)
}

// Release has nothing to do, as no record is open work.
func (*Store) Release(context.Context, access.Actor, string, string) error { return nil }

// OpenWork finds none.
func (*Store) OpenWork(context.Context, db.Reader, string) (string, error) { return "", nil }
