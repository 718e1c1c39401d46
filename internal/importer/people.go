package importer

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/engine/restore"
	"github.com/potok/potok/internal/fault"
)

// importPeople creates the users, groups and memberships that are missing. A new user has no password and no role.
func (r *run) importPeople(ctx context.Context) error {
	if r.Workspace != "" { // the desk's people have always been Potok's
		return nil
	}
	users, err1 := read[user](ctx, r.source, "ORDER BY ID_")
	groups, err2 := read[group](ctx, r.source, "ORDER BY ID_")
	memberships, err3 := read[membership](ctx, r.source, "ORDER BY GROUP_ID_, USER_ID_")
	directory, err4 := auth.Open(ctx, r.store, auth.Options{})
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return err
	}
	existing, err := directory.Groups(ctx, access.System, "", auth.Page[string]{Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	p := people{r, directory, map[string]bool{}}
	for _, g := range existing {
		p.groups[g.Name] = true
	}
	return cmp.Or(
		each(users, func(u user) error { return p.user(ctx, u) }),
		each(groups, func(g group) error { return p.group(ctx, g) }),
		p.memberships(ctx, memberships))
}

type people struct {
	*run
	directory *auth.Service
	groups    map[string]bool // that exist
}

// ensure creates what does not exist, and counts or reports it.
func (p people) ensure(kind Kind, what, id string, exists bool, create func() error) error {
	if exists || p.imported.State == restore.Released { // what is missing now was deleted on purpose
		p.report.add(kind, 1, count(exists))
		return nil
	}
	err := create()
	p.report.add(kind, 1, count(err == nil))
	if errors.Is(err, fault.ErrInvalid) || errors.Is(err, fault.ErrState) || errors.Is(err, fault.ErrNotFound) {
		p.leave(what, id, err.Error())
		return nil
	}
	return err
}

func (p people) user(ctx context.Context, u user) error {
	_, err := p.directory.User(ctx, access.System, u.ID)
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	return p.ensure(Users, "user", u.ID, err == nil, func() error {
		_, err := p.directory.CreateUser(ctx, access.System,
			auth.NewUser{Name: u.ID, DisplayName: strings.TrimSpace(u.First + " " + u.Last), Email: u.Email})
		return err
	})
}

func (p people) group(ctx context.Context, g group) error {
	return p.ensure(Groups, "group", g.ID, p.groups[g.ID], func() error {
		return p.directory.CreateGroup(ctx, access.System, auth.Group{Name: g.ID, DisplayName: g.Name})
	})
}

// memberships takes them in the order of their groups.
func (p people) memberships(ctx context.Context, all []membership) (err error) {
	var members []string
	for i, m := range all {
		if i == 0 || m.Group != all[i-1].Group {
			if members, err = p.directory.MembersOf(ctx, p.store, m.Group); err != nil {
				return err
			}
		}
		_, exists := slices.BinarySearch(members, m.User)
		if err := p.ensure(Memberships, "membership", m.User+" in "+m.Group, exists, func() error {
			return p.directory.SetMember(ctx, access.System, m.Group, m.User, true)
		}); err != nil {
			return err
		}
	}
	return nil
}
