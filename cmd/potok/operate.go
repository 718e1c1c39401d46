package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/alecthomas/kong"
)

// selecting is a command that changes the instances given by keys or by a filter.
type selecting struct {
	remote
	instanceFlags
	All    bool    `group:"Filter" help:"Every running instance, if there is no other filter."`
	Detach bool    `help:"Start a bulk operation and do not follow it."`
	Keys   []int64 `arg:"" name:"key" optional:"" help:"Instances. Without any, give a filter or --all."`
}

// AfterApply keeps a script's unset variable from widening a change.
func (c *selecting) AfterApply(parsed *kong.Context) error {
	for _, step := range parsed.Path {
		if f := step.Flag; f != nil && f.Group != nil && f.Group.Key == "Filter" && f.Target.IsZero() && !f.IsBool() {
			return fmt.Errorf("--%s is empty", f.Name)
		}
	}
	return nil
}

func (c *selecting) single() bool {
	return len(c.Keys) == 1 && len(c.filter(object{})) == 0 && !c.Detach
}

// change applies an operation at once to a single instance, and else in bulk.
func (c *selecting) change(ctx context.Context, con *console, kind, past string, body object) error {
	if !c.single() {
		return c.bulk(ctx, con, kind, body)
	}
	instance, err := c.call(ctx, fmt.Sprintf("POST /instances/%d/%s", c.Keys[0], kind), given(body))
	if err != nil {
		return err
	}
	return c.done(con, instance, "%s instance %d.", past, c.Keys[0])
}

func (c *selecting) bulk(ctx context.Context, con *console, kind string, body object) error {
	if len(c.Keys) == 0 && len(c.filter(object{})) == 0 && !c.All {
		return errors.New("give the keys of instances, a filter such as --process, or --all")
	}
	maps.Copy(body, object{"kind": kind, "keys": c.Keys, "filter": c.filter(object{}), "all": c.All})
	operation, err := c.call(ctx, "POST /operations", given(body))
	if err != nil {
		return err
	}
	if c.Detach {
		return c.show(con, operation)
	}
	return c.follow(ctx, con, operation)
}

// follow prints an operation's progress until it ends. Any failure gives exit status 1.
func (r *remote) follow(ctx context.Context, con *console, operation object) (err error) {
	key := operation.text("key")
	progress := func() string {
		return fmt.Sprintf("Operation %s (%s) %s: %s of %s done, %s skipped, %s failed", key, operation.text("kind"),
			operation.text("state"),
			operation.text("done"), operation.text("total"), operation.text("skipped"), operation.text("failed"))
	}
	for pause, shown := 20*time.Millisecond, ""; operation["state"] == "running"; pause = min(2*pause, time.Second) {
		if line := progress(); line != shown && pause == time.Second {
			fmt.Fprintln(con.err, line)
			shown = line
		}
		time.Sleep(pause)
		if operation, err = r.call(ctx, "GET /operations/"+key, nil); err != nil {
			return fmt.Errorf("operation %s goes on; follow it with \"potok operations %s\": %w", key, key, err)
		}
	}
	failures, _, err := r.fetch(ctx, "/operations/"+key+"/failures", nil, 100)
	if err != nil {
		return err
	}
	operation["failures"] = failures
	if err := r.done(con, operation, "%s", progress()); err != nil || len(failures) == 0 {
		return err
	}
	if !r.JSON {
		for _, f := range failures {
			fmt.Fprintf(con.out, "%s: %s\n", f.text("instance"), f.text("message"))
		}
	}
	return exitCode(1)
}

type suspendCmd struct {
	selecting
	Called bool `help:"Also the instances that they have called."`
}

func (c *suspendCmd) Run(ctx context.Context, con *console) error {
	return c.change(ctx, con, "suspend", "Suspended", object{"called": c.Called})
}

type resumeCmd suspendCmd

func (c *resumeCmd) Run(ctx context.Context, con *console) error {
	return c.change(ctx, con, "resume", "Resumed", object{"called": c.Called})
}

type cancelCmd struct {
	selecting
	Reason string `placeholder:"TEXT" help:"Kept in the history."`
}

func (c *cancelCmd) Run(ctx context.Context, con *console) error {
	return c.change(ctx, con, "cancel", "Cancelled", object{"reason": c.Reason})
}

type setCmd struct {
	selecting
	inputFlags
}

func (c *setCmd) Run(ctx context.Context, con *console) error {
	vars, err := c.variables()
	body := object{"variables": vars}
	switch {
	case err != nil:
		return err
	case len(vars) == 0:
		return errors.New("give --var or --var-file")
	case !c.single():
		return c.bulk(ctx, con, "set-variables", body)
	}
	if _, err := c.call(ctx, fmt.Sprintf("PATCH /instances/%d/variables", c.Keys[0]), body); err != nil {
		return err
	}
	return c.done(con, body, "Set variables of instance %d.", c.Keys[0])
}

