package potok_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/potoktest"
)

// diary records what handlers do, in order.
type diary struct {
	mu    sync.Mutex
	lines []string
}

func (d *diary) note(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, line)
}

func (d *diary) take() (lines []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	lines, d.lines = d.lines, nil
	return lines
}

type fate struct{ Throws, Fails, Item string }

// does returns a handler that notes its name, and throws or fails if the variables name it.
func (d *diary) does(name string) potok.Handler {
	return potok.Func(func(_ context.Context, job potok.Job[fate]) (none, error) {
		switch line := name + job.Input.Item; line {
		case job.Input.Throws:
			return none{}, fmt.Errorf("no way: %w", potok.Throw("refused"))
		case job.Input.Fails:
			return none{}, potok.Permanent(errors.New("broken"))
		default:
			if job.Cause != (potok.Cause{}) {
				line += " for " + job.Cause.Code + " at " + job.Cause.Step
			}
			d.note(line)
			return none{}, nil
		}
	})
}

func TestAnUndoWaitsUntilTheCancelledWorkHasStopped(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		ctx, engine := patient(t), open()
		var d diary
		p := potok.NewProcess("p", "")
		p.Do("Charge", potok.Func(func(ctx context.Context, _ potok.Job[none]) (potok.Vars, error) {
			<-ctx.Done()
			time.Sleep(300 * time.Millisecond) // the bank had the request already
			d.note(fmt.Sprint("charged after ", context.Cause(ctx)))
			return potok.Vars{"receipt": 7}, nil
		}, potok.HandlerOptions{Lease: time.Hour})).Timeout(500*time.Millisecond, "Refund").To("Done")
		p.Do("Refund", d.does("refunded"))
		p.End("Done")
		must(engine.DeployProcess(ctx, p))
		key := must(engine.Start(ctx, "p", nil))
		equal(t, must(engine.Wait(ctx, key)), potok.Vars{})
		equal(t, d.take(), []string{"charged after the job was cancelled", "refunded"})
		equal(t, lateResults(engine, key), []string{`Charge completed {"receipt":7}`})
	})
}

func lateResults(engine *potok.Engine, key int64) (late []string) {
	for _, e := range must(engine.History(context.Background(), key)) {
		if e.Kind == "late-result" {
			late = append(late, e.Element+" "+e.Text+" "+string(e.Value))
		}
	}
	return late
}

func TestALateResultIsKeptAfterTheEnd(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		ctx, engine, begun := patient(t), open(), make(chan none)
		p := potok.NewProcess("p", "")
		p.Do("Charge", potok.Func(func(ctx context.Context, _ potok.Job[none]) (potok.Vars, error) {
			close(begun)
			<-ctx.Done()
			return potok.Vars{"receipt": 7}, nil
		}, potok.HandlerOptions{Lease: time.Hour}))
		must(engine.DeployProcess(ctx, p))
		key := must(engine.Start(ctx, "p", nil))
		<-begun
		check(engine.Cancel(ctx, key, "changed my mind"))
		eventually(t, "the result is kept", func() bool { return len(lateResults(engine, key)) == 1 })
		equal(t, must(engine.Instance(ctx, key)).State, potok.Cancelled)
	})
}

