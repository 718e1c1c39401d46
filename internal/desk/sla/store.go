package sla

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/db"
)

//go:embed schema.sql
var schema string

// Migrate prepares the tables. They refer to the desk's, which must exist.
func Migrate(ctx context.Context, d *db.DB) error { return d.Migrate(ctx, "sla", schema) }

// NamedCalendar is a calendar of a workspace.
type NamedCalendar struct {
	Name string `json:"name" required:"false" doc:"Taken from the path."`
	calendar.WorkingHours
	Revision *int64 `json:"revision,omitempty" doc:"Send it back, or 0 for a new one, to get 409 if another came first."`
}

const selectCalendars = "SELECT name, revision, body FROM potok_calendars WHERE workspace = $1"

func scanCalendar(row db.Row) (c NamedCalendar, err error) {
	var body []byte
	if err := row.Scan(&c.Name, &c.Revision, &body); err != nil {
		return c, err
	}
	err = json.Unmarshal(body, &c.WorkingHours)
	return c, err
}

// ReadCalendars lists a workspace's calendars by name.
func ReadCalendars(ctx context.Context, r db.Reader, workspace string) ([]NamedCalendar, error) {
	return db.All(ctx, r, scanCalendar, selectCalendars+" ORDER BY name", workspace)
}

// ReadCalendar returns [db.ErrNoRows] if there is no such calendar.
func ReadCalendar(ctx context.Context, r db.Reader, workspace, name string) (NamedCalendar, error) {
	return scanCalendar(r.QueryRow(ctx, selectCalendars+" AND name = $2", workspace, name))
}

// Finder returns what looks calendars up for the timers of the built-in engine. That gives nil for an unknown name.
func Finder(r db.Reader) func(ctx context.Context, workspace, name string) (*calendar.Calendar, error) {
	return func(ctx context.Context, workspace, name string) (*calendar.Calendar, error) {
		stored, err := ReadCalendar(ctx, r, workspace, name)
		if errors.Is(err, db.ErrNoRows) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		c, _, err := calendar.New(stored.WorkingHours)
		return c, err
	}
}

// WriteCalendar adds or replaces a calendar.
func WriteCalendar(ctx context.Context, q db.Querier, workspace string, c NamedCalendar) error {
	body, _ := json.Marshal(c.WorkingHours) // it holds only text
	_, err := q.Exec(ctx, `INSERT INTO potok_calendars (workspace, name, revision, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (workspace, name) DO UPDATE SET revision = $3, body = $4`,
		workspace, c.Name, *c.Revision, string(body))
	return err
}

// DeleteCalendar removes a calendar, if it exists.
func DeleteCalendar(ctx context.Context, q db.Querier, workspace, name string) error {
	_, err := q.Exec(ctx, "DELETE FROM potok_calendars WHERE workspace = $1 AND name = $2", workspace, name)
	return err
}

// ReadAgreement returns an empty agreement for a workspace that has none.
func ReadAgreement(ctx context.Context, r db.Reader, workspace string) (Agreement, error) {
	a, body := Agreement{Policies: []Policy{}, Revision: new(int64)}, []byte("{}")
	err := r.QueryRow(ctx, "SELECT body FROM potok_sla_agreements WHERE workspace = $1", workspace).Scan(&body)
	if err == nil || errors.Is(err, db.ErrNoRows) {
		err = json.Unmarshal(body, &a)
	}
	return a, err
}

// WriteAgreement replaces a workspace's agreement.
func WriteAgreement(ctx context.Context, q db.Querier, workspace string, a Agreement) error {
	body, _ := json.Marshal(a) // it holds only text and a number
	_, err := q.Exec(ctx, `INSERT INTO potok_sla_agreements (workspace, body) VALUES ($1, $2)
		ON CONFLICT (workspace) DO UPDATE SET body = $2`, workspace, string(body))
	return err
}

// ReadTerms reads a workspace's agreement and its calendars.
func ReadTerms(ctx context.Context, r db.Reader, workspace string) (*Terms, error) {
	agreement, err := ReadAgreement(ctx, r, workspace)
	if err != nil {
		return nil, err
	}
	stored, err := ReadCalendars(ctx, r, workspace)
	terms := &Terms{Agreement: agreement, Calendars: map[string]*calendar.Calendar{}}
	for _, c := range stored {
		if terms.Calendars[c.Name], _, err = calendar.New(c.WorkingHours); err != nil {
			return nil, fmt.Errorf("calendar %q: %w", c.Name, err)
		}
	}
	return terms, err
}