type retryCmd struct {
	selecting
	Retries int `placeholder:"N" help:"The attempts to give a job or timer that has none left (default 1)."`
}

func (retryCmd) Help() string {
	return "A key is that of an incident, or of an instance whose incidents are all to be retried."
}

func (c *retryCmd) Run(ctx context.Context, con *console) error {
	body, keys := given(object{"retries": c.Retries}), c.Keys
	c.Keys = nil
	for _, key := range keys {
		_, err := c.call(ctx, fmt.Sprintf("POST /incidents/%d/retry", key), body)
		if hasStatus(err, http.StatusNotFound) {
			c.Keys = append(c.Keys, key)
			continue
		}
		if err == nil {
			err = c.done(con, object{"incident": key}, "Retried incident %d.", key)
		}
		if err != nil {
			return err
		}
	}
	if len(keys) > 0 && len(c.Keys) == 0 {
		return nil
	}
	return c.bulk(ctx, con, "retry", body)
}

type moveCmd struct {
	selecting
	From   []string `placeholder:"ID" help:"Remove the tokens at these elements."`
	To     []string `placeholder:"ID" help:"Put a token before each of these elements."`
	Reason string   `placeholder:"TEXT" help:"Kept in the history."`
}

func (c *moveCmd) Run(ctx context.Context, con *console) error {
	var moves []object
	for _, element := range c.To {
		moves = append(moves, object{"action": "start-before", "element": element})
	}
	for _, element := range c.From {
		moves = append(moves, object{"action": "remove", "element": element})
	}
	if len(moves) == 0 {
		return errors.New("give --from, --to or both")
	}
	// Instances that stand elsewhere must not gain a token.
	if !c.single() && len(c.From) > 0 && c.Element == "" && (c.All || len(c.Keys) > 0 || len(c.filter(object{})) > 0) {
		c.Element = c.From[0]
	}
	return c.change(ctx, con, "move", "Moved the tokens of", object{"moves": moves, "reason": c.Reason})
}

type migrateCmd struct {
	selecting
	ToVersion int               `placeholder:"N" help:"The version to move to (default the latest)."`
	ToProcess string            `placeholder:"ID" help:"Another process to move to."`
	Map       map[string]string `placeholder:"OLD=NEW" mapsep:"," help:"Elements whose id has changed. The others keep theirs."`
	DryRun    bool              `help:"Only check the mapping, and print it."`
}

func (c *migrateCmd) Run(ctx context.Context, con *console) error {
	source, target, err := c.definitions(ctx)
	if err != nil {
		return err
	}
	body := object{"target": target["key"], "elements": c.Map}
	if !c.DryRun {
		return c.change(ctx, con, "migrate", "Migrated", body)
	}
	body["source"] = source
	plan, err := c.call(ctx, "POST /migrations/check", given(body))
	if err != nil {
		return err
	}
	return c.show(con, plan)
}

// definitions finds the source and the target from the oldest selected instance.
func (c *migrateCmd) definitions(ctx context.Context) (source any, target object, err error) {
	var instance object
	if len(c.Keys) > 0 {
		instance, err = c.call(ctx, fmt.Sprint("GET /instances/", c.Keys[0]), nil)
	} else if c.Process == "" {
		err = errors.New("give the keys of instances, or --process")
	} else {
		instance, err = c.first(ctx, "/instances", c.filter(object{"state": "active", "sort": "version"}),
			"no running instance matches")
	}
	if err != nil {
		return nil, nil, err
	}
	wanted := given(object{"kind": "process", "id": cmp.Or(c.ToProcess,
		fmt.Sprint(instance["process"])), "version": c.ToVersion, "latest": c.ToVersion == 0})
	wanted["tenant"] = instance["tenant"]
	target, err = c.first(ctx, "/definitions", wanted, fmt.Sprintf("that version of %q is not deployed", wanted["id"]))
	if err == nil && target["key"] == instance["definition"] {
		err = fmt.Errorf("instance %s is already on version %s", instance.text("key"), target.text("version"))
	}
	return instance["definition"], target, err
}

func (r *remote) first(ctx context.Context, path string, filter object, none string) (object, error) {
	items, _, err := r.fetch(ctx, path, filter, 1)
	if len(items) == 0 {
		return nil, cmp.Or(err, errors.New(none))
	}
	return items[0], nil
}

type operationsCmd struct {
	inspecting
	Stop bool `help:"Stop the operation. What it has done stays done."`
}

func (c *operationsCmd) Run(ctx context.Context, con *console) error {
	route := fmt.Sprint("GET /operations/", c.Key)
	switch {
	case c.Key == 0 && c.Stop:
		return errors.New("give the key of the operation to stop")
	case c.Key == 0:
		return c.list(ctx, con, "/operations", nil, "key kind state total done skipped failed createdBy created")
	case c.Stop:
		route = fmt.Sprintf("POST /operations/%d/stop", c.Key)
	}
	operation, err := c.call(ctx, route, nil)
	if err != nil {
		return err
	}
	return c.follow(ctx, con, operation)
}
