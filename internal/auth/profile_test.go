package auth

import (
	"fmt"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

func TestAProfileTakesWhatPeopleType(t *testing.T) {
	withAnn(t, func(t *testing.T, s *Service, _ func() *db.DB) {
		ctx := t.Context()
		must(s.CreateUser(ctx, root, NewUser{Name: "bob", Email: "Bob@example.com"}))
		set := func(a UserAttributes) (User, error) {
			return s.UpdateUser(ctx, root, "ann", UserChange{UserAttributes: a})
		}
		u := must(set(UserAttributes{Manager: new("Bob <bob@EXAMPLE.com>"),
			Preferences: Preferences{Language: new("ru_RU"), TimeZone: new(" Asia/Tokyo"), StandIn: new("BOB")}}))
		if u.Profile != (Profile{Manager: "bob", Language: "ru", TimeZone: "Asia/Tokyo", StandIn: "bob"}) {
			t.Errorf("got %+v", u.Profile)
		}
		for what, a := range map[string]UserAttributes{
			"themselves": {Manager: new("Ann")}, "nobody": {Manager: new("eve")},
			"a zone":     {Preferences: Preferences{TimeZone: new("Moscow")}},
			"a language": {Preferences: Preferences{Language: new("Russian")}},
			"backwards":  {Preferences: Preferences{AwayFrom: new("2030-02-01"), AwayUntil: new("2030-01-01")}},
		} {
			want(t, what, second(set(a)), fault.ErrInvalid)
		}
		want(t, "delete", s.DeleteUser(ctx, root, "bob"), nil)
		if u := must(s.User(ctx, root, "ann")); u.Manager+u.StandIn != "" {
			t.Errorf("a later bob would inherit %+v", u.Profile)
		}
	})
}

func TestAnAbsenceCoversWholeDaysOfThePersonsZone(t *testing.T) {
	p := Profile{StandIn: "bob", TimeZone: "Asia/Tokyo", AwayFrom: "2030-01-10", AwayUntil: "2030-01-11"}
	for at, away := range map[string]bool{"2030-01-09T14:59:00Z": false, "2030-01-09T15:00:00Z": true,
		"2030-01-11T14:59:00Z": true, "2030-01-11T15:00:00Z": false} {
		if p.Away(must(time.Parse(time.RFC3339, at))) != away {
			t.Errorf("at %s, away should be %v", at, away)
		}
	}
}

func TestAPasswordLinkWorksOnceAndOnlyForItsAddress(t *testing.T) {
	withAnn(t, func(t *testing.T, s *Service, _ func() *db.DB) {
		ctx, lead := t.Context(),
			access.Actor{Name: "lead", Roles: map[string][]access.Role{"": {access.Administrator}}}
		var sent []string
		send := func(_ db.Tx, _, token string) error { sent = append(sent, token); return nil }
		invited := must(s.Invite(ctx, lead, "", Invitation{Email: " New <New@example.com> "}, send))
		for range 2 {
			if owner := must(s.PasswordLinkOwner(ctx, invited.Token)); owner.Name != "new@example.com" {
				t.Errorf("the link is for %v", owner)
			}
		}
		want(t, "a short password", second(s.SetPasswordByLink(ctx, invited.Token, "short", here)), fault.ErrInvalid)
		login := must(s.SetPasswordByLink(ctx, invited.Token, password, here))
		want(t, "a repeat", second(s.SetPasswordByLink(ctx, invited.Token, "another one", here)), fault.ErrNotFound)

		again := must(s.Invite(ctx, lead, "", Invitation{Email: "new@example.com", Roles: []access.Role{access.Agent}},
			send))
		if roles := fmt.Sprint(must(s.Actor(ctx, again.User)).Roles[""]); again.Token != "" ||
			roles != "[agent requester]" {
			t.Errorf("inviting a user again gave %+v and the roles %s", again, roles)
		}

		sent = nil
		for _, typed := range []string{"nobody", "ann", "NEW@example.com", again.User, again.User, again.User} {
			want(t, typed, s.RequestReset(ctx, typed, here, send), nil)
		}
		if len(sent) != maxResets {
			t.Fatalf("%d links were sent", len(sent))
		}
		must(s.db.Exec(ctx, "UPDATE potok_password_links SET expires = 1 WHERE digest = $1", digest(sent[0])))
		want(t, "expired", second(s.PasswordLinkOwner(ctx, sent[0])), fault.ErrNotFound)
		must(s.SetPasswordByLink(ctx, sent[1], "another one", here))
		want(t, "the other link", second(s.PasswordLinkOwner(ctx, sent[2])), fault.ErrNotFound)
		want(t, "the old login", second(s.Session(ctx, login.Token)), fault.ErrUnauthenticated)

		want(t, "reset", s.RequestReset(ctx, again.User, here, send), nil)
		must(s.UpdateUser(ctx, root, again.User,
			UserChange{UserAttributes: UserAttributes{Email: new("b@example.com")}}))
		want(t, "a link to the old address", second(s.PasswordLinkOwner(ctx, sent[3])), fault.ErrNotFound)
	})
}

func TestAnImportFollowsTheDirectory(t *testing.T) {
	withAnn(t, func(t *testing.T, s *Service, _ func() *db.DB) {
		ctx := t.Context()
		must(s.CreateUser(ctx, root, NewUser{Name: "root", Admin: true}))
		want(t, "group", s.CreateGroup(ctx, root, Group{Name: "hr"}), nil)
		ann := ImportedUser{
			Name: "ANN", Groups: []string{"HR", "unknown"}, Profile: Profile{Manager: "bob", TimeZone: "?"},
		}
		bob := ImportedUser{Name: "bob"}
		run := func(result string, people ...ImportedUser) {
			t.Helper()
			r := must(s.Import(ctx, people))
			if got := fmt.Sprint(r.Created, r.Updated, r.Disabled, len(r.Skipped)); got != result {
				t.Errorf("got %+v, want %s", r, result)
			}
		}
		run("1 1 0 1", ann, bob, ImportedUser{Name: "root", Email: "eve@example.com"})
		run("0 0 0 0", ann, bob)
		if u, a := must(s.User(ctx, root, "ann")), must(s.Actor(ctx, "ann")); u.Manager != "bob" || len(a.Groups) != 1 {
			t.Errorf("got %+v in %v", u, a.Groups)
		}
		run("0 0 1 0", bob)
		want(t, "a leaver", second(s.Actor(ctx, "ann")), fault.ErrUnauthenticated)
		must(s.UpdateUser(ctx, root, "bob", UserChange{UserAttributes: UserAttributes{Disabled: new(true)}}))
		run("0 1 0 0", ImportedUser{Name: "ann"}, bob)
		want(t, "disabled here", second(s.Actor(ctx, "bob")), fault.ErrUnauthenticated)
		if groups := must(s.Actor(ctx, "ann")).Groups; len(groups) != 0 {
			t.Errorf("ann is still in %v", groups)
		}
	})
}
