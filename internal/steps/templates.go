package steps

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth/authdb"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// Limits on a tenant's element templates.
const (
	maxTemplates     = 200
	maxTemplateBytes = 1 << 20
)

// Templates returns a tenant's element templates, for the modeller.
func (s *Store) Templates(ctx context.Context, actor access.Actor, tenant string) ([]value.Value, error) {
	if err := actor.Allow(tenant, access.Deploy); err != nil {
		return nil, err
	}
	return db.All(ctx, s.db, func(row db.Row) (value.Value, error) {
		body, err := db.Column[string](row)
		return value.Raw([]byte(body)), err
	}, "SELECT body FROM potok_element_templates WHERE tenant = $1 ORDER BY id, version", tenant)
}

// ImportTemplates stores a file of Camunda's element templates: one, or a list. Each replaces that of its id and
// version.
func (s *Store) ImportTemplates(ctx context.Context, actor access.Actor, tenant, content string) error {
	if err := actor.Allow(tenant, access.Deploy); err != nil {
		return err
	}
	var file value.Value
	if err := json.Unmarshal([]byte(strings.TrimPrefix(content, "\uFEFF")), &file); err != nil {
		return fault.New(fault.ErrInvalid, "the file is not JSON: %v", err)
	}
	templates, isList := file.AsList()
	if !isList {
		templates = []value.Value{file}
	}
	var b db.Batch
	var ids []string
	for i, template := range templates {
		var head struct {
			ID, Name   string
			Version    int64
			AppliesTo  []string
			Properties []json.RawMessage
		}
		err := json.Unmarshal(template.Bytes(), &head)
		if err != nil || head.ID == "" || len(head.ID) > 255 || head.Name == "" || head.AppliesTo == nil ||
			head.Properties == nil {
			return fault.New(fault.ErrInvalid,
				"item %d of the file is not an element template, which has an id, a name, appliesTo and properties",
				i+1)
		}
		if len(template.JSON) > maxTemplateBytes || i >= maxTemplates {
			return errTooManyTemplates()
		}
		ids = append(ids, head.ID)
		b.Exec("INSERT INTO potok_element_templates VALUES ($1, $2, $3, $4) ON CONFLICT (tenant, id, version) DO "+
			"UPDATE SET body = $4",
			tenant, head.ID, head.Version, string(template.JSON))
	}
	return s.change(ctx, actor,
		authdb.Entry{Action: "import-templates", Tenant: &tenant, Target: strings.Join(ids, ", ")},
		func(tx db.Tx) error {
			if err := tx.Send(ctx, &b); err != nil {
				return err
			}
			count, err := db.Column[int](tx.QueryRow(ctx,
				"SELECT count(*) FROM potok_element_templates WHERE tenant = $1",
				tenant))
			if count > maxTemplates {
				return errTooManyTemplates()
			}
			return err
		})
}

func errTooManyTemplates() error {
	return fault.New(fault.ErrInvalid, "a tenant has at most %d element templates, each of at most %d MiB",
		maxTemplates, maxTemplateBytes>>20)
}

// DeleteTemplate removes all versions of a template. Elements that were made with it keep their properties.
func (s *Store) DeleteTemplate(ctx context.Context, actor access.Actor, tenant, id string) error {
	if err := actor.Allow(tenant, access.Deploy); err != nil {
		return err
	}
	return s.change(ctx, actor, authdb.Entry{Action: "delete-template", Tenant: &tenant, Target: id},
		func(tx db.Tx) error {
			_, err := tx.Exec(ctx, "DELETE FROM potok_element_templates WHERE tenant = $1 AND id = $2", tenant, id)
			return err
		})
}
