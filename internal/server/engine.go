package server

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/live"
)

func (s *Server) openEngine(ctx context.Context) error {
	c := &s.config
	zone, err := time.LoadLocation(c.TimeZone)
	if err != nil {
		return fmt.Errorf("--time-zone takes a name such as Europe/Berlin: %w", err)
	}
	s.Live = live.New(s.db)
	s.background(s.Live.Run)
	s.Engine, err = runner.Open(ctx, s.db, runner.Options{Location: zone, Logger: s.log, NoScripts: c.NoScripts,
		NoTimers: c.NoTimers, Audit: audit, CheckAssignee: s.checkAssignee,
		CatalogChanged: func(tenant string) { s.Live.Publish(live.Change{Topic: "definition", Tenant: tenant}) }})
	if err != nil {
		return err
	}
	s.onClose(func() error { s.Engine.Close(); return nil })
	s.Auth.AddHolder(engineRecords{s.Engine})
	s.Engine.Watch(s.countSteps())
	s.Engine.Watch(s.announce)
	if s.Query, err = query.New(ctx, s.db, s.Engine.Graph); err != nil {
		return err
	}
	retention := ops.Retention{MaxAge: time.Duration(c.Retention), Cleanup: c.HistoryCleanup}
	s.Ops, err = ops.Start(ctx, s.db, s.Engine, s.Query, ops.Options{Retention: retention, Logger: s.log,
		Audit: func(ctx context.Context, tx db.Tx, actor access.Actor, tenant, action, target string) error {
			return audit(ctx, tx, actor, runner.Act{Action: action, Tenant: tenant, Target: target})
		}})
	if err == nil {
		s.onClose(func() error { s.Ops.Close(); return nil })
	}
	return err
}

// audit records an administrative action, whichever door it came by.
func audit(ctx context.Context, tx db.Tx, actor access.Actor, act runner.Act) error {
	if err := auth.EnsureTenant(ctx, tx, actor, act.Tenant); err != nil {
		return err
	}
	action := strings.ReplaceAll(act.Action, " ", "-")
	return auth.Record(ctx, tx, actor, auth.Entry{Action: action, Tenant: &act.Tenant, Target: act.Target, Detail: act.Detail})
}

// announce tells the event streams what a step changed.
func (s *Server) announce(r *core.Result) {
	place := func(topic string, p *core.Place, state string) {
		s.Live.Publish(live.Change{Topic: topic, Tenant: p.Tenant, Key: p.Key, Instance: p.Instance, Definition: p.Definition, State: state})
	}
	for i := range r.Instances {
		in := &r.Instances[i].Record
		s.Live.Publish(live.Change{Topic: "instance", Tenant: in.Tenant, Key: in.Key, Instance: in.Key, Definition: in.Definition, State: string(in.State), Owner: in.StartedBy})
	}
	if len(r.Instances) == 0 && len(r.Events) > 0 {
		// Its record is as it was, but its variables, jobs or history are not.
		key := r.Events[0].Instance
		s.Live.Publish(live.Change{Topic: "instance", Tenant: r.Tenant, Key: key, Instance: key})
	}
	for i := range r.Tasks {
		place("task", &r.Tasks[i].Record.Place, string(r.Tasks[i].Record.State))
	}
	for i := range r.Incidents {
		place("incident", &r.Incidents[i].Record.Place, "")
	}
}
