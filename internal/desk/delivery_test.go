package desk_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/outbox"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

func (r *rig) rows(status outbox.Status) []desk.OutboxRow {
	return must(r.Outbox(r.ctx, admin, outbox.Filter{Workspace: ws, Status: status, Limit: 100}))
}

func (r *rig) instances(state core.InstanceState) int64 {
	return must(r.query.Instances.Count(r.ctx, admin, query.Eq("state", state)))
}

func TestATicketWritesItsStartToTheOutbox(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.drive(userTask(""))
		ticket := r.open(`{'title': 't', 'fields': {'a': 1}}`)
		var id, businessKey, process, tenant, status, variables string
		r.ok(r.db.QueryRow(r.ctx, `SELECT ticket_id, business_key, process_definition_key, tenant_id, status, variables
			FROM bd_process_start_outbox WHERE process_instance_id IS NULL`).
			Scan(&id, &businessKey, &process, &tenant, &status, &variables))
		r.equal([]any{id == ticket.ID, businessKey == ticket.ID, process, tenant, status,
			strings.HasPrefix(variables, `{"a":1,`)}, "[true true p it NEW true]")

		// One that is cancelled before a worker has tried never starts.
		must(r.CancelTicket(r.ctx, agent, ws, r.open(`{'title': 'never'}`).ID))
		r.run()
		r.until("it is delivered", func() bool { return len(r.rows("")) == 0 })
		r.equal([]any{r.instances(core.Active), r.instances(core.Cancelled),
			r.rows(outbox.Done)[1].Instance == r.now(ticket).ProcessInstanceID}, "[1 0 true]")
	})
}

// hooked lets a test act in the middle of a delivery.
type hooked struct {
	desk.Engine
	started func()
	setting func() error
}

func (h hooked) Start(ctx context.Context, row outbox.Row) (string, error) {
	defer h.started()
	return h.Engine.Start(ctx, row)
}

func (h hooked) SetVariables(ctx context.Context, row outbox.Row) error {
	if err := h.setting(); err != nil {
		return err
	}
	return h.Engine.SetVariables(ctx, row)
}

func (r *rig) hook(h hooked) {
	connect := r.connect
	r.connect = func(c desk.EngineConnection) desk.Engine {
		h.Engine = connect(c)
		return h
	}
}

func TestAnInstanceWithoutATicketIsCancelled(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.hook(hooked{started: func() { must(r.db.Exec(r.ctx, "DELETE FROM potok_tickets")) }})
		r.drive(userTask(""))
		r.open(`{'title': 't'}`)
		r.run()
		r.until("it is cancelled", func() bool { return r.instances(core.Cancelled) == 1 && len(r.rows("")) == 0 })
		r.equal(r.instances(core.Active), "0")
	})
}

func TestARowThatHasItsInstanceIsOnlyFinished(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.hook(hooked{started: func() { t.Error("the process was started again") }})
		r.drive(userTask(""))
		ticket := r.open(`{'title': 't'}`)
		must(r.db.Exec(
			r.ctx, "UPDATE bd_process_start_outbox SET process_instance_id = '12345', attempts = 1, locked_by = 'a "+
				"dead worker'"))
		r.run()
		r.until("the ticket has it", func() bool { return r.now(ticket).ProcessInstanceID == "12345" })
		r.until("it is missed",
			func() bool { return strings.Contains(r.now(ticket).Incident, "does not know process instance 12345") })
	})
}

func TestAParkedRowHoldsItsTicketUntilItIsRetried(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		must(r.UpdateWorkspace(r.ctx, admin, ws, desk.WorkspaceChange{ProcessKey: new("p")}))
		r.run()
		kept, cancelled := r.open(`{'title': 'kept'}`), r.open(`{'title': 'cancelled'}`)
		r.update(kept, `{'fields': {'late': 1}}`)
		r.until("both are parked", func() bool { return r.now(kept).Incident != "" && r.now(cancelled).Incident != "" })
		r.equal([]any{must(r.Health(r.ctx, admin, ws)).Outbox.Parked, r.rows(outbox.New)[0].Attempts}, "[2 0]")
		must(r.CancelTicket(r.ctx, agent, ws, cancelled.ID))
		r.until("the cancellation has passed it", func() bool { return len(r.rows("")) == 2 })

		parked := r.rows(outbox.Parked)[0]
		r.equal(must(r.RetryOutbox(r.ctx, admin, ws, parked.ID)), "1")
		r.until("it is parked again", func() bool {
			rows := r.rows(outbox.Parked)
			return len(rows) == 1 && rows[0].Attempts > parked.Attempts
		})
		r.drive(userTask(""))
		r.until("publishing has mended it", func() bool { return len(r.rows("")) == 0 && r.now(kept).Status == "Work" })
		r.equal([]any{r.instances(core.Active), r.instances(core.Cancelled), r.now(kept).Incident}, "[1 0 ]")
	})
}

