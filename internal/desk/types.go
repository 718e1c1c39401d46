package desk

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/schedule"
	"github.com/potok/potok/internal/value"
)

const (
	maxTypes   = 200
	maxOptions = 1000
)

// TicketType is a kind of request.
type TicketType struct {
	Key         string        `json:"key" required:"false" doc:"Taken from the path."`
	Name        string        `json:"name"`
	Description string        `json:"description,omitempty"`
	ProcessKey  string        `json:"processKey,omitempty" doc:"With none, no process starts."`
	Fields      []TicketField `json:"fields" required:"false"`
	FormID      string        `json:"formId,omitempty" doc:"The id of a form that is published in the workspace."`
	Form        *value.Value  `json:"form,omitempty" readOnly:"true" doc:"That form's schema, for form-js."`
	DueIn       string        `json:"dueIn,omitempty" doc:"An ISO 8601 duration, such as PT8H, that gives a new ticket its due time."`
}

// TicketField is a field of a ticket type, and a variable of its process.
type TicketField struct {
	Name     string   `json:"name"`
	Label    string   `json:"label,omitempty"`
	Type     string   `json:"type" enum:"text,number,boolean,date,datetime,choice,json"`
	Required bool     `json:"required,omitempty"`
	Options  []string `json:"options,omitempty" doc:"Of a choice."`
}

func (t *TicketType) field(name string) (TicketField, bool) {
	i := slices.IndexFunc(t.Fields, func(f TicketField) bool { return f.Name == name })
	if i < 0 {
		return TicketField{}, false
	}
	return t.Fields[i], true
}

func (t *TicketType) has(name string) bool {
	_, declared := t.field(name)
	return declared
}

func (t *TicketType) check() error {
	if len(t.Fields) > maxFields {
		return invalid("a type has at most %d fields", maxFields)
	}
	faults := []error{checkKey("the type key", t.Key), checkName("the name", t.Name, maxName),
		checkText("the description", t.Description, 2000), checkProcessKey(t.ProcessKey)}
	if _, err := schedule.ParsePeriod(t.DueIn); err != nil && t.DueIn != "" {
		faults = append(faults, invalid("dueIn: %v", err))
	}
	named := map[string]bool{}
	for _, f := range t.Fields {
		faults = append(faults, checkFieldName(f.Name), checkText("the label of "+f.Name, f.Label, maxName))
		switch {
		case named[f.Name]:
			faults = append(faults, invalid("two fields are named %q", f.Name))
		case fieldKinds[f.Type] == "":
			faults = append(faults, invalid("field %q has the unknown type %.40q", f.Name, f.Type))
		case f.Type == "choice" && (len(f.Options) == 0 || len(f.Options) > maxOptions):
			faults = append(faults, invalid("field %q is a choice, and needs 1 to %d options", f.Name, maxOptions))
		}
		named[f.Name] = true
	}
	if size := len(encode(t)); size > maxFieldBytes {
		faults = append(faults, invalid("the type takes %d bytes; the limit is %d", size, maxFieldBytes))
	}
	return errors.Join(faults...)
}

// readType returns nil for a ticket without a type.
func readType(ctx context.Context, r db.Reader, workspace, key string) (*TicketType, error) {
	if key == "" {
		return nil, nil
	}
	t := &TicketType{}
	err := r.QueryRow(ctx, "SELECT body FROM potok_ticket_types WHERE workspace = $1 AND key = $2", workspace, key).Scan(jsonColumn{t})
	return t, found(err, "ticket type %.80q", key)
}

// readForm returns nil if no such form is published.
func readForm(ctx context.Context, r db.Reader, workspace, id string) (*value.Value, error) {
	form := &value.Value{}
	err := r.QueryRow(ctx, "SELECT body FROM potok_ticket_forms WHERE workspace = $1 AND id = $2", workspace, id).Scan(jsonColumn{form})
	if errors.Is(err, db.ErrNoRows) {
		return nil, nil
	}
	return form, err
}

// Types lists a workspace's ticket types by key, each with its form.
func (d *Desk) Types(ctx context.Context, actor access.Actor, workspace string) ([]TicketType, error) {
	if _, err := d.enter(ctx, actor, workspace, access.Request); err != nil {
		return nil, err
	}
	types, err := db.All(ctx, d.db, func(row db.Row) (t TicketType, err error) {
		err = row.Scan(jsonColumn{&t})
		return t, err
	}, "SELECT body FROM potok_ticket_types WHERE workspace = $1 ORDER BY key", workspace)
	for i := 0; i < len(types) && err == nil; i++ {
		types[i].Form, err = readForm(ctx, d.db, workspace, types[i].FormID)
	}
	return types, err
}

// Type returns a ticket type with its form.
func (d *Desk) Type(ctx context.Context, actor access.Actor, workspace, key string) (*TicketType, error) {
	if _, err := d.enter(ctx, actor, workspace, access.Request); err != nil {
		return nil, err
	}
	t, err := readType(ctx, d.db, workspace, key)
	if err == nil && t != nil {
		t.Form, err = readForm(ctx, d.db, workspace, t.FormID)
	}
	return t, err
}

// PutType creates or replaces a ticket type. Existing tickets keep their fields and their process.
func (d *Desk) PutType(ctx context.Context, actor access.Actor, workspace string, t TicketType) (*TicketType, error) {
	if _, err := d.enter(ctx, actor, workspace, access.Deploy); err != nil {
		return nil, err
	}
	t.Form, t.Fields, t.ProcessKey = nil, append([]TicketField{}, t.Fields...), strings.TrimSpace(t.ProcessKey)
	if err := t.check(); err != nil {
		return nil, err
	}
	form, err := readForm(ctx, d.db, workspace, t.FormID)
	if err != nil {
		return nil, err
	}
	if form == nil && t.FormID != "" {
		return nil, invalid("no form with the id %.80q is published in this workspace; publish it first", t.FormID)
	}
	n, err := d.db.Exec(ctx, `INSERT INTO potok_ticket_types (workspace, key, body) SELECT $1, $2, $3
		WHERE (SELECT count(*) FROM potok_ticket_types WHERE workspace = $1 AND key <> $2) < $4
		ON CONFLICT (workspace, key) DO UPDATE SET body = excluded.body`, workspace, t.Key, encode(t), maxTypes)
	if err != nil {
		return nil, err
	}
	if n == 0 {
		return nil, invalid("a workspace has at most %d ticket types", maxTypes)
	}
	d.audit(ctx, actor, workspace, "set-ticket-type", t.Key)
	t.Form = form
	return &t, nil
}

// DeleteType removes a type that no open ticket has.
func (d *Desk) DeleteType(ctx context.Context, actor access.Actor, workspace, key string) error {
	if _, err := d.enter(ctx, actor, workspace, access.Deploy); err != nil {
		return err
	}
	if _, err := readType(ctx, d.db, workspace, key); err != nil {
		return err
	}
	n, err := d.db.Exec(ctx, `DELETE FROM potok_ticket_types WHERE workspace = $1 AND key = $2
		AND NOT EXISTS (SELECT 1 FROM potok_tickets WHERE workspace = $1 AND state = 'open' AND type = $2)`, workspace, key)
	if err != nil {
		return err
	}
	if n == 0 {
		return refuse(ErrConflict, "ticket type %q still has open tickets", key)
	}
	d.audit(ctx, actor, workspace, "delete-ticket-type", key)
	return nil
}
