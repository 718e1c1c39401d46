package store

import (
	"context"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/graph"
)

const epochQuery = "SELECT value FROM potok_counters WHERE name = 'catalog'"

// Catalog reads deployments and what they define.
type Catalog struct{ r db.Reader }

// Catalog returns a reader of what has been committed.
func (s *Store) Catalog() Catalog { return Catalog{s.db} }

// Epoch returns a number that grows whenever the catalog changes.
func (c Catalog) Epoch(ctx context.Context) (int64, error) { return number(ctx, c.r, epochQuery) }

// Ref names a definition: by Key, or else as the latest version of ID in
// Tenant among those that have the other fields that are set.
type Ref struct {
	Key        int64
	Tenant, ID string
	Version    int
	Tag        string
	Deployment int64
}

// Find returns a definition, or nil. With a key, kind may be empty.
func (c Catalog) Find(ctx context.Context, kind Kind, ref Ref) (*Definition, error) {
	const from = "SELECT " + DefinitionColumns + " FROM potok_definitions WHERE "
	if ref.Key != 0 {
		return one(ctx, c.r, ScanDefinition, from+"key = $1 AND $2 IN ('', kind)", ref.Key, string(kind))
	}
	w := where{args: []any{string(kind), ref.Tenant, ref.ID}}
	if ref.Version != 0 {
		w.and("version = " + w.arg(ref.Version))
	}
	if ref.Tag != "" {
		w.and("version_tag = " + w.arg(ref.Tag))
	}
	if ref.Deployment != 0 {
		w.and("deployment = " + w.arg(ref.Deployment))
	}
	return one(ctx, c.r, ScanDefinition,
		from+"kind = $1 AND tenant = $2 AND id = $3"+w.sql.String()+" ORDER BY version DESC LIMIT 1", w.args...)
}

// Deployment returns a deployment, or nil.
func (c Catalog) Deployment(ctx context.Context, key int64) (*Deployment, error) {
	return one(ctx, c.r, ScanDeployment, "SELECT "+DeploymentColumns+" FROM potok_deployments WHERE key = $1", key)
}

// Definitions returns what a deployment defines.
func (c Catalog) Definitions(ctx context.Context, deployment int64) ([]Definition, error) {
	return db.All(ctx, c.r, ScanDefinition,
		"SELECT "+DefinitionColumns+" FROM potok_definitions WHERE deployment = $1 ORDER BY key + 0", deployment)
}

// Resources returns the files of a deployment, without their data.
func (c Catalog) Resources(ctx context.Context, deployment int64) ([]Resource, error) {
	return db.All(ctx, c.r, ScanResource,
		"SELECT "+ResourceColumns+" FROM potok_resources WHERE deployment = $1 ORDER BY key + 0", deployment)
}

// Resource returns a file without its data, or nil.
func (c Catalog) Resource(ctx context.Context, key int64) (*Resource, error) {
	return one(ctx, c.r, ScanResource, "SELECT "+ResourceColumns+" FROM potok_resources WHERE key = $1", key)
}

// Data returns the content of a file.
func (c Catalog) Data(ctx context.Context, resource int64) ([]byte, error) {
	return db.Column[[]byte](c.r.QueryRow(ctx, "SELECT data FROM potok_resources WHERE key = $1", resource))
}

// Newest returns the last file of a name that was deployed to a tenant, or nil.
// If like is not nil, only deployments of its name and source count.
func (c Catalog) Newest(ctx context.Context, tenant, name string, like *Deployment) (*Resource, error) {
	w := where{args: []any{tenant, name}}
	if like != nil {
		w.and("EXISTS (SELECT 1 FROM potok_deployments d WHERE d.key = r.deployment AND d.name = " + w.arg(like.Name) +
			" AND d.source = " + w.arg(like.Source) + ")")
	}
	return one(ctx, c.r, ScanResource,
		"SELECT "+ResourceColumns+" FROM potok_resources r WHERE tenant = $1 AND name = $2"+
			w.sql.String()+" ORDER BY key + 0 DESC LIMIT 1", w.args...)
}

// NewestWith returns the last file of a name and a digest that was deployed to a tenant, or nil.
func (c Catalog) NewestWith(ctx context.Context, tenant, name, digest string) (*Resource, error) {
	return one(ctx, c.r, ScanResource, "SELECT "+ResourceColumns+" FROM potok_resources "+
		"WHERE tenant = $1 AND name = $2 AND digest = $3 ORDER BY key + 0 DESC LIMIT 1", tenant, name, digest)
}

// Triggers returns the start events, in all tenants, of a kind and name.
func (c Catalog) Triggers(ctx context.Context, kind graph.EventKind, name string) ([]Trigger, error) {
	return db.All(ctx, c.r, ScanTrigger,
		"SELECT "+TriggerColumns+" FROM potok_triggers WHERE kind = $1 AND name = $2 ORDER BY key + 0", int64(kind),
		Text(name))
}

// TriggersOf returns the start events of a process's latest version.
func (c Catalog) TriggersOf(ctx context.Context, tenant, process string) ([]Trigger, error) {
	return db.All(ctx, c.r, ScanTrigger,
		"SELECT "+TriggerColumns+" FROM potok_triggers WHERE tenant = $1 AND process = $2 ORDER BY key + 0", tenant,
		process)
}

// Editor changes the catalog within one transaction.
type Editor struct {
	Catalog
	dialect db.Dialect
	tx      db.Tx
	changed bool
}

