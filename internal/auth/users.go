package auth

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// User is a person, or a program's account.
type User struct {
	Name        string    `json:"name"`
	DisplayName string    `json:"displayName"`
	Email       string    `json:"email"`
	Admin       bool      `json:"admin" doc:"May do everything in every tenant, and manage users."`
	Disabled    bool      `json:"disabled"`
	External    bool      `json:"external" doc:"Logs in through the OIDC provider."`
	Subject     string    `json:"subject,omitempty" doc:"The provider's id of the user. Only administrators list it."`
	HasPassword bool      `json:"hasPassword"`
	Created     time.Time `json:"created"`
	Profile

	password string // its hash
	link     string // see linkOf
}

// NewUser describes a user to create.
type NewUser struct {
	Name        string `json:"name"`
	DisplayName string `json:"displayName,omitempty"`
	Email       string `json:"email,omitempty"`
	Password    string `json:"password,omitempty" doc:"Without one, the user can only use API keys or OIDC."`
	Admin       bool   `json:"admin,omitempty"`
	External    bool   `json:"external,omitempty" doc:"Reserves the name for the OIDC provider's user of that name."`
	Profile
}

// UserAttributes are those that can be changed and read back. Nil leaves one out.
type UserAttributes struct {
	DisplayName *string `json:"displayName,omitempty"`
	Email       *string `json:"email,omitempty"`
	Admin       *bool   `json:"admin,omitempty"`
	Disabled    *bool   `json:"disabled,omitempty"`
	Subject     *string `json:"subject,omitempty" doc:"Empty links the user by name at their next OIDC login."`
	Manager     *string `json:"manager,omitempty" doc:"A user's name or e-mail address."`
	Department  *string `json:"department,omitempty"`
	Preferences
}

// UserChange lists a user's new attributes.
type UserChange struct {
	UserAttributes
	Password *string        `json:"password,omitempty" doc:"Ends the user's logins."`
	Was      UserAttributes `json:"was,omitzero" doc:"The values that the caller read. If one has changed since: 409."`
}

const selectUser = `SELECT name, display_name, email, password, admin, disabled, external, coalesce(subject, ''),
	created,
	manager, department, language, time_zone, stand_in, away_from, away_until
	FROM potok_users u `

func scanUser(row db.Row) (u User, err error) {
	var created int64
	err = row.Scan(&u.Name, &u.DisplayName, &u.Email, &u.password, &u.Admin, &u.Disabled, &u.External, &u.link,
		&created,
		&u.Manager, &u.Department, &u.Language, &u.TimeZone, &u.StandIn, &u.AwayFrom, &u.AwayUntil)
	u.HasPassword = u.password != "" && !strings.HasPrefix(u.password, applicationMark)
	u.Created = time.UnixMilli(created).UTC()
	_, u.Subject, _ = strings.Cut(u.link, " ")
	return u, err
}

func readUser(ctx context.Context, r db.Reader, name, lock string) (User, error) {
	u, err := scanUser(r.QueryRow(ctx, selectUser+"WHERE name = $1"+lock, name))
	return u, found(err, "user", name)
}

func (u User) check() error {
	return errors.Join(checkUserName(u.Name), checkText("display name", u.DisplayName),
		checkText("e-mail address", u.Email),
		u.Profile.check())
}

// audited is what the audit log tells of a user.
func (u User) audited() any {
	return map[string]any{"displayName": u.DisplayName, "email": u.Email, "admin": u.Admin, "disabled": u.Disabled,
		"external": u.External, "subject": u.Subject, "manager": u.Manager, "department": u.Department,
		"language": u.Language, "timeZone": u.TimeZone, "standIn": u.StandIn, "awayFrom": u.AwayFrom,
		"awayUntil": u.AwayUntil}
}

