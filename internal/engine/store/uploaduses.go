package store

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
)

// An upload lives as long as the trees that have referred to it, so that deleting an instance takes its files
// along, and retention takes none that an instance still needs.

// referenceMark is the member by which Camunda 8 tells a reference from other objects.
const referenceMark = "camunda.document.type"

type reference struct{ id, digest string }

// UseUploads records the uploads that the variables of a step refer to. The first tree to do so gives an upload its
// tenant. A reference counts only with the right digest, so guessing an id gains nothing.
func (c *Change) UseUploads(r *core.Result) {
	var found map[reference]bool
	for i := range r.Events {
		v := r.Events[i].Value
		if v == nil || !bytes.Contains(v.JSON, []byte(referenceMark)) {
			continue
		}
		if found == nil {
			found = map[reference]bool{}
		}
		var decoded any
		decoder := json.NewDecoder(bytes.NewReader(v.JSON))
		decoder.UseNumber()
		_ = decoder.Decode(&decoded) // what is not JSON refers to nothing
		collectReferences(decoded, found)
	}
	if len(found) > 0 {
		c.Also(recordUses(r.Root, r.Tenant, found))
	}
}

func collectReferences(v any, found map[reference]bool) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			collectReferences(item, found)
		}
	case map[string]any:
		id, _ := v["documentId"].(string)
		digest, _ := v["contentHash"].(string)
		if v[referenceMark] == "camunda" {
			found[reference{db.Clean(id), db.Clean(digest)}] = true
		}
		for _, member := range v {
			collectReferences(member, found)
		}
	}
}

func recordUses(root int64, tenant string, references map[reference]bool) func(context.Context, db.Tx) error {
	return func(ctx context.Context, tx db.Tx) error {
		var b db.Batch
		for to := range references {
			b.Exec("UPDATE potok_uploads SET tenant = $3 WHERE id = $1 AND digest = $2 AND tenant IS NULL",
				to.id, to.digest, tenant)
			b.Exec(`INSERT INTO potok_upload_uses (root, upload) SELECT $4, key FROM potok_uploads
				WHERE id = $1 AND digest = $2 AND tenant = $3 ON CONFLICT DO NOTHING`, to.id, to.digest, tenant, root)
		}
		return tx.Send(ctx, &b)
	}
}

// dropUploads returns the statement that deletes the uploads which only the trees $1 use.
func (h History) dropUploads() string {
	return "DELETE FROM potok_uploads WHERE key IN (SELECT upload FROM potok_upload_uses WHERE " +
		h.db.In("root", "$1") + ") AND NOT EXISTS (SELECT 1 FROM potok_upload_uses WHERE upload = potok_uploads.key " +
		"AND NOT (" + h.db.In("root", "$1") + "))"
}
