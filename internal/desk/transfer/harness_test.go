package transfer_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/engines/builtin"
	"github.com/potok/potok/internal/desk/transfer"
	"github.com/potok/potok/internal/engine"
)

const ws = "it"

var admin = access.Actor{Name: "admin", Admin: true}

// rig is a desk with one workspace, which has the ticket type "repair".
type rig struct {
	*transfer.Service
	t   testing.TB
	ctx context.Context
	db  *db.DB
}

func newRig(t testing.TB, database *db.DB) *rig {
	ctx, log := t.Context(), slog.New(slog.DiscardHandler)
	local := must(engine.Open(ctx, database, engine.Options{Logger: log}))
	t.Cleanup(func() { _ = local.Close() })
	directory := must(auth.Open(ctx, database, auth.Options{}))
	d := must(desk.Open(ctx, database, directory, desk.Options{Log: log, Poll: 20 * time.Millisecond,
		Connect: func(c desk.EngineConnection) desk.Engine {
			return &builtin.Engine{Local: local, Tenant: c.TenantID()}
		}}))
	r := &rig{&transfer.Service{Desk: d, Auth: directory}, t, ctx, database}
	r.addWorkspace(ws)
	return r
}

func (r *rig) addWorkspace(key string) {
	must(r.Desk.CreateWorkspace(r.ctx, admin, desk.NewWorkspace{Key: key}))
	must(r.Desk.PutType(r.ctx, admin, key, desk.TicketType{Key: "repair", Name: "Repair",
		Fields: []desk.TicketField{{Name: "cost", Label: "Cost", Type: "number"}, {Name: "bought", Type: "date"}}}))
}

func each(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) { test(t, newRig(t, open())) })
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *rig) equal(got any, want string) {
	r.t.Helper()
	if fmt.Sprint(got) != want {
		r.t.Errorf("got  %v\nwant %s", got, want)
	}
}

func (r *rig) contains(got any, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			r.t.Errorf("%q is missing from: %v", part, got)
		}
	}
}

// outcomes runs a job, and says what each row did, as in "2 create". A refusal of the whole file is its text.
func (r *rig) outcomes(job *transfer.Job, err error) string {
	if err != nil {
		return err.Error()
	}
	var rows []string
	err = job.Run(r.ctx, func(p transfer.ImportProgress) error {
		for _, o := range p.Outcomes {
			if rows = append(rows, fmt.Sprint(o.Line, " ", o.Action)); o.Problem != nil {
				rows[len(rows)-1] += ": " + o.Problem.Text
			}
		}
		return nil
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return strings.Join(rows, ", ")
}

func (r *rig) bring(workspace, file string, o transfer.TicketOptions) string {
	return r.outcomes(r.ImportTickets(r.ctx, admin, workspace, strings.NewReader(file), o))
}

func (r *rig) tickets(workspace string, f desk.TicketFilter) []*desk.Ticket {
	return must(r.Desk.Tickets(r.ctx, admin, workspace, f, "created", auth.Page[desk.TicketPosition]{Limit: 5000}))
}

func (r *rig) timeline(number string) (lines []string) {
	for _, e := range must(r.Desk.Timeline(r.ctx, admin, ws, number, "", auth.Page[int64]{Limit: 100})) {
		lines = append(lines,
			fmt.Sprintf("%s %s %s %q %t", e.Time.Format("01-02 15:04"), e.Kind, e.Actor, e.Text, e.Internal))
	}
	return lines
}

func (r *rig) count(table string) int64 {
	return must(db.Column[int64](r.db.QueryRow(r.ctx, "SELECT count(*) FROM "+table)))
}