func TestUndoRunsBackwardsAndIsToldTheCause(t *testing.T) {
	var d diary
	p := potok.NewProcess("p", "")
	p.Do("Reserve", d.does("reserve")).Undo(d.does("release"))
	p.Do("Charge", d.does("charge")).Undo(d.does("refund"))
	p.UserTask("Check").To("Ship", "Rejected")
	p.Do("Ship", d.does("ship")).Each("items", "item", 1).Undo(d.does("recall"))
	p.End("Done").Then(d.does("thank"))
	p.Fail("Rejected")
	engine := potoktest.New(t, potok.Options{Strict: true})
	engine.MustDeployProcess(p)
	start := func(f fate) *potoktest.Instance {
		return engine.MustStart("p", potok.Vars{"throws": f.Throws, "fails": f.Fails, "items": []string{"1", "2", "3"}})
	}
	undone := func(cause string, names ...string) (lines []string) {
		for _, name := range names {
			lines = append(lines, name+" for "+cause)
		}
		return lines
	}

	start(fate{}).Complete("Check", nil).Is(potok.Completed)
	equal(t, d.take(), []string{"reserve", "charge", "ship1", "ship2", "ship3", "thank"})

	refusedOrder := start(fate{Throws: "charge"}).Is(potok.Failed)
	equal(t, d.take(), []string{"reserve", "release for refused at Charge"})
	refused(t, errOf(engine.Wait(t.Context(), refusedOrder.Key)), potok.ErrFailed, "refused: no way")

	start(fate{Fails: "charge"}).Is(potok.Failed)
	equal(t, d.take()[1:], undone(potok.Exhausted+" at Charge", "refund", "release"))

	start(fate{}).Complete("Check", potok.Next("Rejected")).Is(potok.Failed)
	equal(t, d.take()[2:], undone("Rejected at Rejected", "refund", "release"))

	start(fate{Fails: "ship2"}).Complete("Check", nil).Is(potok.Failed)
	equal(t, d.take()[3:], undone(potok.Exhausted+" at Ship", "recall2", "recall1", "refund", "release"))

	start(fate{Fails: "refund"}).Complete("Check", potok.Next("Rejected")).Is(potok.Active).HasIncident("Undo Charge",
		"broken")
	equal(t, len(must(engine.Instances(t.Context(), potok.Filter{State: potok.Failed}))), 4)
	equal(t, len(must(engine.Instances(t.Context(), potok.Filter{State: potok.Terminated}))), 0)
}

func TestAnErrorLeavesAParallelBlock(t *testing.T) {
	var d diary
	p := potok.NewProcess("p", "")
	p.Parallel("Fork").To("Pack", "Inner").Timeout(time.Hour, "Late")
	p.Do("Pack", d.does("pack")).Undo(d.does("unpack"))
	p.UserTask("Label").To("Join")
	p.Parallel("Inner").To("Charge", "Sign")
	p.ServiceTask("Charge", nil).Attempts(1).OnError("declined", "Apologise").OnError(potok.Exhausted, "Late").To("Met")
	p.UserTask("Sign").To("Met", "Apologise")
	p.Parallel("Met")
	p.Parallel("Join")
	p.End("Done")
	p.UserTask("Apologise").To("Done")
	p.Fail("Late")
	engine := potoktest.New(t, potok.Options{Strict: true})
	engine.MustDeployProcess(p)
	start := func() *potoktest.Instance { return engine.MustStart("p", nil).WaitsAt("Label", "Charge", "Sign") }

	start().Complete("Label", nil).Complete("Charge", nil).Complete("Sign", nil).Is(potok.Completed).
		HasNotPassed("Late")
	start().Throw("Charge", "declined").WaitsAt("Apologise").Complete("Apologise", nil).Is(potok.Completed)
	start().Complete("Sign", potok.Next("Apologise")).WaitsAt("Apologise")
	d.take()
	late := start()
	engine.Advance(time.Hour)
	late.Is(potok.Failed)
	equal(t, d.take(), []string{"pack", "unpack for Late at Late"})

	doc := must(p.BPMN())
	var drawn func(scope *bpmn.Element)
	drawn = func(scope *bpmn.Element) {
		for _, e := range scope.Children() {
			if doc.Find(e.Attr("id")+"_di") == nil {
				t.Errorf("%s %s is not drawn", e.Name(), e.Attr("id"))
			}
			if e.Name() == "subProcess" {
				drawn(e)
			}
		}
	}
	drawn(doc.Find("p"))
}

