package camunda7

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/engines"
	"github.com/potok/potok/internal/outbox"
	"github.com/potok/potok/internal/value"
)

// launcherKey comes before the ticket's id in a launcher's business key, so that
// the id itself finds only the real instance.
const launcherKey = "potok:"

// lastMessage is the variable that holds the outbox id of the last message delivered.
const lastMessage = "potokMessage"

func definitionPath(key, tenant string) string {
	if tenant == "" {
		return "/process-definition/key/" + url.PathEscape(key)
	}
	return "/process-definition/key/" + url.PathEscape(key) + "/tenant-id/" + url.PathEscape(tenant)
}

// Prepare starts a launcher beside the process: in the tenant or, if the
// process is shared by all tenants, in none.
func (e *Engine) Prepare(ctx context.Context, r outbox.Row) (string, error) {
	var d definition
	err := e.Read(ctx, "GET "+definitionPath(r.Process, e.tenant), nil, &d)
	if errors.Is(err, desk.ErrNotFound) && e.tenant != "" {
		err = e.Read(ctx, "GET "+definitionPath(r.Process, ""), nil, &d)
	}
	if errors.Is(err, desk.ErrNotFound) {
		return "", desk.Refused(desk.ErrNotFound, fmt.Sprintf("no process %q is deployed", r.Process))
	}
	if err != nil {
		return "", err
	}
	launcher := engines.Launcher{
		Namespace:      `xmlns:camunda="http://camunda.org/schema/1.0/bpmn"`,
		Attributes:     `camunda:isStartableInTasklist="false"`,
		CallAttributes: `calledElement="` + r.Process + `"`,
		Call:           fmt.Sprintf(`<camunda:in businessKey="${execution.processBusinessKey.substring(%d)}" /><camunda:in variables="all" />`, len(launcherKey)),
	}
	if d.HistoryTimeToLive != nil { // Camunda removes a whole tree's history by its root's
		launcher.Attributes += fmt.Sprintf(` camunda:historyTimeToLive="%d"`, *d.HistoryTimeToLive)
	}
	key := engines.LauncherPrefix + r.Process
	name := key + " " + d.TenantID + " " + launcher.Attributes
	if err := e.launchers.Do(ctx, name, func() error {
		_, err := e.deploy(ctx, []desk.File{launcher.File(r.Process)}, map[string]string{"deployment-name": key, "tenant-id": d.TenantID, "enable-duplicate-filtering": "true"})
		return err
	}); err != nil {
		return "", err
	}
	var started struct{ ID string }
	err = e.Call(ctx, "POST "+definitionPath(key, d.TenantID)+"/start", object{"businessKey": launcherKey + r.Ticket}, &started)
	if errors.Is(err, desk.ErrNotFound) {
		e.launchers.Forget(name)
	}
	return started.ID, err
}

// Start moves the launcher past its gate, which Camunda commits together with
// the start of the real process, and only once.
func (e *Engine) Start(ctx context.Context, r outbox.Row) (string, error) {
	vars := typed(r.Variables)
	vars[lastMessage] = variable{Type: "Long", Value: value.Int(0)}
	refused := e.Call(ctx, "POST /message", object{"messageName": engines.Launch, "processInstanceId": r.Launcher, "processVariables": vars}, nil)
	if refused != nil && !errors.Is(refused, outbox.ErrRefused) {
		return "", refused
	}
	var called []struct{ ID string }
	switch err := e.Read(ctx, "POST /history/process-instance", object{"superProcessInstanceId": r.Launcher}, &called); {
	case err != nil:
		return "", err
	case len(called) > 0:
		return called[0].ID, nil
	case refused != nil:
		return "", refused
	}
	return "", desk.Refused(desk.ErrConflict, "the process has started, but the engine keeps no history of it; set its history level to audit or full")
}

// Waiting implements [outbox.Engine].
func (e *Engine) Waiting(ctx context.Context) (rows []outbox.Row, err error) {
	type launcher struct{ ID, BusinessKey string }
	launchers, err := list[launcher](ctx, e, "/process-instance?", object{"businessKeyLike": launcherKey + "%", "activityIdIn": []string{engines.Gate}})
	for _, l := range launchers {
		rows = append(rows, outbox.Row{Ticket: strings.TrimPrefix(l.BusinessKey, launcherKey), Launcher: l.ID})
	}
	return rows, err
}

// Cancel deletes the launcher, and with it whatever it has called.
func (e *Engine) Cancel(ctx context.Context, r outbox.Row) error {
	if r.Launcher == "" {
		return nil
	}
	return engines.IgnoreMissing(e.Call(ctx, "DELETE /process-instance/"+url.PathEscape(r.Launcher), nil, nil))
}

// SetVariables implements [outbox.Engine].
func (e *Engine) SetVariables(ctx context.Context, r outbox.Row) error {
	path := "/process-instance/" + url.PathEscape(r.Instance)
	err := e.Call(ctx, "POST "+path+"/variables", object{"modifications": typed(r.Variables)}, nil)
	if errors.Is(err, outbox.ErrRefused) && errors.Is(e.Read(ctx, "GET "+path, nil, nil), desk.ErrNotFound) {
		return nil
	}
	return err
}

// Send delivers a message once. It correlates on the id of the message before,
// and replaces that in the same transaction, so a repeat finds no match.
func (e *Engine) Send(ctx context.Context, r outbox.Row) error {
	tree, _, err := e.history(ctx, r.Instance)
	if err != nil {
		return err
	}
	marks, err := list[namedVariable](ctx, e, "/history/variable-instance?", object{"processInstanceIdIn": tree, "variableName": lastMessage})
	if err != nil {
		return err
	}
	own, last := variable{Type: "Long", Value: value.Int(r.ID)}, map[string]object{}
	for _, m := range marks {
		if m.Value.Equal(own.Value) {
			return nil
		}
		last[m.ProcessInstanceID] = object{lastMessage: variable{Type: "Long", Value: m.Value}}
	}
	vars := typed(r.Variables)
	vars[lastMessage] = own
	for _, instance := range tree {
		err := e.Call(ctx, "POST /message", object{"messageName": r.Message, "processInstanceId": instance, "correlationKeys": last[instance], "processVariables": vars}, nil)
		if !errors.Is(err, desk.ErrInvalid) { // which is Camunda's answer if nothing waits
			return err
		}
	}
	return outbox.ErrUnheard
}
