package auth

import (
	"context"
	"fmt"
	"strings"

	"github.com/potok/potok/internal/access"
)

// HostUser is someone whom the program that Potok is mounted in has logged in.
type HostUser struct {
	Name, DisplayName, Email string
	Groups                   []string
	Admin                    bool
}

// Vouched returns the rights of a host's user. The host counts as a provider: its
// user is listed at first sight, and never takes over another user of that name.
func (s *Service) Vouched(ctx context.Context, u HostUser) (access.Actor, error) {
	if strings.TrimSpace(u.Name) == "" {
		return access.Actor{}, unauthenticated("log in first")
	}
	groups := make([]any, len(u.Groups))
	for i, group := range u.Groups {
		groups[i] = group
	}
	claims := map[string]any{"preferred_username": u.Name, "name": u.DisplayName, "email": u.Email, "groups": groups}
	who := &identity{
		provider: &provider{}, subject: u.Name, link: linkOf("host", u.Name), sources: []map[string]any{claims},
	}
	name, err := s.subjects.get(fmt.Sprintf("%q", []any{who.link, u.DisplayName, u.Email, u.Groups}),
		func() (string, error) {
			name, err := s.admit(ctx, who)
			if err != nil {
				return "", err
			}
			return name, s.refresh(ctx, name, who)
		})
	if err != nil {
		return access.Actor{}, err
	}
	actor, err := s.actor(ctx, name, who.groups())
	actor.Admin = err == nil && (actor.Admin || u.Admin)
	return actor, err
}
