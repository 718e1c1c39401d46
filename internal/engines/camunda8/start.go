package camunda8

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/engines"
	"github.com/potok/potok/internal/outbox"
	"github.com/potok/potok/internal/value"
)

// A launcher waits for a message whose correlation key no other launcher has:
// the ticket's id and a random text. The outbox knows it as "instance key".
func launcherOf(instance, key string) string { return instance + " " + key }

func deployedName(process string) string { return "deployed " + process }

// Prepare implements [outbox.Engine].
func (e *Engine) Prepare(ctx context.Context, r outbox.Row) (string, error) {
	if err := e.deployLauncher(ctx, r.Process); err != nil {
		return "", err
	}
	key := r.Ticket + "/" + rand.Text()
	request := e.inTenant(object{"processDefinitionId": engines.LauncherPrefix + r.Process, "variables": object{engines.Gate: key}})
	var major, minor int
	if _, err := fmt.Sscanf(*e.version.Load(), "%d.%d", &major, &minor); err == nil && (major > 8 || minor >= 9) {
		request["businessId"] = r.Ticket // the real process inherits it
	}
	var started struct{ ProcessInstanceKey string }
	switch err := e.Call(ctx, "POST /process-instances", request, &started); {
	case err == nil:
		return launcherOf(started.ProcessInstanceKey, key), nil
	case errors.Is(err, desk.ErrNotFound):
		e.launchers.Forget(r.Process)
		return "", err
	case errors.Is(err, engines.ErrExists):
		return e.adopt(ctx, r.Ticket)
	default:
		return "", err
	}
}

// adopt finds the launcher of an earlier attempt, in a cluster that keeps business ids unique.
func (e *Engine) adopt(ctx context.Context, ticket string) (string, error) {
	waiting, err := e.Waiting(ctx)
	for _, w := range waiting {
		if w.Ticket == ticket {
			return w.Launcher, nil
		}
	}
	if err != nil {
		return "", err
	}
	return "", outbox.ErrPending
}

func (e *Engine) deployLauncher(ctx context.Context, process string) error {
	if err := e.launchers.Do(ctx, deployedName(process), func() error {
		found, err := searchUpTo[struct{}](ctx, e, "/process-definitions/search", object{"filter": e.inTenant(object{"processDefinitionId": process})}, 1)
		if err == nil && len(found) == 0 {
			err = desk.Refused(desk.ErrNotFound, fmt.Sprintf("no process %q is deployed", process))
		}
		return err
	}); err != nil {
		return err
	}
	return e.launchers.Do(ctx, process, func() error {
		if _, err := e.Ping(ctx); err != nil {
			return err
		}
		_, err := e.Deploy(ctx, "", []desk.File{engines.Launcher{
			Namespace: `xmlns:zeebe="http://camunda.org/schema/zeebe/1.0"`,
			Message:   `<extensionElements><zeebe:subscription correlationKey="=` + engines.Gate + `" /></extensionElements>`,
			Call:      `<zeebe:calledElement processId="` + process + `" propagateAllChildVariables="false" />`,
		}.File(process)})
		return err
	})
}

// publish takes the refusal of a repeated id for success.
func (e *Engine) publish(ctx context.Context, name, key, id string, vars value.Vars) error {
	err := e.Call(ctx, "POST /messages/publication", e.inTenant(object{
		"name": name, "correlationKey": key, "messageId": id, "timeToLive": outbox.MessageLife.Milliseconds(), "variables": vars.Object()}), nil)
	if errors.Is(err, engines.ErrExists) {
		return nil
	}
	return err
}

// Start sends the launcher its message. However often that is repeated, the
// launcher passes its gate once, so nothing depends on the message's life.
func (e *Engine) Start(ctx context.Context, r outbox.Row) (string, error) {
	launcher, key, _ := strings.Cut(r.Launcher, " ")
	if err := e.publish(ctx, engines.Launch, key, key, r.Variables); err != nil {
		return "", err
	}
	called, err := search[instance](ctx, e, "/process-instances/search", object{"parentProcessInstanceKey": launcher})
	switch {
	case err != nil:
		return "", err
	case len(called) > 0:
		return called[0].ProcessInstanceKey, nil
	case r.Attempts%4 != 0: // most often, search is only behind
		return "", outbox.ErrPending
	}
	return "", e.diagnose(ctx, launcher)
}

// diagnose says why a launcher has called nothing, and has it try again.
func (e *Engine) diagnose(ctx context.Context, launcher string) error {
	incidents, err := search[incident](ctx, e, "/incidents/search", object{"processInstanceKey": launcher, "state": "ACTIVE"})
	if err != nil {
		return err
	}
	for _, i := range incidents {
		if err := engines.IgnoreMissing(e.Call(ctx, "POST /incidents/"+url.PathEscape(i.IncidentKey)+"/resolution", object{}, nil)); err != nil {
			return err
		}
	}
	if len(incidents) > 0 {
		return desk.Refused(desk.ErrConflict, incidents[0].ErrorMessage)
	}
	var in instance
	if err := engines.IgnoreMissing(e.Call(ctx, "GET /process-instances/"+url.PathEscape(launcher), nil, &in)); err != nil {
		return err
	}
	if in.State == "TERMINATED" {
		return desk.Refused(desk.ErrConflict, "the launcher "+launcher+" was cancelled in the engine")
	}
	return outbox.ErrPending
}

// Waiting implements [outbox.Engine].
func (e *Engine) Waiting(ctx context.Context) (rows []outbox.Row, err error) {
	gates, err := search[element](ctx, e, "/element-instances/search", e.inTenant(object{"elementId": engines.Gate, "state": "ACTIVE"}))
	if err != nil {
		return nil, err
	}
	var launchers []string
	for _, gate := range gates {
		launchers = append(launchers, gate.ProcessInstanceKey)
	}
	keys, err := searchFor[variable](ctx, e, "/variables/search", "processInstanceKey", launchers, object{"name": engines.Gate})
	for _, v := range keys {
		key := value.Raw([]byte(v.Value)).String()
		ticket, _, _ := strings.Cut(key, "/")
		rows = append(rows, outbox.Row{Ticket: ticket, Launcher: launcherOf(v.ProcessInstanceKey, key)})
	}
	return rows, err
}

// Cancel cancels the launcher, and with it whatever it has called.
func (e *Engine) Cancel(ctx context.Context, r outbox.Row) error {
	launcher, _, made := strings.Cut(r.Launcher, " ")
	if !made {
		return nil
	}
	return engines.IgnoreMissing(e.Call(ctx, "POST /process-instances/"+url.PathEscape(launcher)+"/cancellation", object{}, nil))
}

// SetVariables implements [outbox.Engine].
func (e *Engine) SetVariables(ctx context.Context, r outbox.Row) error {
	return engines.IgnoreMissing(e.Call(ctx, "PUT /element-instances/"+url.PathEscape(r.Instance)+"/variables", object{"variables": r.Variables.Object()}, nil))
}

// Send publishes a message whose correlation key is the ticket's id.
func (e *Engine) Send(ctx context.Context, r outbox.Row) error {
	return e.publish(ctx, r.Message, r.Ticket, fmt.Sprint("potok-", r.ID), r.Variables)
}
