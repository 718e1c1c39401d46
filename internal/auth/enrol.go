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

// ListedUser is a person in a list that an administrator brings. What is empty stays as it is.
type ListedUser struct {
	Name, DisplayName, Email string
	// Profile gives the manager, the department, the language and the time zone.
	Profile
	Disabled *bool
	Groups   []string
	// Roles are added to those that they hold in Tenant.
	Tenant string
	Roles  []access.Role
}

func (l ListedUser) user() User {
	l.Language = languageOf(l.Language)
	return User{Name: l.Name, DisplayName: l.DisplayName, Email: l.Email, Profile: l.Profile}
}

// Check finds the faults that can be found without the database.
func (l ListedUser) Check() error {
	faults := []error{l.user().check()}
	if _, valid := bareAddress(l.Email); !valid && l.Email != "" {
		faults = append(faults, fault.New(fault.ErrInvalid, "%.80q is not an e-mail address", l.Email))
	}
	for _, group := range l.Groups {
		faults = append(faults, checkName("group name", group))
	}
	return errors.Join(faults...)
}

// Enrol creates a user without a password, or brings one up to date. It takes away no group or role,
// and creates the groups that are missing. With dryRun it only says whether there is anything to do.
func (s *Service) Enrol(
	ctx context.Context, actor access.Actor, l ListedUser, dryRun bool,
) (created, changed bool, err error) {
	if err := cmp.Or(needAdmin(actor, "create users"), l.Check()); err != nil {
		return false, false, err
	}
	wanted := l.user()
	u, err := readUser(ctx, s.db, l.Name, "")
	if created = errors.Is(err, fault.ErrNotFound); created {
		u, err = wanted, nil
	}
	if err == nil && created && !dryRun {
		_, err = s.CreateUser(ctx, actor,
			NewUser{
				Name: u.Name, DisplayName: u.DisplayName, Email: u.Email, Profile: u.Profile,
				External: s.provider != nil,
			})
	}
	if err != nil {
		return false, false, err
	}
	change := u.towards(wanted, l.Disabled)
	if changed = change != (UserAttributes{}); changed && !dryRun {
		if _, err := s.UpdateUser(ctx, actor, u.Name, UserChange{UserAttributes: change}); err != nil {
			return created, changed, err
		}
	}
	joined, err := s.join(ctx, actor, l, dryRun)
	if err != nil {
		return created, changed, err
	}
	granted, err := s.addRoles(ctx, actor, l, dryRun)
	return created, changed || joined || granted, err
}

func (u User) towards(wanted User, disabled *bool) (c UserAttributes) {
	differing := func(stored, given string) *string {
		if given == "" || given == stored {
			return nil
		}
		return &given
	}
	c.DisplayName, c.Email = differing(u.DisplayName, wanted.DisplayName), differing(u.Email, wanted.Email)
	c.Manager, c.Department = differing(u.Manager, wanted.Manager), differing(u.Department, wanted.Department)
	c.Language, c.TimeZone = differing(u.Language, wanted.Language), differing(u.TimeZone, wanted.TimeZone)
	if disabled != nil && *disabled != u.Disabled {
		c.Disabled = disabled
	}
	return c
}

func (s *Service) join(ctx context.Context, actor access.Actor, l ListedUser, dryRun bool) (changed bool, err error) {
	held, err := db.All(ctx, s.db, db.Column[string], "SELECT group_name FROM potok_group_members WHERE user_name = $1",
		l.Name)
	if err != nil {
		return false, err
	}
	for _, typed := range l.Groups {
		group, err := groupNames.spelling(ctx, s.db, typed)
		if err != nil {
			return changed, err
		}
		missing := !slices.Contains(held, group)
		if changed = changed || missing; !missing || dryRun {
			continue
		}
		if err = needGroup(ctx, s.db, group, ""); errors.Is(err, fault.ErrNotFound) {
			err = s.CreateGroup(ctx, actor, Group{Name: group})
		}
		if err == nil {
			err = s.SetMember(ctx, actor, group, l.Name, true)
		}
		if err != nil {
			return changed, err
		}
	}
	return changed, nil
}

func (s *Service) addRoles(
	ctx context.Context, actor access.Actor, l ListedUser, dryRun bool,
) (changed bool, err error) {
	var held string
	err = s.db.QueryRow(ctx, "SELECT roles FROM potok_grants WHERE user_name = $1 AND group_name = '' AND tenant = $2",
		l.Name, l.Tenant).Scan(&held)
	if err != nil && !errors.Is(err, db.ErrNoRows) {
		return false, err
	}
	roles := union(splitRoles(held), l.Roles)
	if changed = joinRoles(roles) != held; !changed || dryRun {
		return changed, nil
	}
	return true, s.SetGrant(ctx, actor, Grant{Tenant: l.Tenant, User: l.Name, Roles: roles})
}
