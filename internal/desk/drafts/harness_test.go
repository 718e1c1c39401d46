package drafts_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/drafts"
	"github.com/potok/potok/internal/desk/engines/builtin"
	"github.com/potok/potok/internal/engine"
)

const ws = "it"

var (
	admin = access.Actor{Name: "admin", Admin: true}
	agent = member("agent", access.Agent)
)

// rig is the drafts of one workspace on the built-in engine.
type rig struct {
	*drafts.Service
	t   *testing.T
	ctx context.Context
}

func each(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		ctx, database := t.Context(), open()
		local := must(engine.Open(ctx, database, engine.Options{}))
		t.Cleanup(func() { _ = local.Close() })
		connect := func(c desk.EngineConnection) desk.Engine {
			return &builtin.Engine{Local: local, Tenant: c.TenantID()}
		}
		d := must(desk.Open(ctx, database, must(auth.Open(ctx, database, auth.Options{})),
			desk.Options{Connect: connect}))
		must(d.CreateWorkspace(ctx, admin, desk.NewWorkspace{Key: ws}))
		test(t, &rig{&drafts.Service{Desk: d, DB: database, Zone: time.UTC, Changed: func(desk.Change) {}}, t, ctx})
	})
}

const oneTask = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="p" isExecutable="true">
	<startEvent id="start"/><userTask id="work" name="Work"/><sequenceFlow id="f" sourceRef="start" targetRef="work"/>
	</process></definitions>`

func member(name string, role access.Role, groups ...string) access.Actor {
	return access.Actor{Name: name, Groups: groups, Roles: map[string][]access.Role{ws: {role}}}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func failure[T any](_ T, err error) error { return err }

func (r *rig) equal(got any, want string) {
	r.t.Helper()
	if fmt.Sprint(got) != want {
		r.t.Errorf("got %v, want %s", got, want)
	}
}

func (r *rig) refused(err, kind error, text string) {
	r.t.Helper()
	if !errors.Is(err, kind) || err != nil && !strings.Contains(err.Error(), text) {
		r.t.Errorf("got the error %v, want %q as %v", err, text, kind)
	}
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
