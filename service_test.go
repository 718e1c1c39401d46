package potok_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/potoktest"
)

func TestACallReturnsOnlyWhatItChanged(t *testing.T) {
	p := potok.NewProcess("order", "")
	p.Parallel("Fork").To("Pay", "Ship")
	p.Call("Pay", "pay").To("Join")
	p.Call("Ship", "ship")
	p.Parallel("Join")
	pay, ship := potok.NewProcess("pay", ""), potok.NewProcess("ship", "")
	pay.UserTask("Take money")
	ship.UserTask("Hand over")
	ship.Do("Read", potok.Func(func(_ context.Context, job potok.Job[none]) (potok.Result, error) {
		given, err := potok.Newest[note](job.Documents)
		return potok.Result{Documents: []any{note{"seen " + given.Text}}}, err
	}))
	engine, ctx := potoktest.New(t), t.Context()
	for _, p := range []*potok.Process{p, pay, ship} {
		engine.MustDeployProcess(p)
	}
	in := engine.MustStart("order", potok.Vars{"paid": false, "shipped": false, "address": "old"},
		potok.StartOptions{Documents: []any{note{"order"}}})
	check(engine.SetVars(ctx, in.Key, potok.Vars{"address": "new"}))
	in.Complete("Take money", potok.Vars{"paid": true}).Complete("Hand over", potok.Vars{"shipped": true}).
		Is(potok.Completed).HasVars(potok.Vars{"paid": true, "shipped": true, "address": "new"})
	equal(t, must(potok.Newest[note](must(engine.Documents(ctx, in.Key)))).Text, "seen order")
	equal(t, len(must(engine.Documents(ctx, in.Key))), 2)
}

func steps(names ...string) *potok.Process {
	p := potok.NewProcess("p", "")
	p.UserTask("Wait")
	for _, name := range names {
		p.Do(name, potok.Func(func(context.Context, potok.Job[none]) (none, error) { return none{}, nil }))
	}
	p.UserTask("Close")
	return p
}

func TestDeployingNeverBringsBackAnEarlierVersion(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	version := func() int { return must(engine.Instance(ctx, engine.MustStart("p", nil).Key)).Version }
	engine.MustDeployProcess(steps("Charge"))
	engine.MustDeployProcess(steps("Fraud check", "Charge"))
	old := must(engine.DeployProcess(ctx, steps("Charge")))
	equal(t, []any{old.Unchanged, old.Superseded, version()}, []any{true, []string{"p.bpmn"}, 2})

	mixed := must(engine.Deploy(ctx, review, potok.File{Name: "p.bpmn", Data: must(steps("Charge").BPMN()).Bytes()}))
	equal(t, []any{mixed.Versions, version()}, []any{map[string]int{"review": 1}, 2})

	equal(t, must(engine.Revert(ctx, "p", 1)).Versions["p"], 3)
	engine.MustDeployProcess(steps("Fraud check", "Charge"))
	equal(t, version(), 3)
	refused(t, errOf(engine.Revert(ctx, "p", 9)), potok.ErrNotFound, "")
}

func TestDeploymentNamesTheJobTypesThatAreStranded(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	engine.MustDeployProcess(steps("Charge", "Mail"))
	engine.MustStart("p", nil).Complete("Wait", nil).WaitsAt("Close")
	equal(t, must(engine.DeployProcess(ctx, steps("Bill", "Mail"))).Unserved, nil)
	in := engine.MustStart("p", nil)
	equal(t, must(engine.DeployProcess(ctx, steps("Invoice", "Mail"))).Unserved, []string{"p.Bill"})
	in.Complete("Wait", nil).WaitsAt("Bill")
	check(potok.Handle(engine, "p.Bill", func(context.Context, potok.Job[none]) (none, error) { return none{}, nil }))
	in.WaitsAt("Close")
}

