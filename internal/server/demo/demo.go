// Package demo sets up a sample service desk, and works its service tasks.
package demo

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/drafts"
	"github.com/potok/potok/internal/desk/sla"
	"github.com/potok/potok/internal/fault"
)

// Workspace is the key of the demo's workspace.
const Workspace = "it"

var (
	//go:embed files
	files embed.FS
	//go:embed desk.json
	contents []byte
)

// Account is a user of the demo.
type Account struct {
	Name, Does string
	role       access.Role
	groups     []string
}

// Accounts are named by role.
var Accounts = []Account{
	{"administrator", "does everything in the workspace", access.Administrator, nil},
	{"modeller", "draws and publishes models", access.Modeller, nil},
	{"operator", "mends incidents and migrates instances", access.Operator, nil},
	{"agent", "works tickets", access.Agent, []string{"support"}},
	{"manager", "approves requests", access.Agent, []string{"managers"}},
	{"requester", "opens tickets", access.Requester, nil},
}

// Names lists those of the accounts.
func Names() (names []string) {
	for _, a := range Accounts {
		names = append(names, a.Name)
	}
	return names
}

// Demo is a desk to fill.
type Demo struct {
	Desk   *desk.Desk
	Drafts *drafts.Service
	Auth   *auth.Service
}

// SetUp creates the workspace with its accounts, models and tickets, unless it
// exists. The desk and its steps must be running. An account that exists already is left as it is.
func (d Demo) SetUp(ctx context.Context, password string) (created bool, err error) {
	_, err = d.Desk.CreateWorkspace(ctx, access.System,
		desk.NewWorkspace{Key: Workspace, Name: "IT service desk", ProcessKey: "incident"})
	if errors.Is(err, fault.ErrState) {
		return false, nil
	}
	var all struct {
		Types   []desk.TicketType
		Rules   []desk.Rule
		SLA     sla.Agreement
		Tickets []story
	}
	if err := errors.Join(err, json.Unmarshal(contents, &all)); err != nil {
		return false, err
	}
	faults := []error{d.addAccounts(ctx, password), d.publish(ctx)}
	for _, t := range all.Types {
		_, err := d.Desk.PutType(ctx, access.System, Workspace, t)
		faults = append(faults, err)
	}
	for _, r := range all.Rules {
		_, err := d.Desk.PutRule(ctx, access.System, Workspace, r)
		faults = append(faults, err)
	}
	office, err := d.promise(ctx, all.SLA)
	if err := errors.Join(append(faults, err)...); err != nil {
		return false, err
	}
	if err := d.addHistory(ctx, office); err != nil {
		return false, err
	}
	return true, d.tell(ctx, all.Tickets)
}

func (d Demo) addAccounts(ctx context.Context, password string) error {
	var faults []error
	for _, a := range Accounts {
		if _, err := d.Auth.User(ctx, access.System, a.Name); err != nil {
			_, err = d.Auth.CreateUser(ctx, access.System,
				auth.NewUser{Name: a.Name, DisplayName: strings.ToUpper(a.Name[:1]) + a.Name[1:], Password: password,
					Email: a.Name + "@example.com"})
			faults = append(faults, err)
		}
		faults = append(faults, d.Auth.SetGrant(ctx, access.System,
			auth.Grant{Tenant: Workspace, User: a.Name, Roles: []access.Role{a.role}}))
		for _, group := range a.groups {
			// it may exist; if not, the next call says so
			_ = d.Auth.CreateGroup(ctx, access.System, auth.Group{Name: group})
			faults = append(faults, d.Auth.SetMember(ctx, access.System, group, a.Name, true))
		}
	}
	// What the manager requests goes to their own manager.
	for name, manager := range map[string]string{
		"requester": "manager", "agent": "manager", "manager": "administrator",
	} {
		if u, err := d.Auth.User(ctx, access.System, name); err == nil && u.Manager == "" {
			_, err = d.Auth.UpdateUser(ctx, access.System, name,
				auth.UserChange{UserAttributes: auth.UserAttributes{Manager: &manager}})
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}

// actor is an account as it was set up.
func actor(name string) access.Actor {
	for _, a := range Accounts {
		if a.Name == name {
			return access.Actor{Name: name, Groups: a.groups, Roles: map[string][]access.Role{Workspace: {a.role}}}
		}
	}
	return access.Actor{}
}

func (d Demo) publish(ctx context.Context) error {
	return fs.WalkDir(files, "files", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(path)
		if err != nil {
			return err
		}
		draft, err := d.Drafts.Create(ctx, actor("modeller"), Workspace,
			drafts.NewDraft{Name: entry.Name(), Content: string(content)})
		if err == nil {
			_, err = d.Drafts.Publish(ctx, actor("modeller"), Workspace, draft.ID, 0)
		}
		if err != nil {
			return fmt.Errorf("publish %s: %w", entry.Name(), err)
		}
		return nil
	})
}
