package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// A secret reads potok_ID_RANDOM, so that scanners can spot a leaked one.
const keyPrefix = "potok_"

const maxKeysPerUser = 1000

// APIKey lets a program act as a user.
type APIKey struct {
	ID      string    `json:"id"`
	User    string    `json:"user"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Secret  string    `json:"secret,omitempty" doc:"Given once, when the key is created."`
}

// NewAPIKey describes a key to create.
type NewAPIKey struct {
	User    string    `json:"user,omitempty" doc:"The caller, unless an administrator names another."`
	Name    string    `json:"name,omitempty" doc:"What the key is for."`
	Expires time.Time `json:"expires,omitzero"`
}

// audited is what the audit log tells of a key.
func (k APIKey) audited() NewAPIKey { return NewAPIKey{k.User, k.Name, k.Expires} }

type storedKey struct {
	APIKey
	digest string
}

const selectKey = "SELECT id, user_name, name, digest, created, expires FROM potok_api_keys "

func scanKey(row db.Row) (k storedKey, err error) {
	var created, expires int64
	err = row.Scan(&k.ID, &k.User, &k.Name, &k.digest, &created, &expires)
	k.Created = time.UnixMilli(created).UTC()
	if expires != 0 {
		k.Expires = time.UnixMilli(expires).UTC()
	}
	return k, err
}

func mayManageKeys(actor access.Actor, user string) error {
	if user == actor.Name && user != "" {
		return nil
	}
	return needAdmin(actor, "manage other users' API keys")
}

// CreateKey returns a new key with its secret, of which only a digest is kept.
func (s *Service) CreateKey(ctx context.Context, actor access.Actor, n NewAPIKey) (APIKey, error) {
	k := APIKey{ID: strings.ToLower(rand.Text()[:12]), User: cmp.Or(n.User,
		actor.Name), Name: n.Name, Created: now(), Expires: n.Expires.UTC()}
	if err := cmp.Or(mayManageKeys(actor, k.User), checkText("key name", k.Name)); err != nil {
		return APIKey{}, err
	}
	var expires int64
	if !k.Expires.IsZero() {
		expires = k.Expires.UnixMilli()
		if k.Expires.Before(k.Created) {
			return APIKey{}, fault.New(fault.ErrInvalid, "the expiry %s is in the past", k.Expires.Format(time.RFC3339))
		}
	}
	k.Secret = keyPrefix + k.ID + "_" + NewPassword()
	entry := &Entry{Action: "create-api-key", Target: k.ID, Changes: Differences(nil, k.audited())}
	return k, s.change(ctx, actor, entry, func(tx db.Tx) error {
		if _, err := readUser(ctx, tx, k.User, s.db.ForUpdate()); err != nil {
			return err
		}
		var count int
		if err := tx.QueryRow(ctx, "SELECT count(*) FROM potok_api_keys WHERE user_name = $1", k.User).
			Scan(&count); err != nil {
			return err
		}
		if count >= maxKeysPerUser {
			return fault.New(fault.ErrState, "user %q has %d API keys, which is the limit; revoke some", k.User, count)
		}
		_, err := tx.Exec(ctx, "INSERT INTO potok_api_keys VALUES ($1, $2, $3, $4, $5, $6)",
			k.ID, k.User, k.Name, digest(k.Secret), k.Created.UnixMilli(), expires)
		return err
	})
}

// Keys lists a user's keys by id. With no user, an administrator gets all keys and others their own.
func (s *Service) Keys(ctx context.Context, actor access.Actor, user string, p Page[string]) ([]APIKey, error) {
	if user == "" && !actor.Admin {
		user = actor.Name
	}
	if err := mayManageKeys(actor, user); err != nil {
		return nil, err
	}
	return db.All(ctx, s.db.Search(), func(row db.Row) (APIKey, error) {
		k, err := scanKey(row)
		return k.APIKey, err
	}, selectKey+"WHERE id > $1 AND ($2 = '' OR user_name = $2) ORDER BY id LIMIT $3", p.After, user, p.Limit)
}

// RevokeKey deletes a key. Access tokens issued for it stop working too.
func (s *Service) RevokeKey(ctx context.Context, actor access.Actor, id string) error {
	entry := &Entry{Action: "revoke-api-key", Target: id}
	return s.change(ctx, actor, entry, func(tx db.Tx) error {
		k, err := scanKey(tx.QueryRow(ctx, `DELETE FROM potok_api_keys WHERE id = $1 AND ($2 OR user_name = $3)
			RETURNING id, user_name, name, digest, created, expires`, id, actor.Admin, actor.Name))
		entry.Changes = Differences(k.audited(), nil)
		return found(err, "API key", id)
	})
}

var errBadKey = unauthenticated("the API key is wrong, revoked or expired")

func (s *Service) liveKey(ctx context.Context, id string) (storedKey, error) {
	k, err := s.keys.get(id, func() (storedKey, error) {
		return scanKey(s.db.QueryRow(ctx, selectKey+"WHERE id = $1", id))
	})
	if errors.Is(err, db.ErrNoRows) || err == nil && !k.Expires.IsZero() && time.Now().After(k.Expires) {
		return storedKey{}, errBadKey
	}
	return k, err
}

// verifyKey needs no throttle: a secret has 128 random bits.
func (s *Service) verifyKey(ctx context.Context, secret string) (storedKey, error) {
	id, _, _ := strings.Cut(strings.TrimPrefix(secret, keyPrefix), "_")
	k, err := s.liveKey(ctx, id)
	if err == nil && subtle.ConstantTimeCompare([]byte(k.digest), []byte(digest(secret))) != 1 {
		return storedKey{}, errBadKey
	}
	return k, err
}
