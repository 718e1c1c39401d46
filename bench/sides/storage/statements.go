package main

import (
	"github.com/potok/potok/internal/db"
)

// The blobs are about as long as Potok's for this process.
var state, events = make([]byte, 160), make([]byte, 200)

// A write is one kind of row. $1 is an instance and $2 its new revision, or on PostgreSQL arrays of them.
// $3 is the time, and $4 the blob, if there is one.
type write struct {
	from, to         int64 // the revisions that make it
	blob             []byte
	sqlite, postgres string
}

const rows = "(SELECT unnest($1::int8[]) AS key, unnest($2::int8[]) AS revision) v"

var writes = []write{
	{1, 1, state,
		"INSERT INTO potok_state VALUES (?1, 'bench', ?3, 0, ?2, ?4)",
		"INSERT INTO potok_state SELECT key, 'bench', $3, 0, revision, $4 FROM " + rows},
	{2, lastRevision - 1, state,
		"UPDATE potok_state SET revision = ?2, state = ?4 WHERE key = ?1 AND revision = ?2 - 1 AND started <= ?3",
		"UPDATE potok_state t SET revision = v.revision, state = $4 FROM " + rows +
			" WHERE t.key = v.key AND t.key = ANY($1) AND t.revision = v.revision - 1 AND started <= $3"},
	{lastRevision, lastRevision, nil,
		"UPDATE potok_state SET revision = ?2, state = NULL, ended = ?3 WHERE key = ?1 AND revision = ?2 - 1",
		"UPDATE potok_state t SET revision = v.revision, state = NULL, ended = $3 FROM " + rows +
			" WHERE t.key = v.key AND t.key = ANY($1) AND t.revision = v.revision - 1"},
	{1, lastRevision, events,
		"INSERT INTO potok_step VALUES (?1, ?2, ?3, ?4)",
		"INSERT INTO potok_step SELECT key, revision, $3, $4 FROM " + rows},
	{1, lastRevision - 1, nil,
		"INSERT INTO potok_job VALUES (?1 * 8 + ?2, ?1, 'count', 'bench', ?3 + 60000)",
		"INSERT INTO potok_job SELECT key * 8 + revision, key, 'count', 'bench', $3::int8 + 60000 FROM " + rows},
	{2, lastRevision, nil,
		"DELETE FROM potok_job WHERE key = ?1 * 8 + ?2 - 1 AND due + 0 > ?3",
		"DELETE FROM potok_job WHERE key = ANY(ARRAY(SELECT key * 8 + revision - 1 FROM " + rows +
			")) AND due + 0 > $3"},
}

// statements has one for each row on SQLite, and one for each kind of row on PostgreSQL.
func statements(d db.Dialect, steps []step, now int64) *db.Batch {
	var b db.Batch
	for _, w := range writes {
		add := func(query string, instance, revision any) {
			if w.blob == nil {
				b.Exec(query, instance, revision, now)
			} else {
				b.Exec(query, instance, revision, now, w.blob)
			}
		}
		var instances, revisions []int64
		for _, s := range steps {
			switch {
			case s.revision < w.from || s.revision > w.to:
			case d.Postgres:
				instances, revisions = append(instances, s.instance), append(revisions, s.revision)
			default:
				add(w.sqlite, s.instance, s.revision)
			}
		}
		if len(instances) > 0 {
			add(w.postgres, instances, revisions)
		}
	}
	return &b
}
