package auth

import (
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/fault"
)

const here, password = "192.0.2.1", "correct horse"

var root = access.Actor{Name: "root", Admin: true}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func want(t *testing.T, what string, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("%s: got %v, want %v", what, err, kind)
	}
}

func second[T any](_ T, err error) error { return err }

func basic(name, secret string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+secret))
}

func withAnn(t *testing.T, test func(t *testing.T, s *Service, open func() *db.DB)) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		s := must(Open(t.Context(), open(), Options{}))
		must(s.CreateUser(t.Context(), root, NewUser{Name: "ann", Password: password}))
		test(t, s, open)
	})
}

func TestRolesComeFromGrantsAndGroups(t *testing.T) {
	withAnn(t, func(t *testing.T, s *Service, _ func() *db.DB) {
		ctx := t.Context()
		want(t, "set up", errors.Join(
			s.CreateTenant(ctx, root, Tenant{ID: "acme"}),
			s.CreateGroup(ctx, root, Group{Name: "support"}),
			s.SetMember(ctx, root, "support", "ann", true),
			s.SetGrant(ctx, root, Grant{Tenant: "acme", Group: "support", Roles: []access.Role{access.Agent}}),
			s.SetGrant(ctx, root,
				Grant{Tenant: "acme", User: "ann", Roles: []access.Role{access.Worker, access.Administrator}}),
		), nil)
		ann := must(s.Authenticate(ctx, basic("ann", password), here))
		expected := access.Actor{Name: "ann", Groups: []string{"support"}, Roles: map[string][]access.Role{
			"acme": {access.Administrator, access.Agent, access.Worker},
		}}
		if !reflect.DeepEqual(ann, expected) {
			t.Errorf("got %+v, want %+v", ann, expected)
		}

		must(s.CreateUser(ctx, root, NewUser{Name: "bob", DisplayName: "Борис"}))
		want(t, "grant in another tenant", s.SetGrant(ctx, ann, Grant{User: "ann", Roles: access.Roles}),
			fault.ErrForbidden)
		want(t, "promote herself",
			second(s.UpdateUser(ctx, ann, "ann", UserChange{UserAttributes: UserAttributes{Admin: new(true)}})),
			fault.ErrForbidden)
		want(t, "take another's key", second(s.CreateKey(ctx, ann, NewAPIKey{User: "bob"})), fault.ErrForbidden)
		if users := must(s.Users(ctx, ann, UserFilter{}, Page[string]{Limit: 9})); len(users) != 1 {
			t.Errorf("ann sees users outside her tenant: %v", users)
		}
		want(t, "grant in her tenant",
			s.SetGrant(ctx, ann, Grant{Tenant: "acme", User: "bob", Roles: []access.Role{access.Agent}}), nil)
		if users := must(s.Users(ctx, ann, UserFilter{Text: "борис"}, Page[string]{Limit: 9})); len(users) != 1 ||
			users[0].Name != "bob" {
			t.Errorf("search found %v", users)
		}
		var log []string
		for _, e := range must(s.Audit(ctx, ann, AuditFilter{}, Page[int64]{Limit: 9})) {
			log = append(log, e.Actor+" "+e.Action+" "+e.Target)
		}
		if !slices.Equal(log, []string{"ann set-roles user bob", "root set-roles user ann",
			"root set-roles group support", "root create-tenant acme"}) {
			t.Errorf("ann's audit log: %q", log)
		}

		want(t, "delete", s.DeleteUser(ctx, root, "ann"), nil)
		must(s.CreateUser(ctx, root, NewUser{Name: "ann"}))
		if heir := must(s.Actor(ctx, "ann")); len(heir.Roles)+len(heir.Groups) > 0 {
			t.Errorf("a new user inherited %+v", heir)
		}
	})
}