// Edit runs fn while no node commits a step that looked a definition up. It
// returns the epoch afterwards.
func (s *Store) Edit(ctx context.Context, fn func(*Editor) error) (epoch int64, err error) {
	err = s.db.Write(ctx, func(tx db.Tx) error {
		var b db.Batch
		s.queueLocks(&b, []lock{{catalogLock, true}})
		if err := tx.Send(ctx, &b); err != nil {
			return err
		}
		e := &Editor{Catalog: Catalog{tx}, dialect: s.db.Dialect, tx: tx}
		if err := fn(e); err != nil {
			return err
		}
		if e.changed {
			if err := e.exec(ctx, "UPDATE potok_counters SET value = value + 1 WHERE name = 'catalog'"); err != nil {
				return err
			}
		}
		epoch, err = e.Epoch(ctx)
		return err
	})
	return epoch, err
}

// Tx returns the transaction, for writing to other packages' tables.
func (e *Editor) Tx() db.Tx { return e.tx }

func (e *Editor) exec(ctx context.Context, query string, args ...any) error {
	e.changed = true
	_, err := e.tx.Exec(ctx, query, args...)
	return err
}

func (e *Editor) insert(ctx context.Context, table, columns string, values ...any) error {
	var w where
	for i, v := range values {
		if i > 0 {
			w.sql.WriteString(", ")
		}
		w.sql.WriteString(w.arg(v))
	}
	return e.exec(ctx, "INSERT INTO "+table+" ("+columns+") VALUES ("+w.sql.String()+")", values...)
}

// Keys returns the first of n new keys, which are above all that any node has used.
func (e *Editor) Keys(ctx context.Context, n int) (int64, error) {
	return takeKeys(ctx, e.dialect, e.tx, core.Block(int64(n))+core.BlockSize)
}

// AddDeployment stores a deployment.
func (e *Editor) AddDeployment(ctx context.Context, d Deployment) error {
	return e.insert(ctx, "potok_deployments", DeploymentColumns, d.Key, d.Tenant, d.Name, d.Source, int64(d.Deployed),
		d.DeployedBy, d.Application, d.Events, d.RetryCycle)
}

// AddResource stores a file.
func (e *Editor) AddResource(ctx context.Context, r Resource) error {
	if r.Data == nil {
		r.Data = []byte{}
	}
	return e.insert(ctx, "potok_resources", ResourceColumns+", data", r.Key, r.Deployment, r.Tenant, r.Name,
		string(r.Dialect), r.Digest, r.Data)
}

// AddDefinition stores a definition.
func (e *Editor) AddDefinition(ctx context.Context, d Definition) error {
	return e.insert(ctx, "potok_definitions", DefinitionColumns, d.Key, string(d.Kind), d.Tenant, d.ID, d.Version,
		d.VersionTag,
		d.Name, d.Description, d.Namespace, d.HistoryTTL, string(d.Dialect), d.Deployment, int64(d.Deployed),
		d.Resource,
		d.File, d.Parent, d.Startable, d.StartForm, d.Suspended)
}

// SetTriggers replaces the start events of a process.
func (e *Editor) SetTriggers(ctx context.Context, tenant, process string, triggers []Trigger) error {
	if err := e.exec(ctx, "DELETE FROM potok_triggers WHERE tenant = $1 AND process = $2", tenant,
		process); err != nil {
		return err
	}
	for _, t := range triggers {
		err := e.insert(ctx, "potok_triggers", TriggerColumns, t.Key, t.Definition, tenant, process, t.Element,
			int64(t.Kind),
			Text(t.Name), int64(t.TimerKind), int64(t.Created), int64(t.Due), t.Fired, t.Failures, t.Error)
		if err != nil {
			return err
		}
	}
	return nil
}

// Suspend sets whether a definition is suspended.
func (e *Editor) Suspend(ctx context.Context, definition int64, suspended bool) error {
	return e.exec(ctx, "UPDATE potok_definitions SET suspended = $2 WHERE key = $1", definition, suspended)
}

// SetHistoryTTL replaces what the model says of how long to keep history.
func (e *Editor) SetHistoryTTL(ctx context.Context, definition int64, ttl string) error {
	return e.exec(ctx, "UPDATE potok_definitions SET history_ttl = $2 WHERE key = $1", definition, ttl)
}

// Running returns a running instance of a definition, or 0.
func (e *Editor) Running(ctx context.Context, definition int64) (int64, error) {
	return number(ctx, e.tx, "SELECT key FROM potok_instances WHERE definition = $1 AND ended = 0 LIMIT 1", definition)
}

// RemoveDefinition deletes a definition.
func (e *Editor) RemoveDefinition(ctx context.Context, key int64) error {
	return e.exec(ctx, "DELETE FROM potok_definitions WHERE key = $1", key)
}

// RemoveResource deletes a file.
func (e *Editor) RemoveResource(ctx context.Context, key int64) error {
	return e.exec(ctx, "DELETE FROM potok_resources WHERE key = $1", key)
}

// RemoveDeployment deletes a deployment and its files, but not its definitions.
func (e *Editor) RemoveDeployment(ctx context.Context, key int64) error {
	if err := e.exec(ctx, "DELETE FROM potok_resources WHERE deployment = $1", key); err != nil {
		return err
	}
	return e.exec(ctx, "DELETE FROM potok_deployments WHERE key = $1", key)
}
