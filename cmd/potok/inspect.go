package main

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/potok/potok/internal/server"
)

// given returns the members that are not zero or empty.
func given(o object) object {
	maps.DeleteFunc(o, func(_ string, v any) bool {
		value := reflect.ValueOf(v)
		return v == nil || value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) &&
			value.Len() == 0
	})
	return o
}

type tenantFlag struct {
	Tenant *string `group:"Filter" placeholder:"ID" help:"Only this tenant. \"\" is the default tenant."`
}

// filter adds the tenant to the members of o that are given.
func (f tenantFlag) filter(o object) object {
	o = given(o)
	if f.Tenant != nil {
		o["tenant"] = *f.Tenant
	}
	return o
}

type processFlags struct {
	tenantFlag
	Process        string   `group:"Filter" placeholder:"ID" help:"Only this process."`
	ProcessVersion int      `group:"Filter" placeholder:"N" help:"Only this version."`
	BusinessKey    string   `group:"Filter" placeholder:"TEXT" help:"Only this business key."`
	Element        string   `group:"Filter" placeholder:"ID" help:"Only at this element."`
	Where          []string `group:"Filter" sep:"none" placeholder:"CONDITION" help:"Only with such a variable, as in city=Oslo or 'amount>100'."`
}

func (f processFlags) filter(o object) object {
	maps.Copy(o, object{
		"process": f.Process, "version": f.ProcessVersion, "businessKey": f.BusinessKey, "element": f.Element,
		"variable": f.Where,
	})
	return f.tenantFlag.filter(o)
}

type instanceFlags struct {
	processFlags
	Suspended bool        `group:"Filter" help:"Only suspended ones."`
	Failing   bool        `group:"Filter" help:"Only those with an open incident."`
	OlderThan server.Span `group:"Filter" placeholder:"AGE" help:"Only those started longer ago, such as 30d."`
}

func (f instanceFlags) filter(o object) object {
	o["suspended"], o["hasIncident"] = f.Suspended, f.Failing
	if f.OlderThan > 0 {
		o["startedBefore"] = time.Now().Add(-time.Duration(f.OlderThan)).Format(time.RFC3339Nano)
	}
	return f.processFlags.filter(o)
}

// inspecting is a command that lists records, or shows the one with a key.
type inspecting struct {
	listing
	Key int64 `arg:"" optional:"" help:"Show this one."`
}

func (c *inspecting) inspect(ctx context.Context, con *console, path string, filter object, columns string) error {
	if c.Key == 0 {
		return c.list(ctx, con, path, filter, columns)
	}
	record, err := c.call(ctx, fmt.Sprintf("GET %s/%d", path, c.Key), nil)
	if err != nil {
		return err
	}
	return c.show(con, record)
}

const definitionColumns = "key kind id version name tenant dialect suspended"

type definitionsCmd struct {
	inspecting
	tenantFlag
	ID     string `group:"Filter" name:"id" placeholder:"ID" help:"Only versions of this process, decision or form."`
	Latest bool   `group:"Filter" help:"Only the latest version of each."`
}

func (c *definitionsCmd) Run(ctx context.Context, con *console) error {
	return c.inspect(ctx, con, "/definitions", c.filter(object{"id": c.ID, "latest": c.Latest}),
		definitionColumns+" deployed")
}

type instancesCmd struct {
	inspecting
	instanceFlags
	State []string `group:"Filter" enum:"active,completed,cancelled,terminated" placeholder:"STATE" help:"Only active, completed, cancelled or terminated ones."`
}

func (c *instancesCmd) Run(ctx context.Context, con *console) error {
	if c.Key == 0 {
		return c.list(ctx, con, "/instances", c.filter(object{"state": c.State}),
			"key process version tenant businessKey state suspended incidents started tokens")
	}
	path := fmt.Sprint("GET /instances/", c.Key)
	instance, err := c.call(ctx, path, nil)
	if err != nil {
		return err
	}
	for _, part := range []struct{ name, route, member string }{
		{"variables", path + "/variables", "variables"},
		{"tokens", path + "/tokens", "items"},
		{"incidents", fmt.Sprint("GET /incidents?limit=1000&instance=", c.Key), "items"},
	} {
		reply, err := c.call(ctx, part.route, nil)
		if err != nil {
			return err
		}
		instance[part.name] = reply[part.member]
	}
	return c.show(con, instance, [2]string{"tokens", "key element type name started called"},
		[2]string{"incidents", "key element kind message"})
}

type incidentsCmd struct {
	inspecting
	processFlags
	Instance int64 `group:"Filter" placeholder:"KEY" help:"Only those of this instance."`
}

func (c *incidentsCmd) Run(ctx context.Context, con *console) error {
	return c.inspect(ctx, con, "/incidents", c.filter(object{"instance": c.Instance}),
		"key instance process tenant element kind created message")
}

type tasksCmd struct {
	inspecting
	processFlags
	Instance int64  `group:"Filter" placeholder:"KEY" help:"Only those of this instance."`
	Assignee string `group:"Filter" placeholder:"NAME" help:"Only those assigned to this user."`
}

func (c *tasksCmd) Run(ctx context.Context, con *console) error {
	return c.inspect(ctx, con, "/tasks", c.filter(object{"instance": c.Instance, "assignee": c.Assignee}),
		"key instance process tenant element name assignee candidateGroups priority due")
}

type jobsCmd struct {
	inspecting
	processFlags
	Instance int64  `group:"Filter" placeholder:"KEY" help:"Only those of this instance."`
	Type     string `group:"Filter" placeholder:"NAME" help:"Only those of this type."`
}

func (c *jobsCmd) Run(ctx context.Context, con *console) error {
	return c.inspect(ctx, con, "/jobs", c.filter(object{"instance": c.Instance, "type": c.Type}),
		"key instance process tenant element type retries worker deadline error")
}

type historyCmd struct {
	remote
	Key int64 `arg:"" help:"The instance."`
}

func (c *historyCmd) Run(ctx context.Context, con *console) error {
	all := listing{remote: c.remote}
	return all.list(ctx, con, fmt.Sprintf("/instances/%d/history", c.Key), nil,
		"time user kind element name value text")
}
