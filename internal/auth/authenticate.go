package auth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth/authdb"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// Authenticate turns the value of an Authorization header, from HTTP or gRPC,
// into an actor. It takes Basic with a password or an API key, and Bearer with
// an API key, a token from [Service.IssueToken] or one from the OIDC provider.
//
// The address is the caller's IP address, for limiting failed attempts. A
// refusal is [fault.ErrUnauthenticated] or a [*Throttled].
func (s *Service) Authenticate(ctx context.Context, authorization, address string) (access.Actor, error) {
	return s.AuthenticateAt(ctx, authorization, address, time.Now())
}

// AuthenticateAt is Authenticate for a stream that was opened at the given time.
// An access token need only have been unexpired then. All else must still hold.
func (s *Service) AuthenticateAt(
	ctx context.Context, authorization, address string, opened time.Time,
) (access.Actor, error) {
	scheme, credential, _ := strings.Cut(authorization, " ")
	credential = strings.TrimSpace(credential)
	switch bearer := strings.EqualFold(scheme, "Bearer"); {
	case authorization == "":
		return access.Actor{}, unauthenticated(
			"this needs credentials: send an Authorization header with Basic, or Bearer and an API key")
	case bearer && strings.HasPrefix(credential, keyPrefix):
		key, err := s.verifyKey(ctx, credential)
		if err != nil {
			return access.Actor{}, err
		}
		return s.actor(ctx, key.User, nil)
	case bearer:
		return s.verifyToken(ctx, credential, address, opened)
	}
	name, secret, ok := (&http.Request{Header: http.Header{"Authorization": {authorization}}}).BasicAuth()
	if !ok {
		return access.Actor{}, unauthenticated("the Authorization header is neither valid Basic nor Bearer")
	}
	name, _, err := s.verifySecret(ctx, name, secret, address)
	if err != nil {
		return access.Actor{}, err
	}
	return s.actor(ctx, name, nil)
}

// verifySecret takes a user's password, or an API key beside its user's name or
// its own id. It returns the user's name, and the key's id if it is a key.
func (s *Service) verifySecret(ctx context.Context, typed, secret, address string) (name, keyID string, err error) {
	if !strings.HasPrefix(secret, keyPrefix) {
		if name, err = s.userName(ctx, typed); err != nil {
			return "", "", err
		}
		return name, "", s.verifyPassword(ctx, name, secret, address)
	}
	key, err := s.verifyKey(ctx, secret)
	if err == nil && typed != key.User && typed != key.ID && authdb.Fold(typed) != authdb.Fold(key.User) {
		return "", "", unauthenticated("the API key belongs to another user than %.80q", typed)
	}
	return key.User, key.ID, err
}

var errBadPassword = unauthenticated("the user name or the password is wrong")

// verifyPassword hashes a right password once per address and hour.
func (s *Service) verifyPassword(ctx context.Context, name, password, address string) error {
	return s.verifyAgainst(ctx, name, password, address, func(stored string) string { return stored })
}

// verifyAgainst compares a password with the hash that hashIn finds in the user's record.
func (s *Service) verifyAgainst(ctx context.Context, name, password, address string, hashIn func(string) string) error {
	if s.refusesDemo(password) {
		return errDemoPassword
	}
	address = network(address)
	pair := address + " " + name
	// This comes before the cache, which would otherwise confirm guesses at any rate.
	if err := s.byPair.check(pair); err != nil {
		return err
	}
	a, err := s.account(ctx, name, nil)
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	a.password = hashIn(a.password)
	// Failures from elsewhere do not shut out a caller who has already got in.
	proof := digest(pair + "\x00" + a.password + "\x00" + password)
	if s.verified.has(proof) {
		return nil
	}
	limited := func() error { return cmp.Or(s.byPair.check(pair), s.byAddress.check(address), s.byName.check(name)) }
	if err := limited(); err != nil {
		s.byPair.fail(pair)
		return err
	}
	busy := s.hasher.do(ctx, func() {
		// Those ahead in the queue may have proved the same password, or used up the attempts.
		_, err = s.verified.get(proof, func() (bool, error) {
			if err := limited(); err != nil {
				return false, err
			}
			if passwordMatches(a.password, password) && !a.disabled {
				return true, nil
			}
			s.byPair.fail(pair)
			s.byAddress.fail(address)
			s.byName.fail(name)
			return false, errBadPassword
		})
	})
	return cmp.Or(busy, err)
}

// network treats an IPv6 subscriber's whole range as one address.
func network(address string) string {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() {
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
	return address
}

// account is what a node remembers of a user.
type account struct {
	actor    access.Actor
	password string
	disabled bool
}

// Actor returns the rights that a user has now. It checks no credentials.
func (s *Service) Actor(ctx context.Context, name string) (access.Actor, error) {
	return s.actor(ctx, name, nil)
}

// actor adds to the user's own groups those that the OIDC provider claims.
func (s *Service) actor(ctx context.Context, name string, claimed []string) (access.Actor, error) {
	a, err := s.account(ctx, name, claimed)
	if errors.Is(err, fault.ErrNotFound) || a.disabled {
		return access.Actor{}, unauthenticated("user %q is disabled or deleted", name)
	}
	return a.actor, err
}

func (s *Service) account(ctx context.Context, name string, claimed []string) (account, error) {
	return s.accounts.get(name+"\x00"+strings.Join(claimed, "\x00"), func() (account, error) {
		return s.readAccount(ctx, s.db, name, claimed)
	})
}

func (s *Service) readAccount(ctx context.Context, r db.Reader, name string, claimed []string) (account, error) {
	u, err := readUser(ctx, r, name, "")
	if err != nil {
		return account{}, err
	}
	groups, err := db.All(ctx, r, db.Column[string], "SELECT group_name FROM potok_group_members WHERE user_name = $1",
		name)
	if err != nil {
		return account{}, err
	}
	actor := access.Actor{Name: name, Groups: union(groups, claimed), Roles: map[string][]access.Role{}}
	actor.Admin = u.Admin ||
		s.provider != nil && s.provider.AdminGroup != "" && slices.Contains(claimed, s.provider.AdminGroup)
	err = db.Each(ctx, r, func(row db.Row) error {
		var tenant, roles string
		err := row.Scan(&tenant, &roles)
		actor.Roles[tenant] = union(actor.Roles[tenant], splitRoles(roles))
		return err
	}, `SELECT tenant, roles FROM potok_grants WHERE user_name = $1 UNION ALL
		SELECT tenant, roles FROM potok_grants WHERE user_name = '' AND `+s.db.In("group_name", "$2"), name,
		actor.Groups)
	return account{actor, u.password, u.Disabled}, err
}

func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
