package potok_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/testenv"
)

// fieldRun takes a model that was written elsewhere to its end, across a restart.
type fieldRun struct {
	t      *testing.T
	ctx    context.Context
	open   func() *potok.Engine
	engine *potok.Engine
	key    int64
}

func runFieldModel(t *testing.T, path string, test func(r *fieldRun)) {
	corpus := os.DirFS(testenv.Corpus(t))
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		r := &fieldRun{t: t, ctx: patient(t), open: open, engine: open()}
		must(r.engine.DeployFS(r.ctx, corpus, path))
		test(r)
	})
}

// restartAt closes the engine once the instance waits at the element, and opens another with no handlers.
func (r *fieldRun) restartAt(element string) {
	r.await(element)
	check(r.engine.Close())
	r.engine = r.open()
}

func (r *fieldRun) await(element string) {
	eventually(r.t, "it waits at "+element,
		func() bool { return slices.Contains(must(r.engine.Instance(r.ctx, r.key)).At, element) })
}

func (r *fieldRun) answer(jobType string, fn func(potok.Job[potok.Vars]) potok.Vars) {
	check(potok.Handle(r.engine, jobType, func(_ context.Context, job potok.Job[potok.Vars]) (potok.Vars, error) {
		return fn(job), nil
	}))
}

func (r *fieldRun) complete(element string, vars potok.Vars) {
	r.await(element)
	check(r.engine.CompleteTask(r.ctx, must(r.engine.Tasks(r.ctx, potok.TaskFilter{Instance: r.key}))[0].Key, vars))
}

func (r *fieldRun) endsAt(element string) potok.Vars {
	vars := must(r.engine.Wait(r.ctx, r.key))
	ended := func(e potok.Event) bool { return e.Kind == "element-entered" && e.Element == element }
	equal(r.t, slices.ContainsFunc(must(r.engine.History(r.ctx, r.key)), ended), true)
	return vars
}

func TestFieldOrderWithMessages(t *testing.T) {
	runFieldModel(t, "field-camunda8/flowing-retail/kafka/order-kafka.bpmn", func(r *fieldRun) {
		// Each service answers before the instance waits for it, as a fast one would.
		service := func(jobType, variable, reply string) {
			r.answer(jobType, func(job potok.Job[potok.Vars]) potok.Vars {
				id := fmt.Sprint(job.Key)
				must(r.engine.Send(r.ctx, potok.Message{Name: reply, Key: id, TTL: time.Hour}))
				return potok.Vars{variable: id}
			})
		}
		service("retrieve-payment", "CorrelationId_RetrievePayment", "PaymentReceivedEvent")
		r.key = must(r.engine.Start(r.ctx, "order-kafka", nil))
		r.restartAt("ServiceTask_026x4p7")
		service("fetch-goods", "CorrelationId_FetchGoods", "GoodsFetchedEvent")
		service("ship-goods", "CorrelationId_ShipGoods", "GoodsShippedEvent")
		r.answer("order-completed", func(potok.Job[potok.Vars]) potok.Vars { return nil })
		equal(r.t, len(r.endsAt("EndEvent_02dgehc")), 3)
	})
}

func TestFieldEmailWithAJobForItsUserTask(t *testing.T) {
	runFieldModel(t, "field-camunda8/get-started/go/send-email.bpmn", func(r *fieldRun) {
		r.answer("io.camunda.zeebe:userTask", func(potok.Job[potok.Vars]) potok.Vars {
			return potok.Vars{"message_content": "Hello"}
		})
		r.key = must(r.engine.Start(r.ctx, "send-email", nil))
		r.restartAt("sendEmailTask")
		r.answer("email", func(job potok.Job[potok.Vars]) potok.Vars {
			return potok.Vars{"sent": job.Input["message_content"]}
		})
		equal(r.t, r.endsAt("EndEvent")["sent"], "Hello")
	})
}

func TestFieldTaskStartedByMessage(t *testing.T) {
	runFieldModel(t, "field-camunda7/hmcts-wa/wa-task-initiation-ia-asylum.bpmn", func(r *fieldRun) {
		r.answer("idempotencyCheck", func(potok.Job[potok.Vars]) potok.Vars { return potok.Vars{"isDuplicate": false} })
		due := time.Date(2040, time.May, 1, 12, 0, 0, 0, time.UTC)
		r.key = must(r.engine.Send(r.ctx,
			potok.Message{Name: "createTaskMessage", Vars: potok.Vars{"name": "Review appeal", "dueDate": due}}))[0]
		r.restartAt("processTask")
		task := must(r.engine.Tasks(r.ctx, potok.TaskFilter{}))[0]
		equal(r.t, []any{task.Name, task.Due}, []any{"Review appeal", due})
		r.complete("processTask", nil)
		r.endsAt("userTaskCompleted")
	})
}

func TestFieldComplaintWithBeans(t *testing.T) {
	runFieldModel(t, "field-camunda7/hocs/COMP/COMP_CCH_RETURNS.bpmn", func(r *fieldRun) {
		r.key = must(r.engine.Start(r.ctx, "COMP_CCH_RETURNS", potok.Vars{"CaseUUID": "case-1"},
			potok.StartOptions{BusinessKey: "stage-1"}))
		r.complete("Validate_Input", potok.Vars{"valid": false})
		r.complete("Validate_Input", potok.Vars{"valid": true, "CchCompType": "Service"})
		r.restartAt("ServiceTask_1ipast6")
		r.answer("bpmnService.updateTeamByStageAndTexts", func(potok.Job[potok.Vars]) potok.Vars { return nil })
		r.answer("bpmnService.updateValue", func(job potok.Job[potok.Vars]) potok.Vars {
			return potok.Vars{"seen": job.Input["arguments"]}
		})
		equal(r.t, r.endsAt("EndEvent_COMP_CCH_RETURNS")["seen"],
			any([]any{"case-1", "stage-1", "CompType", "Service"}))
	})
}

func TestFieldCaseNoteWithCalls(t *testing.T) {
	runFieldModel(t, "field-camunda7/hmcts-civil/add_case_note.bpmn", func(r *fieldRun) {
		callees := func() {
			for _, id := range []string{"StartBusinessProcess", "EndBusinessProcess"} {
				p := potok.NewProcess(id, "")
				p.ServiceTask("Note", func(context.Context, potok.Job[potok.Vars]) (potok.Result, error) {
					return potok.Result{Vars: potok.Vars{id: true}}, nil
				})
				must(r.engine.DeployProcess(r.ctx, p))
			}
		}
		callees()
		r.key = must(r.engine.Send(r.ctx, potok.Message{Name: "ADD_CASE_NOTE"}))[0]
		r.restartAt("NotifyRoboticsOnContinuousFeed")
		callees()
		r.answer("processCaseEvent", func(job potok.Job[potok.Vars]) potok.Vars {
			return potok.Vars{"event": job.Input["caseEvent"]}
		})
		vars := r.endsAt("Event_0r8yo0r")
		// Only the first call passes its variables back.
		equal(r.t, []any{vars["event"], vars["StartBusinessProcess"], vars["EndBusinessProcess"]},
			[]any{"NOTIFY_RPA_ON_CONTINUOUS_FEED", true, nil})
	})
}
