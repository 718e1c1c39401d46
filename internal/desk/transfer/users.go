package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/auth/authdb"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/transfer/sheet"
	"github.com/potok/potok/internal/fault"
)

// UserOptions say how to import users. The tags make them the query of a route.
type UserOptions struct {
	FileOptions
	DryRun    bool   `query:"dryRun" doc:"Say what each row would do, and store nothing."`
	Workspace string `query:"workspace" maxLength:"64" doc:"Where the users get their roles."`
	Role      string `query:"role" enum:"administrator,modeller,operator,agent,requester,worker" doc:"For rows that name none. By default, requester."`
}

// userRow is a row of a file of users.
type userRow struct {
	line int
	auth.ListedUser
	isNew   bool
	action  desk.ImportAction // once it has been taken
	problem error
}

type userImport struct {
	*Job
	*source
	auth    *auth.Service
	actor   access.Actor
	options UserOptions
	// people has the users that exist, and those that the file adds.
	people *directory
	rows   []*userRow
	byName map[string]*userRow
}

func openUsers(file *io.SectionReader, o FileOptions) (*source, error) {
	return openSource(file, o, userTargets, "name", "email")
}

func needAdmin(actor access.Actor, doing fault.Term) error {
	if actor.Admin {
		return nil
	}
	return fault.New(fault.ErrForbidden, "forbidden: only an administrator of the server may %s", doing)
}

// UserLayout says how a file's columns would be read.
func (s *Service) UserLayout(actor access.Actor, upload io.Reader, o FileOptions) (ImportLayout, error) {
	if err := needAdmin(actor, "create users"); err != nil {
		return ImportLayout{}, err
	}
	return layoutOf(upload, func(file *io.SectionReader) (*source, error) { return openUsers(file, o) })
}

// ImportUsers reads and checks a whole file, and stores nothing yet.
func (s *Service) ImportUsers(ctx context.Context, actor access.Actor, upload io.Reader, o UserOptions) (*Job, error) {
	err := needAdmin(actor, "create users")
	if err == nil && o.Workspace != "" {
		_, err = s.Desk.Workspace(ctx, actor, o.Workspace)
	}
	if err != nil {
		return nil, err
	}
	im := &userImport{Job: &Job{discard: func() {}}, auth: s.Auth, actor: actor, options: o,
		byName: map[string]*userRow{}}
	if im.people, err = s.readDirectory(ctx, actor); err != nil {
		return nil, err
	}
	file, discard, err := spool(upload)
	if err != nil {
		return nil, err
	}
	defer discard()
	if im.source, err = openUsers(file, o.FileOptions); err != nil {
		return nil, err
	}
	switch {
	case im.conflict != nil:
		return nil, im.conflict
	case !im.has("name") && !im.has("email"):
		return nil, invalid("no column gives the name or the email; map one to it, of %.400s",
			strings.Join(im.Header, ", "))
	case o.Workspace == "" && (o.Role != "" || im.has("roles")):
		return nil, invalid("roles are held in a workspace; name one, or leave the roles out")
	}
	im.work = im.store
	return im.Job, im.survey(ctx, im.source, maxUserRows, im.read)
}

