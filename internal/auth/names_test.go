package auth

import (
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/potok/potok/internal/auth/authdb"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/fault"
)

func TestNamesThatLookAlikeAreOneName(t *testing.T) {
	withAnn(t, func(t *testing.T, s *Service, _ func() *db.DB) {
		ctx := t.Context()
		for first, twin := range map[string]string{"Olga": "olga", "Ольга": "ОЛЬГА", "Straße": "STRASSE",
			"Jos\u00e9": "Jose\u0301", "bob": "b\u200bob", "max": "ｍａｘ"} {
			must(s.CreateUser(ctx, root, NewUser{Name: first}))
			want(t, "user "+twin, second(s.CreateUser(ctx, root, NewUser{Name: twin})), fault.ErrState)
			want(t, "group "+first, s.CreateGroup(ctx, root, Group{Name: first}), nil)
			want(t, "group "+twin, s.CreateGroup(ctx, root, Group{Name: twin}), fault.ErrState)
		}
		want(t, "tenant", s.CreateTenant(ctx, root, Tenant{ID: "acme"}), nil)
		want(t, "tenant's twin", s.CreateTenant(ctx, root, Tenant{ID: "Acme"}), fault.ErrState)
		if a, b := must(s.Login(ctx, "Ann", password, here)),
			must(s.Authenticate(ctx, basic("ANN", password), here)); a.Actor.Name+b.Name != "annann" {
			t.Errorf("logged in as %q and %q", a.Actor.Name, b.Name)
		}
		var racing sync.WaitGroup
		var created atomic.Int32
		for _, name := range []string{"eve", "Eve", "eVe", "evE", "EVE"} {
			racing.Go(func() {
				if second(s.CreateUser(ctx, root, NewUser{Name: name})) == nil {
					created.Add(1)
				}
			})
		}
		if racing.Wait(); created.Load() != 1 {
			t.Errorf("%d spellings were created at once", created.Load())
		}
	})
}

func TestAStoreWithTwinNamesOpens(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		ctx, d := t.Context(), open()
		want(t, "first schema", d.Migrate(ctx, "auth", authdb.Schema), nil)
		for _, name := range []string{"Olga", "olga"} {
			must(d.Exec(ctx, "INSERT INTO potok_users VALUES ($1, '', '', $2, FALSE, FALSE, FALSE, NULL, 1)", name,
				hashPassword("password of "+name)))
		}
		must(d.Exec(
			ctx, "INSERT INTO potok_audit (at, actor, action, target, detail) VALUES (1, 'root', 'delete-user', "+
				"'john', '')"))
		s := must(Open(ctx, d, Options{}))
		for _, name := range []string{"Olga", "olga"} {
			if got := must(s.Login(ctx, name, "password of "+name, here)).Actor.Name; got != name {
				t.Errorf("%s logged in as %s", name, got)
			}
		}
		want(t, "an ambiguous spelling", second(s.Login(ctx, "OLGA", "password of olga", here)),
			fault.ErrUnauthenticated)
		want(t, "delete one", s.DeleteUser(ctx, root, "Olga"), nil)
		want(t, "a third", second(s.CreateUser(ctx, root, NewUser{Name: "OLGA"})), fault.ErrState)
		if !must(vacated(ctx, d, "john")) {
			t.Error("a user who was deleted before the upgrade is not known as one")
		}
	})
}

func TestDifferences(t *testing.T) {
	type field struct {
		Name     string   `json:"name"`
		Required bool     `json:"required,omitempty"`
		Options  []string `json:"options"`
	}
	before := map[string]any{"limit": int64(9007199254740993), "fields": []field{{Name: "b", Options: []string{"x"}}}}
	after := map[string]any{"strict": false, "fields": []field{{Name: "a"}, {"b", true, []string{"x", "y"}}}}
	expected := []AuditChange{{"fields.a.name", "", "a"}, {"fields.b.options", "x", "x, y"},
		{"fields.b.required", "", "true"}, {"limit", "9007199254740993", ""}}
	if got := Differences(before, after); !reflect.DeepEqual(got, expected) {
		t.Errorf("got %q, want %q", got, expected)
	}
}
