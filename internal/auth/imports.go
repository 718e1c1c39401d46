package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth/authdb"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// ImportedUser is a person as a company's directory lists them.
type ImportedUser struct {
	Name, DisplayName, Email string
	// Profile gives the manager, the department, the language and the time zone.
	Profile
	// Groups count as far as groups of those names exist here.
	Groups   []string
	Disabled bool
}

// ImportResult counts what an import did.
type ImportResult struct {
	Created  int      `json:"created"`
	Updated  int      `json:"updated"`
	Disabled int      `json:"disabled" doc:"Those who have left the directory, or are disabled there."`
	Skipped  []string `json:"skipped,omitempty" doc:"Why entries were passed over. At most 20 are listed."`
}

const maxSkipped = 20

// imported is what the last import did to a user: the groups that it gave them, and whether it disabled them.
type imported struct {
	groups []string
	gone   bool
}

// Import makes the users agree with the whole of a directory. It disables those whom an earlier
// import listed and this one does not, and leaves alone administrators who were created here.
func (s *Service) Import(ctx context.Context, people []ImportedUser) (result ImportResult, err error) {
	before := map[string]imported{}
	err = db.Each(ctx, s.db, func(row db.Row) error {
		var name, groups string
		var last imported
		if err := row.Scan(&name, &groups, &last.gone); err != nil {
			return err
		}
		err := json.Unmarshal([]byte(groups), &last.groups)
		before[name] = last
		return err
	}, "SELECT name, given_groups, gone FROM potok_imported_users")
	if err != nil {
		return result, err
	}
	// Everybody is created first, so that each finds their manager.
	listed, created := map[string]ImportedUser{}, map[string]bool{}
	for _, p := range people {
		name, isNew, err := s.admitImported(ctx, p, before)
		if err == nil {
			listed[name], created[name] = p, isNew || created[name]
		} else if err := result.skip(p.Name, err); err != nil {
			return result, err
		}
	}
	for name := range before {
		if _, still := listed[name]; !still {
			listed[name] = ImportedUser{Disabled: true}
		}
	}
	for name, p := range listed {
		changed, err := s.importUser(ctx, name, p, before)
		switch {
		case err != nil:
			if err := result.skip(name, err); err != nil {
				return result, err
			}
		case created[name]:
			result.Created++
		case changed && p.Disabled && !before[name].gone:
			result.Disabled++
		case changed:
			result.Updated++
		}
	}
	return result, nil
}

// skip notes an entry that is at fault, and returns any other error.
func (r *ImportResult) skip(name string, err error) error {
	if !errors.Is(err, fault.ErrInvalid) && !errors.Is(err, fault.ErrState) && !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	if len(r.Skipped) < maxSkipped {
		r.Skipped = append(r.Skipped, fmt.Sprintf("%.80s: %v", name, err))
	}
	return nil
}

// admitImported returns the stored name of a person, and creates their user if there is none.
func (s *Service) admitImported(
	ctx context.Context, p ImportedUser, before map[string]imported,
) (name string, created bool, err error) {
	if name, err = userNames.spelling(ctx, s.db, separators.Replace(p.Name)); err != nil {
		return "", false, err
	}
	u, err := readUser(ctx, s.db, name, "")
	if _, known := before[name]; err == nil && u.Admin && !known {
		return "", false, fault.New(fault.ErrState, "an administrator of this server has that name")
	}
	if !errors.Is(err, fault.ErrNotFound) {
		return name, false, err
	}
	u = User{Name: name, DisplayName: p.DisplayName, Email: p.Email, External: s.provider != nil, Created: now()}
	if err := u.check(); err != nil {
		return "", false, err
	}
	return name, true, s.addUser(ctx, access.System, u, "create-user")
}

// importUser takes over what the directory says of one user. One who has left it has no name in p.
func (s *Service) importUser(
	ctx context.Context, name string, p ImportedUser, before map[string]imported,
) (changed bool, err error) {
	u, err := readUser(ctx, s.db, name, "")
	if err != nil {
		return false, err
	}
	last, known := before[name]
	change, err := s.suggested(ctx, u, p)
	if err != nil {
		return false, err
	}
	// Someone who was disabled here stays so, whatever the directory says.
	gone := p.Disabled && (last.gone || !u.Disabled)
	if gone != last.gone {
		change.Disabled = &gone
	}
	changed = change != (UserAttributes{})
	if changed {
		if _, err := s.updateUser(ctx, access.System, name, UserChange{UserAttributes: change}); err != nil {
			return false, err
		}
	}
	var folded []string
	for _, group := range p.Groups {
		folded = append(folded, authdb.Fold(group))
	}
	groups, err := db.All(ctx, s.db, db.Column[string],
		"SELECT name FROM potok_groups WHERE "+s.db.In("folded", "$1")+" ORDER BY name", folded)
	if err != nil || known && gone == last.gone && slices.Equal(groups, last.groups) {
		return changed, err
	}
	for _, group := range union(groups, last.groups) {
		if member := slices.Contains(groups, group); member != slices.Contains(last.groups, group) {
			changed = true
			err := s.SetMember(ctx, access.System, group, name, member)
			if err != nil && !errors.Is(err, fault.ErrNotFound) {
				return changed, err
			}
		}
	}
	_, err = s.db.Exec(ctx, `INSERT INTO potok_imported_users VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET given_groups = $2, gone = $3`, name, plainJSON(groups), gone)
	return changed, err
}

// suggested returns what a directory or an OIDC provider knows better of a user. What it leaves
// out or spells wrongly stays as it is, and so do a language and a time zone that are set.
func (s *Service) suggested(ctx context.Context, u User, p ImportedUser) (c UserAttributes, err error) {
	offer := func(stored, given string, problem error) *string {
		if given == "" || given == stored || problem != nil {
			return nil
		}
		return &given
	}
	c.DisplayName = offer(u.DisplayName, p.DisplayName, checkText("display name", p.DisplayName))
	c.Email = offer(u.Email, p.Email, checkText("e-mail address", p.Email))
	c.Department = offer(u.Department, p.Department, checkText("department", p.Department))
	if code := languageOf(p.Language); u.Language == "" {
		c.Language = offer("", code, checkLanguage(code))
	}
	if u.TimeZone == "" {
		c.TimeZone = offer("", p.TimeZone, checkZone(p.TimeZone))
	}
	if p.Manager == "" {
		return c, nil
	}
	manager, err := s.Find(ctx, s.db, separators.Replace(p.Manager))
	if errors.Is(err, ErrNoUser) || manager.Name == u.Name {
		return c, nil
	}
	c.Manager = offer(u.Manager, manager.Name, nil)
	return c, err
}
