package access_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/fault"
)

func TestRolesHoldInTheirTenantAlone(t *testing.T) {
	ann := access.Actor{Name: "ann", Roles: map[string][]access.Role{
		"": {access.Requester}, "shop": {access.Modeller, access.Worker}, "bank": {access.Administrator},
	}}
	for _, c := range []struct {
		tenant string
		action access.Action
		want   bool
	}{
		{"", access.Request, true}, {"", access.ReadDefinitions, false},
		{"shop", access.Deploy, true}, {"shop", access.WorkJobs, true}, {"shop", access.Operate, false},
		{"shop", access.Administer, false},
		{"bank", access.Administer, true}, {"other", access.Request, false},
	} {
		if err := ann.Allow(c.tenant, c.action); (err == nil) != c.want ||
			err != nil && !errors.Is(err, fault.ErrForbidden) {
			t.Errorf("%s in %q: got %v", c.action, c.tenant, err)
		}
		if !access.System.Can(c.tenant, c.action) || (access.Actor{}).Can(c.tenant, c.action) {
			t.Errorf("%s in %q: the system must and nobody must not", c.action, c.tenant)
		}
	}
	if tenants, all := ann.Tenants(access.Deploy); all || !slices.Equal(tenants, []string{"bank", "shop"}) {
		t.Errorf("may deploy in %q, all: %v", tenants, all)
	}
}

func TestMayWork(t *testing.T) {
	agent := access.Actor{Name: "ann", Groups: []string{"sales"}, Roles: map[string][]access.Role{"": {access.Agent}}}
	for name, c := range map[string]struct {
		tenant, assignee string
		users, groups    []string
		want             bool
	}{
		"names nobody":    {want: true},
		"assignee":        {assignee: "ann", groups: []string{"legal"}, want: true},
		"candidate":       {users: []string{"bob", "ann"}, want: true},
		"candidate group": {groups: []string{"sales"}, want: true},
		"another's":       {assignee: "bob"},
		"another group's": {users: []string{"sales"}, groups: []string{"ann"}},
		"another tenant":  {tenant: "bank", assignee: "ann"},
	} {
		if got := agent.MayWork(c.tenant, c.assignee, c.users, c.groups); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