func (s *Service) hash(ctx context.Context, password string) (hash string, err error) {
	if err := checkPassword(password); err != nil {
		return "", err
	}
	if s.refusesDemo(password) {
		return "", fault.New(fault.ErrInvalid, "that is the demo's published password; choose another")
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
		External: n.External, HasPassword: n.Password != "", Created: now(), Profile: n.Profile}
	u.Language = languageOf(u.Language)
	err := cmp.Or(u.check(), s.linkPeople(ctx, s.db, &u, Profile{}))
	if err == nil && u.HasPassword {
		u.password, err = s.hash(ctx, n.Password)
	}
	if err != nil {
		return User{}, err
	}
	return u, s.addUser(ctx, actor, u, "create-user")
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
	// Assignable selects those who are not disabled, and have a role that works tasks.
	Assignable bool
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
	scan := func(row db.Row) (User, error) {
		u, err := scanUser(row)
		if !actor.Admin {
			u.Subject = ""
		}
		return u, err
	}
	return db.All(ctx, s.db.Search(), scan, selectUser+`WHERE name > $1
		AND `+s.db.Like(s.db.Lower("name || ' ' || display_name"), "$2")+`
		AND ($3 = '' OR name IN (SELECT user_name FROM potok_group_members WHERE group_name = $3))
		AND NOT ($7 AND disabled) AND ($4 AND NOT $7 OR EXISTS (SELECT 1 FROM potok_grants g
			WHERE ($4 OR `+s.db.In("g.tenant", "$5")+`) AND `+holdsGrant+` AND (NOT $7 OR `+grantsTasks()+`)))
		ORDER BY name LIMIT $6`,
		p.After, s.db.Pattern("%"+db.Escape(strings.ToLower(f.Text))+"%"), f.Group, all, tenants, p.Limit, f.Assignable)
}

// grantsTasks tests whether the grant g has a role that works tasks.
func grantsTasks() string {
	var tests []string
	for _, role := range access.Roles {
		if role.Allows(access.WorkTasks) {
			tests = append(tests, "g.roles LIKE '%"+string(role)+"%'")
		}
	}
	return strings.Join(tests, " OR ")
}

// UpdateUser changes a user. Administrators cannot demote or disable themselves.
func (s *Service) UpdateUser(ctx context.Context, actor access.Actor, name string, c UserChange) (User, error) {
	if err := needAdmin(actor, "change users"); err != nil {
		return User{}, err
	}
	if name == actor.Name && (c.Admin != nil && !*c.Admin || c.Disabled != nil && *c.Disabled) {
		return User{}, fault.New(fault.ErrState, "you cannot demote or disable yourself; ask another administrator")
	}
	return s.updateUser(ctx, actor, name, c)
}

// ChangePassword sets the actor's own password, given the current one, and ends the actor's logins.
func (s *Service) ChangePassword(ctx context.Context, actor access.Actor, current, password, address string) error {
	err := s.verifyPassword(ctx, actor.Name, current, address)
	if errors.Is(err, fault.ErrUnauthenticated) {
		return fault.New(fault.ErrInvalid, "the current password is wrong")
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
		old, err := readUser(ctx, tx, name, s.db.ForUpdate())
		if err != nil {
			return err
		}
		if u, err = s.changed(old, c); err != nil {
			return err
		}
		if u.Profile, err = old.changed(c); err != nil {
			return err
		}
		if err := s.linkPeople(ctx, tx, &u, old.Profile); err != nil {
			return err
		}
		entry.Changes = Differences(old.audited(), u.audited())
		if hash != "" {
			u.password, u.HasPassword = hash, true
			entry.Changes = append(entry.Changes, AuditChange{Field: "password"})
		}
		var b db.Batch
		b.Exec(`UPDATE potok_users SET display_name = $2, email = $3, password = $4, admin = $5, disabled = $6,
			external = $7, subject = nullif($8, '') WHERE name = $1`,
			name, u.DisplayName, u.Email, u.password, u.Admin, u.Disabled, u.External, u.link)
		u.storeProfile(&b)
		if hash != "" || u.Disabled || u.Email != old.Email {
			b.Exec(dropPasswordLinks, name)
		}
		if hash != "" || u.Disabled || u.link != old.link {
			b.Exec("DELETE FROM potok_logins WHERE user_name = $1", name)
		}
		return tx.Send(ctx, &b)
	})
	if db.IsUnique(err) {
		err = fault.New(fault.ErrState, "the subject %q is linked to another user; unlink or delete that one",
			u.Subject)
	}
	return u, err
}

