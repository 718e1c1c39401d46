package potok_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/potoktest"
)

type note struct{ Text string }

type renamed struct{ Text string }

func (*renamed) DocumentType() string { return "note" }

// everything uses each kind of step, with names that are not valid ids.
func everything() *potok.Process {
	p := potok.NewProcess("order", "Order <&>")
	p.Decide("fee", "fee").When("fee > 10", "Проверить заказ").To("1st pause")
	p.UserTask("Проверить заказ", "sales, north", "manager").Timeout(48*time.Hour, "end").To("1st pause", "end")
	p.Sleep("1st pause", 0)
	p.Parallel("Fork").To("Charge", "Cool off")
	p.ServiceTask("Charge", nil).Attempts(1).OnError("declined", "Settle").To("Settle")
	p.Sleep("Settle", 0).To("Join")
	p.Sleep("Cool off", 90*time.Minute)
	p.Receive("Confirmed")
	p.Parallel("Join")
	p.Call("Review", "review")
	p.End("end")
	return p
}

func TestABuiltProcessRuns(t *testing.T) {
	engine := potoktest.New(t, potok.Options{Strict: true})
	must(engine.Deploy(t.Context(), review, potok.File{Name: "fee.dmn", Data: []byte(feeDecision)}))
	engine.MustDeployProcess(everything())
	equal(t, must(engine.DeployProcess(t.Context(), everything())).Unchanged, true)

	small := engine.MustStart("order", potok.Vars{"amount": 5}).WaitsAt("Charge", "Cool off").
		Throw("Charge", "declined")
	large := engine.MustStart("order", potok.Vars{"amount": 500}).WaitsAt("Проверить заказ")
	equal(t, must(engine.Tasks(t.Context(), potok.TaskFilter{Instance: large.Key}))[0].Roles,
		[]string{"sales, north", "manager"})
	engine.Advance(90 * time.Minute)
	small.WaitsAt("Confirmed").Send("Confirmed", nil).WaitsAt("approve").Complete("approve", nil).Is(potok.Completed)
	large.WaitsAt("Проверить заказ")
	engine.Advance(47 * time.Hour)
	large.Is(potok.Completed).HasNotPassed("Charge")

	engine.MustStart("order", potok.Vars{"amount": 500}).Complete("Проверить заказ", nil).WaitsAt("Charge", "Cool off")
	engine.MustStart("order", potok.Vars{"amount": 500}).Complete("Проверить заказ", potok.Next("end")).
		Is(potok.Completed)
}

func TestExportIsCleanAndDrawn(t *testing.T) {
	doc := must(bpmn.Parse("order.bpmn", must(everything().BPMN()).Bytes()))
	report := potok.Check(potok.File{Name: "order.bpmn", Data: doc.Bytes()})
	equal(t, report, potok.Report{Soundness: potok.Sound, JobTypes: []string{"order.Charge"}})
	for _, e := range doc.Find("order").Children() {
		if doc.Find(e.Attr("id")+"_di") == nil {
			t.Errorf("%s %s is not drawn", e.Name(), e.Attr("id"))
		}
	}
}

func TestAMessageMovesTheInstanceFromWhereverItWaits(t *testing.T) {
	p := potok.NewProcess("claim", "")
	p.UserTask("File")
	p.ServiceTask("Assess", nil)
	p.Receive("Documents")
	p.Sleep("Think", time.Minute).To("Done")
	p.UserTask("Refund").To("Done")
	p.UserTask("Chase")
	p.End("Done")
	p.OnMessage("Withdrawn", "Refund").Timeout(time.Hour, "Chase")
	engine := potoktest.New(t)
	engine.MustDeployProcess(p)
	for passed := range 3 {
		in := engine.MustStart("claim", nil)
		for _, step := range []string{"File", "Assess"}[:passed] {
			in.Complete(step, nil)
		}
		in.Send("Withdrawn", nil, note{"why"}).WaitsAt("Refund")
	}
	thinking := func() *potoktest.Instance {
		return engine.MustStart("claim", nil).Complete("File", nil).Complete("Assess", nil).Send("Documents", nil).
			WaitsAt("Think")
	}
	thinking().Send("Withdrawn", nil).WaitsAt("Refund")
	undisturbed, in := thinking(), engine.MustStart("claim", nil)
	engine.Advance(time.Hour)
	undisturbed.HasPassed("Think", "Done")
	equal(t, p.Check().Problems, nil)
	task := must(engine.Tasks(t.Context(), potok.TaskFilter{Instance: in.WaitsAt("Chase").Key}))
	engine.Advance(5 * time.Hour)
	equal(t, must(engine.Tasks(t.Context(), potok.TaskFilter{Instance: in.Key})), task)
}

