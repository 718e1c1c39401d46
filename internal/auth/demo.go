package auth

import (
	"context"
	"errors"

	"golang.org/x/text/unicode/norm"

	"github.com/potok/potok/internal/fault"
)

// DemoPassword is in the documentation, so it counts only under [Options].Demo.
const DemoPassword = "potok-demo"

var errDemoPassword = unauthenticated("the demo's password works only while the server runs with --demo on loopback")

// isDemoPassword compares as [derive] does.
func isDemoPassword(password string) bool { return norm.NFKC.String(password) == DemoPassword }

func (s *Service) refusesDemo(password string) bool { return !s.demo && isDemoPassword(password) }

// ReviewDemoAccounts returns those of the named users who have [DemoPassword].
// Unless the server is a demo, it ends their logins.
func (s *Service) ReviewDemoAccounts(ctx context.Context, names []string) (published []string, err error) {
	defer s.logins.reset()
	for _, name := range names {
		u, err := readUser(ctx, s.db, name, "")
		if err != nil && !errors.Is(err, fault.ErrNotFound) {
			return nil, err
		}
		if u.HasPassword && passwordMatches(u.password, DemoPassword) {
			published = append(published, name)
		}
	}
	if !s.demo && len(published) > 0 {
		_, err = s.db.Exec(ctx, "DELETE FROM potok_logins WHERE "+s.db.In("user_name", "$1"), published)
	}
	return published, err
}