func TestCredentialsDieWithTheirSource(t *testing.T) {
	withAnn(t, func(t *testing.T, s *Service, open func() *db.DB) {
		ctx := t.Context()
		key := must(s.CreateKey(ctx, root, NewAPIKey{User: "ann"}))
		byKey := []string{"Bearer " + key.Secret, "bearer " + key.Secret, basic("ann", key.Secret),
			basic(key.ID, key.Secret),
			"Bearer " + must(s.IssueToken(ctx, "ann", key.Secret, "zeebe", here))}
		byPassword := []string{basic("ann", password), "Bearer " + must(s.IssueToken(ctx, "ann", password, "", here))}
		login := must(s.Login(ctx, "ann", password, here))
		check := func(node *Service, headers []string, kind error) {
			t.Helper()
			for i, header := range headers {
				actor, err := node.Authenticate(ctx, header, here)
				if want(t, fmt.Sprint("credential ", i), err, kind); err == nil && actor.Name != "ann" {
					t.Errorf("credential %d is %q", i, actor.Name)
				}
			}
		}
		other := must(Open(ctx, open(), Options{}))
		check(other, slices.Concat(byKey, byPassword), nil)
		want(t, "session on another node", second(other.Session(ctx, login.Token)), nil)
		check(s, []string{"", "Bearer", "Bearer x.y.z", "Basic !", "Digest x", byKey[0] + "x",
			byKey[4][:len(byKey[4])-4] + "AAAA",
			basic("root", key.Secret), basic("ann", ""), basic("nobody", password), basic("", "")},
			fault.ErrUnauthenticated)

		must(s.UpdateUser(ctx, root, "ann", UserChange{Password: new("another one")}))
		check(s, byPassword, fault.ErrUnauthenticated)
		want(t, "session after a new password", second(s.Session(ctx, login.Token)), fault.ErrUnauthenticated)
		check(s, byKey, nil)

		must(s.UpdateUser(ctx, root, "ann", UserChange{UserAttributes: UserAttributes{Disabled: new(true)}}))
		check(s, byKey, fault.ErrUnauthenticated)
		must(s.UpdateUser(ctx, root, "ann", UserChange{UserAttributes: UserAttributes{Disabled: new(false)}}))
		check(s, byKey, nil)

		want(t, "revoke another's key", s.RevokeKey(ctx, access.Actor{Name: "bob"}, key.ID), fault.ErrNotFound)
		want(t, "revoke", s.RevokeKey(ctx, root, key.ID), nil)
		check(s, byKey, fault.ErrUnauthenticated)
	})
}

func TestSecretsAreNotStored(t *testing.T) {
	withAnn(t, func(t *testing.T, s *Service, _ func() *db.DB) {
		ctx := t.Context()
		key, login := must(s.CreateKey(ctx, root, NewAPIKey{User: "ann"})), must(s.Login(ctx, "ann", password, here))
		stored := strings.Join(must(db.All(ctx, s.db, db.Column[string], `SELECT password FROM potok_users
			UNION ALL SELECT id || digest FROM potok_api_keys UNION ALL SELECT digest FROM potok_logins
			UNION ALL SELECT target || detail FROM potok_audit`)), " ")
		for _, secret := range []string{password, key.Secret[len(key.Secret)-20:], login.Token} {
			if strings.Contains(stored, secret) {
				t.Errorf("the database holds %q", secret)
			}
		}
	})
}

func TestExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, open := t.Context(), dbtest.SQLite(t)
		s, other := must(Open(ctx, open(), Options{})), must(Open(ctx, open(), Options{}))
		must(s.CreateUser(ctx, root, NewUser{Name: "ann", Password: password}))
		revoked := must(s.CreateKey(ctx, root, NewAPIKey{User: "ann"}))
		key := must(s.CreateKey(ctx, root, NewAPIKey{User: "ann", Expires: time.Now().Add(2 * TokenLife)}))
		token, login := must(s.IssueToken(ctx, "ann", key.Secret, "", here)), must(s.Login(ctx, "ann", password, here))
		use := func(secret string) error { return second(other.Authenticate(ctx, "Bearer "+secret, here)) }

		want(t, "fresh", errors.Join(use(revoked.Secret), use(token), s.RevokeKey(ctx, root, revoked.ID)), nil)
		time.Sleep(2 * time.Second)
		want(t, "revoked on another node", use(revoked.Secret), fault.ErrUnauthenticated)
		time.Sleep(TokenLife)
		want(t, "token", use(token), fault.ErrUnauthenticated)
		want(t, "key in time", use(key.Secret), nil)
		time.Sleep(TokenLife)
		want(t, "key", use(key.Secret), fault.ErrUnauthenticated)
		time.Sleep(passwordLoginLife)
		want(t, "login", second(s.Session(ctx, login.Token)), fault.ErrUnauthenticated)
	})
}

func TestFailedLoginsAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		s := must(Open(ctx, dbtest.SQLite(t)(), Options{}))
		must(s.CreateUser(ctx, root, NewUser{Name: "ann", Password: password}))
		try := func(secret, address string) error { return second(s.Authenticate(ctx, basic("ann", secret), address)) }
		want(t, "first", try(password, here), nil)
		for range 10 {
			want(t, "guess", try("wrong guess", here), fault.ErrUnauthenticated)
		}
		for _, secret := range []string{"wrong guess", password} {
			if throttled, ok := errors.AsType[*Throttled](try(secret, here)); !ok || throttled.Wait != 10*time.Second {
				t.Errorf("%q after ten failures: %v", secret, throttled)
			}
		}
		want(t, "from another address", try(password, "192.0.2.2"), nil)
		time.Sleep(10 * time.Second)
		want(t, "after the wait", try(password, here), nil)
	})
}

func TestAKnownPasswordIsNotHashedAgain(t *testing.T) {
	withAnn(t, func(t *testing.T, s *Service, _ func() *db.DB) {
		must(s.Authenticate(t.Context(), basic("ann", password), here))
		s.hasher.waiting.Store(hashSlots + hashQueue) // no hash can run now
		want(t, "known", second(s.Authenticate(t.Context(), basic("ann", password), here)), nil)
		if _, ok := errors.AsType[*Throttled](second(s.Authenticate(t.Context(), basic("ann", "unknown"), here))); !ok {
			t.Error("a full queue took another hash")
		}
	})
}

func TestNodesThatStartTogetherMakeOneAdministrator(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		var nodes sync.WaitGroup
		var winner atomic.Pointer[string]
		for _, d := range []*db.DB{open(), open(), open()} {
			nodes.Go(func() {
				secret := NewPassword()
				if must(must(Open(t.Context(), d, Options{})).
					Bootstrap(t.Context(), secret)) && winner.Swap(&secret) != nil {
					t.Error("two nodes created the administrator")
				}
			})
		}
		nodes.Wait()
		s := must(Open(t.Context(), open(), Options{}))
		admin := must(s.Authenticate(t.Context(), basic("admin", *winner.Load()), here))
		want(t, "delete oneself", s.DeleteUser(t.Context(), admin, "admin"), fault.ErrState)
		must(s.UpdateUser(t.Context(), root, "admin",
			UserChange{UserAttributes: UserAttributes{Admin: new(false), Disabled: new(true)}}))
		want(t, "recover", s.Recover(t.Context(), "admin", "мой пароль"), nil)
		if !must(s.Authenticate(t.Context(), basic("admin", "мои\u0306 пароль"), here)).Admin {
			t.Error("the recovered user is no administrator")
		}
	})
}

func TestAnImportedAdminBecomesTheFirstAdministrator(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		s := must(Open(t.Context(), dbtest.SQLite(t)(), Options{}))
		must(s.CreateUser(t.Context(), root, NewUser{Name: "Admin", Password: "somebody's own"}))
		if must(s.Bootstrap(t.Context(), "the first one")) {
			t.Fatal("a user who can log in was taken over")
		}
		s = must(Open(t.Context(), open(), Options{}))
		must(s.CreateUser(t.Context(), root, NewUser{Name: "Admin"}))
		if !must(s.Bootstrap(t.Context(), "the first one")) || must(s.Bootstrap(t.Context(), "the second one")) {
			t.Fatal("the first start alone must make the administrator")
		}
		if !must(s.Authenticate(t.Context(), basic("admin", "the first one"), here)).Admin {
			t.Error("the user is no administrator")
		}
	})
}

func TestBadNamesAreRefused(t *testing.T) {
	s := must(Open(t.Context(), dbtest.SQLite(t)(), Options{}))
	for _, name := range []string{"", " ann", "a:b", "a,b", "a\x00", "a\nb", "\xff", "..", strings.Repeat("я", 256)} {
		want(t, fmt.Sprintf("user %.9q", name), second(s.CreateUser(t.Context(), root, NewUser{Name: name})),
			fault.ErrInvalid)
	}
	want(t, "short password", second(s.CreateUser(t.Context(), root, NewUser{Name: "ann", Password: "short"})),
		fault.ErrInvalid)
	want(t, "tenant", s.CreateTenant(t.Context(), root, Tenant{ID: "<default>"}), fault.ErrInvalid)
	want(t, "role", s.SetGrant(t.Context(), root, Grant{User: "ann", Roles: []access.Role{"boss"}}), fault.ErrInvalid)
}