func TestAFailedCallIsCaughtOrFailsItsCaller(t *testing.T) {
	child := potok.NewProcess("child", "")
	child.Fail("Declined")
	careful, careless := potok.NewProcess("careful", ""), potok.NewProcess("careless", "")
	careful.Call("Pay", "child").OnError("Declined", "Explain").To("Done")
	careful.UserTask("Explain")
	careful.End("Done")
	careless.Call("Pay", "child")
	engine := potoktest.New(t)
	for _, p := range []*potok.Process{child, careful, careless} {
		engine.MustDeployProcess(p)
	}
	engine.MustStart("careful", nil).WaitsAt("Explain")
	equal(t, must(engine.Instance(t.Context(), engine.MustStart("careless", nil).Is(potok.Failed).Key)).Reason,
		"Declined")
}

func TestNothingFallsIntoTheHandlingOfAFailure(t *testing.T) {
	for name, guard := range map[string]func(*potok.Step){
		"error":   func(s *potok.Step) { s.OnError("", "Refund") },
		"timeout": func(s *potok.Step) { s.Timeout(time.Hour, "Refund") },
	} {
		p := potok.NewProcess("p", "")
		guard(p.ServiceTask("Ship", nil))
		p.ServiceTask("Refund", nil)
		refused(t, errOf(potoktest.New(t).DeployProcess(t.Context(), p)), potok.ErrInvalid,
			`"Refund", handles an error or a timeout of "Ship"`)
		if p.Check().Soundness == potok.Sound {
			t.Errorf("%s: the model is called sound", name)
		}
	}
	p := potok.NewProcess("p", "")
	p.ServiceTask("Ship", nil).OnError("lost", "Lost").Timeout(time.Hour, "Expired")
	p.Fail("Lost")
	p.End("Expired")
	engine := potoktest.New(t)
	engine.MustDeployProcess(p)
	engine.MustStart("p", nil).Complete("Ship", nil).Is(potok.Completed).HasNotPassed("Expired")
}

func TestEachKeepsItsLimitAndCollectsInOrder(t *testing.T) {
	var running, most atomic.Int64
	p := potok.NewProcess("p", "")
	p.ServiceTask("Wait", nil).Each("numbers", "n", 3)
	p.Do("Square", potok.Func(func(_ context.Context, job potok.Job[struct{ N int }]) (potok.Vars, error) {
		most.Store(max(most.Load(), running.Add(1)))
		defer running.Add(-1)
		return potok.Vars{"square": job.Input.N * job.Input.N}, nil
	})).Each("numbers", "n", 2).Collect("squares", "square")
	engine := potoktest.New(t, potok.Options{Strict: true})
	engine.MustDeployProcess(p)
	in := engine.MustStart("p", potok.Vars{"numbers": []int{1, 2, 3, 4, 5}})
	for left := 5; left > 0; left-- {
		in.WaitsAt(slices.Repeat([]string{"Wait"}, min(left, 3))...).Complete("Wait", nil)
	}
	in.Is(potok.Completed).HasVars(potok.Vars{"squares": []int{1, 4, 9, 16, 25}})
	if most.Load() > 2 {
		t.Errorf("%d ran at once", most.Load())
	}
	engine.MustStart("p", struct {
		Numbers []int `json:"numbers"`
	}{}).Is(potok.Completed)
}

func TestAnActionFollowsAUserTaskAndKeepsTheChoice(t *testing.T) {
	var d diary
	p := potok.NewProcess("p", "")
	p.UserTask("Approve").Then(d.does("log")).To("Release", "Charge")
	p.UserTask("Release").To("Done")
	p.UserTask("Charge")
	p.End("Done")
	engine := potoktest.New(t, potok.Options{Strict: true})
	engine.MustDeployProcess(p)
	in := engine.MustStart("p", nil)
	equal(t, must(engine.Tasks(t.Context(), potok.TaskFilter{Instance: in.Key}))[0].Element, "Approve")
	in.Complete("Approve", potok.Next("Charge")).WaitsAt("Charge")
	equal(t, d.take(), []string{"log"})
}