func TestMigratingARenamedStepHandsItsJobToTheNewHandler(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	engine.MustDeployProcess(steps("Charge"))
	in := engine.MustStart("p", nil)
	engine.MustDeployProcess(steps("Bill"))
	in.Complete("Wait", nil).WaitsAt("Charge")
	check(engine.Migrate(ctx, in.Key, potok.Migration{Elements: map[string]string{"Charge": "Bill"}}))
	in.WaitsAt("Close")
}

func TestAnOldBuildIsToldWhatTheLatestVersionNeeds(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	engine.MustDeployProcess(steps("Charge", "Mail"))
	engine.MustDeployProcess(steps("Bill", "Mail"))
	equal(t, must(engine.DeployProcess(ctx, steps("Charge", "Mail"))).Unserved, []string{"p.Bill"})
	equal(t, must(engine.Revert(ctx, "p", 1)).Unserved, nil)
}

func TestTimesAndNilSlicesInStructsMeanWhatTheySay(t *testing.T) {
	type line struct {
		At   time.Time `json:"at"`
		Tags []string  `json:"tags"`
	}
	type stamps struct{ Made *time.Time }
	type order struct {
		stamps
		Due   time.Time `json:"due"`
		Lines []line    `json:"lines"`
		Notes []string  `json:"notes"`
		Text  string    `json:"text"`
	}
	engine := potoktest.New(t)
	soon := engine.Now().Add(time.Hour + 123).In(time.FixedZone("", -11*3600))
	given := order{stamps{&soon}, soon, []line{{At: soon}}, nil, "2030-01-01T00:00:00Z"}
	for i, condition := range []string{
		`due > now()`, `Made - now() < duration("PT2H")`, `lines[1].at > now()`, `count(notes) = 0`,
		`lines[1].tags = []`,
		`text instance of string`,
	} {
		for _, nested := range []bool{false, true} {
			p := potok.NewProcess(fmt.Sprintf("p%d-%t", i, nested), "")
			var vars any = given
			test := condition
			if nested {
				vars, test = potok.Vars{"order": &given}, "count([order][("+condition+")]) = 1"
			}
			p.Sleep("Test", 0).When(test, "Yes").To("No")
			p.End("Yes")
			p.End("No")
			engine.MustDeployProcess(p)
			in := engine.MustStart(fmt.Sprintf("p%d-%t", i, nested), vars).HasPassed("Yes")
			var back order
			if check(must(engine.Vars(t.Context(), in.Key)).Decode(&back)); !nested && !back.Due.Equal(soon) {
				t.Errorf("the time came back as %v", back.Due)
			}
		}
	}
	equal(t, given.Lines[0].Tags, nil)
}

func TestMiddlewareSnoozesAndHooks(t *testing.T) {
	var d diary
	engine := potoktest.New(t, potok.Options{
		Middleware: []potok.Middleware{func(ctx context.Context, job potok.Job[none], next func(
			context.Context,
		) error) error {
			err := next(ctx)
			d.note(fmt.Sprintf("attempt %d of %d: %v", job.Attempt, job.Attempts, err))
			return err
		}},
		OnIncident: func(i potok.Incident) { d.note("incident at " + i.Element) },
		OnEnd:      func(in potok.Instance) { d.note("ended " + string(in.State)) },
	})
	ready := engine.Now().Add(3 * time.Hour)
	p := potok.NewProcess("p", "")
	p.Do("Poll", potok.Func(func(context.Context, potok.Job[none]) (none, error) {
		if engine.Now().Before(ready) {
			return none{}, potok.Snooze(time.Hour)
		}
		return none{}, errors.New("gone")
	})).Attempts(2)
	engine.MustDeployProcess(p)
	in := engine.MustStart("p", nil)
	engine.Advance(4 * time.Hour)
	check(engine.Cancel(t.Context(), in.HasIncident("Poll", "gone").Key, ""))
	check(engine.Close())
	snooze := "attempt 1 of 2: snoozed for 1h0m0s"
	equal(t, d.take(), []string{snooze, snooze, snooze, "attempt 1 of 2: gone", "attempt 2 of 2: gone",
		"incident at Poll", "ended cancelled"})
}
