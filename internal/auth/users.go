package auth

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
)

// User is a person, or a program's account.
type User struct {
	Name        string    `json:"name"`
	DisplayName string    `json:"displayName"`
	Email       string    `json:"email"`
	Admin       bool      `json:"admin" doc:"May do everything in every tenant, and manage users."`
	Disabled    bool      `json:"disabled"`
	External    bool      `json:"external" doc:"Logs in through the OIDC provider."`
	HasPassword bool      `json:"hasPassword"`
	Created     time.Time `json:"created"`

	password string // its hash
}

// NewUser describes a user to create.
type NewUser struct {
	Name        string `json:"name"`
	DisplayName string `json:"displayName,omitempty"`
	Email       string `json:"email,omitempty"`
	Password    string `json:"password,omitempty" doc:"Without one, the user can only use API keys or OIDC."`
	Admin       bool   `json:"admin,omitempty"`
	External    bool   `json:"external,omitempty" doc:"Reserves the name for the OIDC provider's user of that name."`
}

// UserChange lists a user's new attributes. Nil leaves one as it is.
type UserChange struct {
	DisplayName *string `json:"displayName,omitempty"`
	Email       *string `json:"email,omitempty"`
	Password    *string `json:"password,omitempty" doc:"Ends the user's logins."`
	Admin       *bool   `json:"admin,omitempty"`
	Disabled    *bool   `json:"disabled,omitempty"`
}

const selectUser = "SELECT name, display_name, email, password, admin, disabled, external, created FROM potok_users u "

func scanUser(row db.Row) (u User, err error) {
	var created int64
	err = row.Scan(&u.Name, &u.DisplayName, &u.Email, &u.password, &u.Admin, &u.Disabled, &u.External, &created)
	u.HasPassword, u.Created = u.password != "", time.UnixMilli(created).UTC()
	return u, err
}

func readUser(ctx context.Context, r db.Reader, name, lock string) (User, error) {
	u, err := scanUser(r.QueryRow(ctx, selectUser+"WHERE name = $1"+lock, name))
	return u, found(err, "user", name)
}

func (u User) check() error {
	return errors.Join(checkName("user", u.Name), checkText("display name", u.DisplayName), checkText("e-mail address", u.Email))
}

// insertUser leaves a taken name to the database to refuse.
func insertUser(ctx context.Context, tx db.Tx, u User) error {
	_, err := tx.Exec(ctx, "INSERT INTO potok_users VALUES ($1, $2, $3, $4, $5, FALSE, $6, NULL, $7)",
		u.Name, u.DisplayName, u.Email, u.password, u.Admin, u.External, u.Created.UnixMilli())
	return inserted(err, "user", u.Name)
}

