package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// linked returns the name of the user with a link to the provider, or [db.ErrNoRows].
func (s *Service) linked(ctx context.Context, link string) (string, error) {
	return db.Column[string](s.db.QueryRow(ctx, "SELECT name FROM potok_users WHERE subject = $1", link))
}

// admit returns the name of the provider's user, and lists one who is new.
func (s *Service) admit(ctx context.Context, who *identity) (string, error) {
	if name, err := s.linked(ctx, who.link); !errors.Is(err, db.ErrNoRows) {
		return name, err
	}
	failure := s.link(ctx, who)
	name, err := s.linked(ctx, who.link) // another request may have been first
	if err == nil {
		return name, nil
	}
	if errors.Is(failure, fault.ErrState) || errors.Is(failure, fault.ErrInvalid) {
		return "", unauthenticated("the OIDC provider's user cannot be listed: %v", failure)
	}
	return "", cmp.Or(failure, err)
}

// link takes over only a user who was reserved for the provider, as people can often choose their name there.
func (s *Service) link(ctx context.Context, who *identity) error {
	name, err := userNames.spelling(ctx, s.db, who.userName())
	if err != nil {
		return err
	}
	_, err = readUser(ctx, s.db, name, "")
	if errors.Is(err, fault.ErrNotFound) {
		u := User{Name: name, DisplayName: who.text("name"), Email: who.text("email"), External: true,
			Subject: who.subject, link: who.link, Created: now()}
		if err := u.check(); err != nil {
			return err
		}
		return s.addUser(ctx, access.System, u, "link-user")
	}
	if err != nil {
		return err
	}
	entry := &Entry{Action: "link-user", Target: name, Changes: []AuditChange{{Field: "subject", To: who.subject}}}
	return s.change(ctx, access.System, entry, func(tx db.Tx) error {
		n, err := tx.Exec(ctx, "UPDATE potok_users SET subject = $2 WHERE name = $1 AND external AND subject IS NULL",
			name, who.link)
		if err == nil && n == 0 {
			return fault.New(fault.ErrState, "the name %q belongs to another user of this server; "+
				"if that is you, ask an administrator to link it to the subject %q", name, who.subject)
		}
		return err
	})
}

// refresh takes over what the provider says of a user at a login.
func (s *Service) refresh(ctx context.Context, name string, who *identity) error {
	u, err := readUser(ctx, s.db, name, "")
	if err != nil {
		return err
	}
	change, err := s.suggested(ctx, u, who.person())
	if err != nil {
		return err
	}
	if change != (UserAttributes{}) {
		if _, err := s.updateUser(ctx, access.System, name, UserChange{UserAttributes: change}); err != nil {
			return err
		}
	}
	return s.rememberGroups(ctx, name, who.groups())
}

// rememberGroups lets others find and assign a user whose roles come from the provider's groups.
func (s *Service) rememberGroups(ctx context.Context, name string, groups []string) error {
	known, err := claimedBy(ctx, s.db, name)
	if err != nil || slices.Equal(known, groups) {
		return err
	}
	var b db.Batch
	b.Exec("DELETE FROM potok_claimed_groups WHERE user_name = $1", name)
	for _, group := range groups {
		b.Exec("INSERT INTO potok_claimed_groups VALUES ($1, $2) ON CONFLICT DO NOTHING", name, group)
	}
	return s.db.Write(ctx, func(tx db.Tx) error { return tx.Send(ctx, &b) })
}