func TestDocuments(t *testing.T) {
	p := potok.NewProcess("p", "")
	p.UserTask("Write").To("Read", "Write")
	p.ServiceTask("Read", func(_ context.Context, job potok.Job[potok.Vars]) (potok.Result, error) {
		newest, err := potok.Newest[renamed](job.Documents)
		return potok.Result{Documents: []any{&note{"read " + newest.Text}}}, err
	})
	engine, ctx := potoktest.New(t), t.Context()
	engine.MustDeployProcess(p)
	in := engine.MustStart("p", nil)
	refused(t, engine.Amend(ctx, in.Key, "text"), potok.ErrInvalid, "named type")
	refused(t, engine.Amend(ctx, in.Key, nil), potok.ErrInvalid, "named type")
	refused(t, engine.Amend(ctx, in.Key, potok.Next("Burn", note{"lost"})), potok.ErrInvalid, `"Burn"`)
	check(engine.Amend(ctx, in.Key, potok.Next("Write", note{"first"})))
	check(engine.Amend(ctx, in.Key, note{"second"}))
	in.Is(potok.Completed)
	var texts []string
	for _, doc := range must(engine.Documents(ctx, in.Key)) {
		texts = append(texts, doc.Type+string(doc.Value))
	}
	equal(t, texts, []string{`note{"Text":"first"}`, `note{"Text":"second"}`, `note{"Text":"read second"}`})
	refused(t, errOf(potok.Newest[note](nil)), potok.ErrNotFound, "note")
}

func TestRedeployingReplacesHandlers(t *testing.T) {
	engine := potoktest.New(t)
	for _, word := range []string{"old", "new"} {
		p := potok.NewProcess("p", "")
		p.ServiceTask("Say", nil)
		check(potok.Handle(p, "Say", func(context.Context, potok.Job[none]) (note, error) { return note{word}, nil }))
		engine.MustDeployProcess(p)
		engine.MustStart("p", nil).HasVars(potok.Vars{"Text": word})
	}
}

func TestMistakesAreReportedTogether(t *testing.T) {
	p := potok.NewProcess("my process", "")
	p.UserTask("A").To("Bee")
	p.UserTask("A").Attempts(2)
	p.Sleep("Nap", time.Hour)
	p.Decide("Fee", "fee").Timeout(time.Hour, "A")
	p.Parallel("Fork")
	p.OnMessage("Stop", "A")
	check(potok.Handle(p, "Nap", func(context.Context, potok.Job[none]) (none, error) { return none{}, nil }))
	_, err := potoktest.New(t).DeployProcess(t.Context(), p)
	for _, text := range []string{"not a valid process id", `no step "Bee"`, "a name of its own", "Attempts is for",
		"only a step that waits", "with Parallel", "not a service task"} {
		refused(t, err, potok.ErrInvalid, text)
	}
	problems, _ := errors.AsType[bpmn.Problems](err)
	equal(t, len(problems), 7)

	p = potok.NewProcess("p", "")
	p.UserTask("A").When("amount >", "A")
	if _, err := p.BPMN(); err == nil || !strings.Contains(err.Error(), "not valid FEEL") {
		t.Errorf("got %v", err)
	}
}

func TestABuiltProcessIsCheckedForSoundness(t *testing.T) {
	p := potok.NewProcess("p", "")
	p.UserTask("Choose").To("Left", "Right")
	p.UserTask("Left").To("Join")
	p.UserTask("Right")
	p.Parallel("Join")
	report := p.Check()
	equal(t, report.Soundness, potok.Unsound)
	equal(t, []string{report.Problems[0].Code, report.Problems[0].Element}, []string{"deadlock", "Join"})
	equal(t, must(potoktest.New(t).DeployProcess(t.Context(), p)).Soundness, potok.Unsound)
	refused(t, errOf(potoktest.New(t, potok.Options{Strict: true}).DeployProcess(t.Context(), p)), potok.ErrInvalid,
		"Join")
}

func TestSlipsThatWouldRunWronglyAreRefused(t *testing.T) {
	type hidden struct{ cents int }
	for text, build := range map[string]func(*potok.Process){
		`"Hotel", begins another branch of "Fork"`: func(p *potok.Process) {
			p.Parallel("Fork").To("Flight", "Hotel")
			p.UserTask("Flight")
			p.UserTask("Seat")
			p.UserTask("Hotel")
			p.Parallel("Join")
		},
		"whether its When holds or not": func(p *potok.Process) {
			p.UserTask("Ask").When("cents > 5", "Approve")
			p.UserTask("Approve")
		},
		`"Rejected", fails the process`: func(p *potok.Process) {
			p.UserTask("Approve").To("Ship", "Rejected")
			p.UserTask("Ship")
			p.Fail("Rejected")
		},
		"give it a unit": func(p *potok.Process) { p.Sleep("Pause", 30) },
		"no exported field": func(p *potok.Process) {
			p.Do("Price",
				potok.Func(func(context.Context, potok.Job[none]) (hidden, error) { return hidden{cents: 1}, nil }))
		},
	} {
		p := potok.NewProcess("p", "")
		build(p)
		if _, err := p.BPMN(); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %s", err, text)
		}
	}
}

func TestAWayThatRunsIntoAnotherIsWarnedOf(t *testing.T) {
	p := potok.NewProcess("p", "")
	p.UserTask("Decide").To("Accept", "Reject")
	accept := p.UserTask("Accept")
	p.UserTask("Reject")
	p.End("Done")
	warnings := must(potoktest.New(t).DeployProcess(t.Context(), p)).Warnings
	equal(t, p.Check().Problems, warnings)
	equal(t, []string{warnings[0].Code, warnings[0].Element}, []string{"falls-through", "Accept"})
	accept.To("Done")
	equal(t, p.Check().Problems, nil)
}