func (s *Service) hash(ctx context.Context, password string) (hash string, err error) {
	if err := checkPassword(password); err != nil {
		return "", err
	}
	err = s.hasher.do(ctx, func() { hash = hashPassword(password) })
	return hash, err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// CreateUser adds a user, who has no role yet.
func (s *Service) CreateUser(ctx context.Context, actor access.Actor, n NewUser) (User, error) {
	if err := needAdmin(actor, "create users"); err != nil {
		return User{}, err
	}
	u := User{Name: n.Name, DisplayName: n.DisplayName, Email: n.Email, Admin: n.Admin,
		External: n.External, HasPassword: n.Password != "", Created: now()}
	err := u.check()
	if err == nil && u.HasPassword {
		u.password, err = s.hash(ctx, n.Password)
	}
	if err != nil {
		return User{}, err
	}
	entry := &Entry{Action: "create-user", Target: u.Name, Detail: fmt.Sprintf("admin=%t", u.Admin)}
	return u, s.change(ctx, actor, entry, func(tx db.Tx) error { return insertUser(ctx, tx, u) })
}

// User returns a user to an administrator, or to that user.
func (s *Service) User(ctx context.Context, actor access.Actor, name string) (User, error) {
	if name != actor.Name {
		if err := needAdmin(actor, "read other users"); err != nil {
			return User{}, err
		}
	}
	return readUser(ctx, s.db, name, "")
}

// UserFilter narrows a list of users.
type UserFilter struct {
	// Text is a part of the name or the display name.
	Text  string
	Group string
	// Tenant, if not nil, selects those with a role there.
	Tenant *string
}

// Users lists users by name. Those who work tasks see the users of their own tenants.
func (s *Service) Users(ctx context.Context, actor access.Actor, f UserFilter, p Page[string]) ([]User, error) {
	if err := actor.AllowSomewhere(access.WorkTasks); err != nil {
		return nil, err
	}
	tenants, all := actor.Tenants(access.WorkTasks)
	if f.Tenant != nil {
		if err := actor.Allow(*f.Tenant, access.WorkTasks); err != nil {
			return nil, err
		}
		tenants, all = []string{*f.Tenant}, false
	}
	return db.All(ctx, s.db.Search(), scanUser, selectUser+`WHERE name > $1
		AND `+s.db.Like(s.db.Lower("name || ' ' || display_name"), "$2")+`
		AND ($3 = '' OR name IN (SELECT user_name FROM potok_group_members WHERE group_name = $3))
		AND ($4 OR name IN (
			SELECT coalesce(m.user_name, g.user_name) FROM potok_grants g
			LEFT JOIN potok_group_members m ON m.group_name = g.group_name WHERE `+s.db.In("g.tenant", "$5")+`))
		ORDER BY name LIMIT $6`,
		p.After, s.db.Pattern("%"+db.Escape(strings.ToLower(f.Text))+"%"), f.Group, all, tenants, p.Limit)
}

// UpdateUser changes a user. Administrators cannot demote or disable themselves.
func (s *Service) UpdateUser(ctx context.Context, actor access.Actor, name string, c UserChange) (User, error) {
	if err := needAdmin(actor, "change users"); err != nil {
		return User{}, err
	}
	if name == actor.Name && (c.Admin != nil && !*c.Admin || c.Disabled != nil && *c.Disabled) {
		return User{}, core.Refuse(core.ErrState, "you cannot demote or disable yourself; ask another administrator")
	}
	return s.updateUser(ctx, actor, name, c)
}

// ChangePassword sets the actor's own password, given the current one, and ends the actor's logins.
func (s *Service) ChangePassword(ctx context.Context, actor access.Actor, current, password, address string) error {
	err := s.verifyPassword(ctx, actor.Name, current, address)
	if errors.Is(err, ErrUnauthenticated) {
		return core.Refuse(core.ErrInvalid, "the current password is wrong")
	}
	if err == nil {
		_, err = s.updateUser(ctx, actor, actor.Name, UserChange{Password: &password})
	}
	return err
}

func (s *Service) updateUser(ctx context.Context, actor access.Actor, name string, c UserChange) (u User, err error) {
	var hash string
	if c.Password != nil {
		if hash, err = s.hash(ctx, *c.Password); err != nil {
			return u, err
		}
	}
	entry := &Entry{Action: "update-user", Target: name}
	err = s.change(ctx, actor, entry, func(tx db.Tx) error {
		if u, err = readUser(ctx, tx, name, s.db.ForUpdate()); err != nil {
			return err
		}
		var changes []string
		assign(&changes, "displayName", &u.DisplayName, c.DisplayName)
		assign(&changes, "email", &u.Email, c.Email)
		assign(&changes, "admin", &u.Admin, c.Admin)
		assign(&changes, "disabled", &u.Disabled, c.Disabled)
		if hash != "" {
			u.password, u.HasPassword, changes = hash, true, append(changes, "password")
		}
		entry.Detail = strings.Join(changes, " ")
		if err := u.check(); err != nil {
			return err
		}
		var b db.Batch
		b.Exec("UPDATE potok_users SET display_name = $2, email = $3, password = $4, admin = $5, disabled = $6 WHERE name = $1",
			name, u.DisplayName, u.Email, u.password, u.Admin, u.Disabled)
		if hash != "" || u.Disabled {
			b.Exec("DELETE FROM potok_logins WHERE user_name = $1", name)
		}
		return tx.Send(ctx, &b)
	})
	return u, err
}

func assign[T comparable](changes *[]string, name string, field, to *T) {
	if to != nil && *to != *field {
		*field = *to
		*changes = append(*changes, fmt.Sprintf("%s=%#v", name, *to))
	}
}

// DeleteUser removes a user with their keys, logins and roles.
func (s *Service) DeleteUser(ctx context.Context, actor access.Actor, name string) error {
	if err := needAdmin(actor, "delete users"); err != nil {
		return err
	}
	if name == actor.Name {
		return core.Refuse(core.ErrState, "you cannot delete yourself; ask another administrator")
	}
	return s.change(ctx, actor, &Entry{Action: "delete-user", Target: name}, func(tx db.Tx) error {
		if _, err := readUser(ctx, tx, name, s.db.ForUpdate()); err != nil {
			return err
		}
		return execAll(ctx, tx, name,
			"DELETE FROM potok_users WHERE name = $1",
			"DELETE FROM potok_group_members WHERE user_name = $1",
			"DELETE FROM potok_grants WHERE user_name = $1",
			"DELETE FROM potok_api_keys WHERE user_name = $1",
			"DELETE FROM potok_logins WHERE user_name = $1")
	})
}

// FirstAdmin is the name of the administrator that [Service.Bootstrap] creates.
const FirstAdmin = "admin"

// Bootstrap creates the first administrator, unless there is one. Among nodes
// that start together, one alone gets created == true.
func (s *Service) Bootstrap(ctx context.Context, password string) (created bool, err error) {
	var admins int
	if err := s.db.QueryRow(ctx, "SELECT count(*) FROM potok_users WHERE admin").Scan(&admins); err != nil || admins > 0 {
		return false, err
	}
	_, err = s.CreateUser(ctx, access.System, NewUser{Name: FirstAdmin, DisplayName: "Administrator", Password: password, Admin: true})
	if errors.Is(err, core.ErrState) {
		return false, nil
	}
	return err == nil, err
}

// Recover makes a user an enabled administrator with that password, and creates
// the user if need be. It is for whoever can open the database.
func (s *Service) Recover(ctx context.Context, name, password string) error {
	_, err := s.updateUser(ctx, access.System, name, UserChange{Password: &password, Admin: new(true), Disabled: new(false)})
	if errors.Is(err, core.ErrNotFound) {
		_, err = s.CreateUser(ctx, access.System, NewUser{Name: name, Password: password, Admin: true})
	}
	return err
}