func TestAMessageThatNothingWaitsForExpiresAndCanBeSentAgain(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.drive(model(`<userTask id="work" name="Work"><extensionElements><z:userTask/></extensionElements></userTask>
			<receiveTask id="wait" messageRef="m"/><endEvent id="end"/>`, "start>work", "work>wait", "wait>end"))
		r.run()
		ticket := r.open(`{'title': 't'}`)
		r.ok(r.SendMessage(r.ctx, agent, ws, ticket.ID,
			desk.TicketMessage{Name: "ping", Variables: vars(`{'a': 'old', 'b': 'sent'}`)}))
		r.update(ticket, `{'fields': {'a': 'later'}}`)
		r.until("it has expired",
			func() bool { return r.entries(agent, ticket, "undelivered") != nil && r.now(ticket).Status == "Work" })
		r.equal(r.entries(agent, ticket, "undelivered"),
			"[message ping expired: the process does not wait for the message]")
		r.ok(r.Complete(r.ctx, admin, must(r.Tasks(r.ctx, admin, ws, ticket.ID))[0].ID, nil))
		r.equal(must(r.RetryOutbox(r.ctx, admin, ws, 0)), "0")
		r.equal(must(r.RetryOutbox(r.ctx, admin, ws, r.rows(outbox.Expired)[0].ID)), "1")
		r.until("it has arrived", func() bool { return r.now(ticket).State == desk.StateResolved })
		r.equal(r.now(ticket).Fields, "{'a':'later','b':'sent'}")
	})
}

func TestAMessageDoesNotAgeUnderAnIncident(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.drive(model(`<exclusiveGateway id="gate"/><receiveTask id="wait" messageRef="m"/><endEvent id="end"/>
			<sequenceFlow id="on" sourceRef="gate" targetRef="wait"><conditionExpression>=go</conditionExpression></sequenceFlow>`, "start>gate", "wait>end"))
		r.run()
		ticket := r.open(`{'title': 't'}`)
		r.until("it is stuck", func() bool { return r.now(ticket).Incident != "" })
		r.ok(r.SendMessage(r.ctx, agent, ws, ticket.ID, desk.TicketMessage{Name: "ping"}))
		r.until("several lives have passed",
			func() bool { return time.Since(r.rows("")[0].Created) > 3*quick.Outbox.MessageLife })
		r.equal(len(r.rows(outbox.Expired)), "0")
		r.update(ticket, `{'fields': {'go': true}}`)
		incident := must(r.query.Incidents.First(r.ctx, admin, query.Open())).Key
		r.ok(r.engine.ResolveIncident(r.ctx, admin, core.Resolve{Incident: incident}, nil))
		r.until("it has arrived", func() bool { return r.now(ticket).State == desk.StateResolved })
	})
}

func TestARefusedEditKeepsTheTaskOpenUntilItIsCorrected(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		var refusing atomic.Bool
		r.hook(hooked{started: func() {}, setting: func() error {
			return map[bool]error{true: desk.Refused(fault.ErrInvalid, "too long")}[refusing.Load()]
		}})
		r.drive(userTask(""))
		r.run()
		ticket := r.open(`{'title': 't'}`)
		r.until("it has started", func() bool { return r.now(ticket).Status == "Work" })
		task := must(r.Tasks(r.ctx, admin, ws, ticket.ID))[0].ID
		refusing.Store(true)
		r.update(ticket, `{'fields': {'a': 'bad'}}`)
		r.until("it is parked", func() bool { return len(r.rows(outbox.Parked)) == 1 })
		r.refused(r.Complete(r.ctx, admin, task, nil), fault.ErrState, "too long")
		refusing.Store(false)
		r.update(ticket, `{'fields': {'a': 'good'}}`)
		r.ok(r.Complete(r.ctx, admin, task, nil))
		r.equal(must(r.query.Instances.Count(r.ctx, admin, query.Var("a", query.OpEq, "good"))), "1")
	})
}

func TestAnEditOnItsWayIsNotUndone(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		var away atomic.Bool
		r.hook(hooked{started: func() {}, setting: func() error {
			return map[bool]error{true: context.DeadlineExceeded}[away.Load()]
		}})
		r.drive(userTask(""))
		r.run()
		ticket := r.open(`{'title': 't', 'fields': {'a': 'old', 'b': 'old'}}`)
		r.until("it has started", func() bool { return r.now(ticket).Status == "Work" })
		instance := must(r.query.Instances.First(r.ctx, admin, query.Open())).Key
		away.Store(true)
		r.update(ticket, `{'fields': {'a': 'edited'}}`)
		r.ok(r.engine.SetVariables(r.ctx, admin,
			core.SetVariables{Scope: instance, Data: core.Data{Variables: vars(`{'b': 'by the process'}`)}}))
		r.until("the process's change is there", func() bool { return r.now(ticket).Fields["b"].String() != "old" })
		r.equal(r.now(ticket).Fields, "{'a':'edited','b':'by the process'}")

		// Once nothing is on its way, the engine is right, even if it seems not to have changed.
		must(r.db.Exec(r.ctx, "UPDATE bd_process_start_outbox SET status = 'DONE'"))
		r.until("they agree", func() bool { return r.now(ticket).Fields["a"].String() == "old" })
	})
}

func TestASilentEngineDelaysNoOtherWorkspace(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var waiting atomic.Int64
		silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			waiting.Add(1)
			<-r.ctx.Done()
		}))
		t.Cleanup(silent.Close)
		must(r.CreateWorkspace(r.ctx, admin, desk.NewWorkspace{
			Key: "a", ProcessKey: "p", Engine: &desk.EngineConnection{Kind: desk.Camunda7, URL: silent.URL},
		}))
		for range 40 {
			must(r.CreateTicket(r.ctx, admin, "a", desk.NewTicket{Title: "t"}))
		}
		r.drive(userTask(""))
		r.run()
		r.until("its lane is full", func() bool { return waiting.Load() >= 16 })
		ticket := r.open(`{'title': 't'}`)
		r.until("the other has started", func() bool { return r.now(ticket).Status == "Work" })
		r.equal(must(r.Backlogs(r.ctx))["a"].New, "40")
	})
}