func (im *userImport) read(row sheet.Row) {
	text := func(target string) string { return im.cell(row, target).Text }
	r := &userRow{line: row.Line}
	r.Email, r.Department, r.Manager = bare(text("email")), text("department"), text("manager")
	r.Language, r.TimeZone, r.Groups = text("language"), text("timeZone"), im.list(row, "groups")
	r.DisplayName = cmp.Or(text("displayName"), strings.TrimSpace(text("firstName")+" "+text("lastName")))
	r.Name, r.Tenant = text("name"), im.options.Workspace
	// Beside an address, "Name" is more often what a person is called than what they log in with.
	if strings.Contains(r.Name, " ") && r.DisplayName == "" && r.Email != "" &&
		im.people.byName[authdb.Fold(r.Name)] == nil {
		r.Name, r.DisplayName = "", r.Name
	}
	existing := im.people.byName[authdb.Fold(r.Name)]
	if r.Name == "" {
		existing = im.people.find(r.Email)
	}
	r.Name, r.isNew = cmp.Or(cmp.Or(existing, &auth.User{}).Name, r.Name, r.Email), existing == nil
	r.problem = cmp.Or(im.checkRow(row), errors.Join(im.readStanding(r, row), im.readRoles(r, row), r.Check()))
	if first := im.byName[r.Name]; first != nil && r.problem == nil {
		r.problem = invalid("line %d has the same user", first.line)
	}
	if im.rows = append(im.rows, r); r.problem == nil {
		im.byName[r.Name] = r
		im.people.add(auth.User{Name: r.Name, DisplayName: r.DisplayName, Email: r.Email,
			Disabled: *cmp.Or(r.Disabled, &cmp.Or(existing, &auth.User{}).Disabled)})
	}
}

func (im *userImport) readStanding(r *userRow, row sheet.Row) error {
	for _, target := range []string{"active", "disabled"} {
		if text := im.cell(row, target).Text; text != "" {
			yes, err := readTruth(text)
			if err != nil {
				return fault.Errorf("column %.80q: %w", im.Header[im.columns[target][0]], err)
			}
			r.Disabled = new(yes == (target == "disabled"))
		}
	}
	return nil
}

func (im *userImport) readRoles(r *userRow, row sheet.Row) error {
	for _, word := range im.list(row, "roles") {
		role := roleWords[fold(word)]
		if role == "" {
			return invalid("role %q does not exist; the roles are %v", abridged(word), access.Roles)
		}
		r.Roles = append(r.Roles, access.Role(role))
	}
	if len(r.Roles) == 0 && r.Tenant != "" {
		r.Roles = []access.Role{cmp.Or(access.Role(im.options.Role), access.Requester)}
	}
	return nil
}

func (im *userImport) store(ctx context.Context) error {
	const usersPerLine = 100
	for rows := range slices.Chunk(im.rows, usersPerLine) {
		for _, r := range rows {
			if err := im.take(ctx, r); err != nil {
				return err
			}
			im.record(RowOutcome{Line: r.line, Action: r.action, Name: abridged(r.Name)}, r.problem)
		}
		if err := im.flush(); err != nil {
			return err
		}
	}
	return nil
}

// take stores a user, after their manager if that has a later row.
func (im *userImport) take(ctx context.Context, r *userRow) error {
	if r.action != "" || r.problem != nil {
		return nil
	}
	r.action = desk.ImportFailed // until it is known better, which also ends a circle of managers
	if err := im.takeManager(ctx, r); err != nil || r.problem != nil {
		return err
	}
	created, changed, err := im.auth.Enrol(ctx, im.actor, r.ListedUser, im.options.DryRun)
	switch {
	case errors.Is(err, fault.ErrInvalid), errors.Is(err, fault.ErrState):
		r.problem, err = err, nil
	case created:
		r.action = desk.ImportCreate
	case changed:
		r.action = desk.ImportUpdate
	default:
		r.action = desk.ImportUnchanged
	}
	return err
}

func (im *userImport) takeManager(ctx context.Context, r *userRow) error {
	typed, manager := r.Manager, im.people.find(r.Manager)
	// Lists often show whoever is at the top as their own manager.
	if r.Manager = ""; isBlank(typed) || manager != nil && manager.Name == r.Name {
		return nil
	}
	if manager == nil || manager.Disabled {
		r.problem = invalid("%.80q is not the name or the address of an active user", typed)
		return nil
	}
	r.Manager = manager.Name
	own := im.byName[manager.Name]
	if own == nil || !own.isNew {
		return nil
	}
	err := im.take(ctx, own)
	if own.action == desk.ImportFailed {
		r.problem = invalid("the manager on line %d cannot be imported first", own.line)
	}
	return err
}