// changed returns a user with the new attributes, unless someone else has changed one of them first.
func (s *Service) changed(u User, c UserChange) (User, error) {
	err := errors.Join(
		Unchanged("displayName", u.DisplayName, c.Was.DisplayName, c.DisplayName),
		Unchanged("email", u.Email, c.Was.Email, c.Email),
		Unchanged("admin", u.Admin, c.Was.Admin, c.Admin),
		Unchanged("disabled", u.Disabled, c.Was.Disabled, c.Disabled),
		Unchanged("subject", u.Subject, c.Was.Subject, c.Subject))
	if err != nil {
		return u, err
	}
	u.DisplayName, u.Email = *cmp.Or(c.DisplayName, &u.DisplayName), *cmp.Or(c.Email, &u.Email)
	u.Admin, u.Disabled = *cmp.Or(c.Admin, &u.Admin), *cmp.Or(c.Disabled, &u.Disabled)
	if c.Subject != nil {
		if s.provider == nil {
			return u, fault.New(fault.ErrState, "the server has no OIDC provider to link a user to; see --oidc-issuer")
		}
		u.External, u.Subject, u.link = true, strings.TrimSpace(*c.Subject), ""
		if u.Subject != "" {
			u.link = linkOf(s.provider.Issuer, u.Subject)
		}
	}
	return u, errors.Join(checkText("display name", u.DisplayName), checkText("e-mail address", u.Email),
		checkText("subject", u.Subject))
}

// FirstAdmin is the name of the administrator that [Service.Bootstrap] creates.
const FirstAdmin = "admin"

// Bootstrap creates the first administrator, unless there is one. Among nodes
// that start together, one alone gets created == true.
func (s *Service) Bootstrap(ctx context.Context, password string) (created bool, err error) {
	var admins int
	if err := s.db.QueryRow(ctx, "SELECT count(*) FROM potok_users WHERE admin").Scan(&admins); err != nil ||
		admins > 0 {
		return false, err
	}
	_, err = s.CreateUser(ctx, access.System,
		NewUser{Name: FirstAdmin, DisplayName: "Administrator", Password: password, Admin: true})
	if errors.Is(err, fault.ErrState) {
		return s.adoptFirstAdmin(ctx, password)
	}
	return err == nil, err
}

// adoptFirstAdmin takes over a user of that name whom nobody can log in as, such as an import leaves.
func (s *Service) adoptFirstAdmin(ctx context.Context, password string) (adopted bool, err error) {
	hash, err := s.hash(ctx, password)
	if err != nil {
		return false, err
	}
	entry := &Entry{
		Action: "update-user", Changes: []AuditChange{{Field: "admin", From: "false", To: "true"}, {Field: "password"}},
	}
	err = s.change(ctx, access.System, entry, func(tx db.Tx) error {
		return tx.QueryRow(ctx, `UPDATE potok_users SET admin = TRUE, password = $2
			WHERE folded = $1 AND password = '' AND NOT external AND NOT disabled
			AND name NOT IN (SELECT user_name FROM potok_api_keys) RETURNING name`, FirstAdmin, hash).
			Scan(&entry.Target)
	})
	if errors.Is(err, db.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// Recover makes a user an enabled administrator with that password, and creates
// the user if need be. It is for whoever can open the database.
func (s *Service) Recover(ctx context.Context, name, password string) error {
	name, err := userNames.spelling(ctx, s.db, name)
	if err != nil {
		return err
	}
	rights := UserAttributes{Admin: new(true), Disabled: new(false)}
	_, err = s.updateUser(ctx, access.System, name, UserChange{UserAttributes: rights, Password: &password})
	if errors.Is(err, fault.ErrNotFound) {
		_, err = s.CreateUser(ctx, access.System, NewUser{Name: name, Password: password, Admin: true})
	}
	return err
}
