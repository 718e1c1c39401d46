package outbox

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"time"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/value"
)

func (w *ProcessStartWorker) setVariables(ctx context.Context, engine Engine, r *Row) error {
	if r.refusals > 0 { // the value that was refused may have been corrected
		edited, err := w.editedAfter(ctx, *r)
		if err != nil {
			return err
		}
		for name := range edited {
			delete(r.Variables, name)
		}
	}
	if len(r.Variables) > 0 {
		if err := engine.SetVariables(ctx, *r); err != nil {
			return err
		}
	}
	// Only the latest attempt may finish the row, so that [Row.ArrivedLate] knows which one was answered.
	n, err := w.db.Exec(ctx, `UPDATE bd_process_start_outbox SET status = 'DONE', locked_by = NULL, last_error = '',
		updated_at = $3 WHERE id = $1 AND locked_by = $2`, r.ID, r.lease, now())
	if err == nil && n > 0 {
		r.Status, r.Error = Done, ""
	}
	return err
}

// editedAfter returns the latest value of each variable that was changed after r was written.
func (o *Outbox) editedAfter(ctx context.Context, r Row) (value.Vars, error) {
	edited := value.Vars{}
	return edited, db.Each(ctx, o.db, func(row db.Row) error {
		later, err := scan(row)
		maps.Copy(edited, later.Variables)
		return err
	}, "SELECT "+columns+`, variables FROM bd_process_start_outbox
		WHERE ticket_id = $1 AND id > $2 AND run = $3 AND kind = 'variables' ORDER BY id`, r.Ticket, r.ID, r.Run)
}

// Edits returns a ticket's changes of variables that were not yet delivered at
// a time, or took several attempts: the last 100, newest first.
func Edits(ctx context.Context, r db.Reader, ticket string, since time.Time) ([]Row, error) {
	return db.All(ctx, r, scan, "SELECT "+columns+`, variables FROM bd_process_start_outbox
		WHERE ticket_id = $1 AND kind = 'variables' AND (status <> 'DONE' OR attempts > 1 OR updated_at >= $2)
		ORDER BY id DESC LIMIT 100`, ticket, since.UnixMilli())
}

// Neither Camunda can set a variable on a condition, so a request that was given up may still
// take effect. Each value therefore travels with a stamp: a second variable that names the attempt.

var stampPattern = regexp.MustCompile(`^potokEdit[0-9a-f]{8}$`)

// IsStamp reports whether a variable is the stamp of another.
func IsStamp(name string) bool { return stampPattern.MatchString(name) }

func stampOf(name string) string {
	return fmt.Sprintf("potokEdit%08x", crc32.ChecksumIEEE([]byte(name)))
}

// Stamped returns the row's variables with their stamps.
func (r Row) Stamped() value.Vars {
	vars := maps.Clone(r.Variables)
	for name := range r.Variables {
		vars[stampOf(name)] = value.Text(fmt.Sprintf("%d/%d", r.ID, r.Attempts))
	}
	return vars
}

// ArrivedLate reports whether, by an instance's variables, the desk's last write to
// one of them was an attempt at this row that had been given up.
func (r Row) ArrivedLate(name string, instance value.Vars) bool {
	var id int64
	var attempt int
	stamp, _ := instance[stampOf(name)].AsText()
	_, err := fmt.Sscanf(stamp, "%d/%d", &id, &attempt)
	return err == nil && id == r.ID && attempt < r.Attempts
}

// Copies returns the changes that apply to a called instance: those to variables that it has
// under the same name and with the same value as the ticket's own instance. Without them it
// would decide on the old values, and hand those back when it ends.
func Copies(changes, own, called value.Vars) value.Vars {
	copies := value.Vars{}
	for name, v := range changes {
		original, known := own[name]
		if copied, has := called[name]; known && has && bytes.Equal(copied.Bytes(), original.Bytes()) {
			copies[name] = v
		}
	}
	return copies
}
