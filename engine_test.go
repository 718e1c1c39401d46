package potok_test

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/potoktest"
)

func keysOf(instances []potok.Instance, err error) (keys []int64) {
	for _, in := range must(instances, err) {
		keys = append(keys, in.Key)
	}
	return keys
}

var review = model("bpmn", `process review
  start s
  user approve potok:candidateGroups=manager
  end e
  s -> approve -> e`)

func TestDeploy(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	files := fstest.MapFS{"models/deep/review.bpmn": {Data: review.Data}, "models/notes.txt": {}}
	first := must(engine.DeployFS(ctx, files))
	equal(t, first, potok.Deployment{Versions: map[string]int{"review": 1}, Soundness: potok.Sound})
	equal(t, must(engine.DeployFS(ctx, files, "models/*/*.bpmn")).Unchanged, true)
	refused(t, errOf(engine.DeployFS(ctx, files, "*.bpmn")), potok.ErrInvalid, `no file matches "*.bpmn"`)

	_, err := engine.Deploy(ctx, oneJob, potok.File{Name: "torn.bpmn", Data: []byte("<definitions")})
	refused(t, err, potok.ErrInvalid, "torn.bpmn:1")
	problems, _ := errors.AsType[bpmn.Problems](err)
	equal(t, len(problems), 1)
	refused(t, errOf(engine.Start(ctx, "p", nil)), potok.ErrNotFound, `"p"`)
	equal(t, potok.Check(oneJob).JobTypes, []string{"work"})
}

func TestStartAndList(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		engine, ctx := open(), patient(t)
		must(engine.Deploy(ctx, review, oneJob))
		once := potok.StartOptions{BusinessKey: "R-1", IdempotencyKey: "request-1"}
		a := must(engine.Start(ctx, "review", potok.Vars{"amount": 5}, once))
		equal(t, must(engine.Start(ctx, "review", nil, once)), a)
		refused(t, errOf(engine.Start(ctx, "review", nil, potok.StartOptions{BusinessKey: "R-1", Unique: true})),
			potok.ErrState, "R-1")
		refused(t, errOf(engine.Start(ctx, "review", 5)), potok.ErrInvalid, "not int")
		b, c := must(engine.Start(ctx, "review", nil)), must(engine.Start(ctx, "p", nil))
		check(engine.SetVars(ctx, b, potok.Vars{"amount": 7}))
		check(engine.Cancel(ctx, c, ""))

		for _, test := range []struct {
			filter potok.Filter
			want   []int64
		}{
			{potok.Filter{}, []int64{a, b, c}},
			{potok.Filter{Keys: []int64{}}, nil},
			{potok.Filter{Keys: []int64{a, c}, Process: "review", Version: 1}, []int64{a}},
			{potok.Filter{BusinessKey: "R-1"}, []int64{a}},
			{potok.Filter{State: potok.Cancelled}, []int64{c}},
			{potok.Filter{At: "approve"}, []int64{a, b}},
			{potok.Filter{Vars: potok.Vars{"amount": 7}}, []int64{b}},
			{potok.Filter{EndedBefore: time.Now().Add(time.Hour)}, []int64{c}},
			{potok.Filter{StartedBefore: time.Now().Add(-time.Hour)}, nil},
			{potok.Filter{HasIncident: true}, nil},
		} {
			equal(t, keysOf(engine.Instances(ctx, test.filter)), test.want)
		}
		equal(t, keysOf(engine.Instances(ctx, potok.Filter{}, potok.Page{After: a, Limit: 1})), []int64{b})
		equal(t, must(engine.Vars(ctx, a)), potok.Vars{"amount": json.Number("5")})
		equal(t, must(engine.Vars(ctx, c)), potok.Vars{})
		refused(t, errOf(engine.Vars(ctx, 1<<40)), potok.ErrNotFound, "")
		refused(t, errOf(engine.History(ctx, 1<<40)), potok.ErrNotFound, "")

		brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		refused(t, errOf(engine.Wait(brief, a)), context.DeadlineExceeded, "")
	})
}

func TestUserTasksAndRoles(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	must(engine.Deploy(ctx, review))
	first, second, clerk := engine.As("manager-1", "manager"), engine.As("manager-2", "manager"),
		engine.As("clerk-1", "clerk")
	key := must(clerk.Start(ctx, "review", nil))
	equal(t, len(must(clerk.Tasks(ctx, potok.TaskFilter{}))), 0)
	task := must(first.Tasks(ctx, potok.TaskFilter{Instance: key, Role: "manager", Unassigned: true}))[0]
	equal(t, task.Roles, []string{"manager"})

	refused(t, clerk.Claim(ctx, task.Key), potok.ErrForbidden, "manager")
	refused(t, clerk.CompleteTask(ctx, task.Key, nil), potok.ErrForbidden, "")
	refused(t, clerk.Amend(ctx, key, note{"mine"}), potok.ErrForbidden, "")
	refused(t, clerk.Cancel(ctx, key, ""), potok.ErrForbidden, "")
	refused(t, engine.Claim(ctx, task.Key), potok.ErrInvalid, "call As")
	check(first.Claim(ctx, task.Key))
	refused(t, second.Claim(ctx, task.Key), potok.ErrState, "manager-1")
	refused(t, second.CompleteTask(ctx, task.Key, nil), potok.ErrForbidden, "manager-1")
	check(engine.Assign(ctx, task.Key, "manager-2"))
	check(second.CompleteTask(ctx, task.Key, potok.Vars{"ok": true}))
	refused(t, second.CompleteTask(ctx, task.Key, nil), potok.ErrNotFound, "")
	refused(t, second.Amend(ctx, key, note{"late"}), potok.ErrState, "it is completed")

	equal(t, must(engine.Instance(ctx, key)).StartedBy, "clerk-1")
	history := must(engine.History(ctx, key))
	written := history[slices.IndexFunc(history, func(e potok.Event) bool { return e.Kind == "variable-created" })]
	equal(t, []string{written.Name, string(written.Value), written.User}, []string{"ok", "true", "manager-2"})
}

func TestTenantsAreApart(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	north, south := engine.Tenant("north"), engine.Tenant("south")
	must(north.Deploy(ctx, review))
	key := must(north.Start(ctx, "review", nil))
	refused(t, errOf(south.Start(ctx, "review", nil)), potok.ErrNotFound, "")
	refused(t, errOf(south.Instance(ctx, key)), potok.ErrNotFound, "")
	refused(t, south.Cancel(ctx, key, ""), potok.ErrNotFound, "")
	equal(t, keysOf(south.Instances(ctx, potok.Filter{})), nil)
	equal(t, len(must(south.As("manager-1", "manager").Tasks(ctx, potok.TaskFilter{}))), 0)
	equal(t, len(must(engine.As("manager-1", "manager").Tenant("north").Tasks(ctx, potok.TaskFilter{}))), 1)
	equal(t, must(engine.Instance(ctx, key)).Tenant, "north")
}

func TestMessagesAndSignals(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	must(engine.Deploy(ctx, model("bpmn", `process p
  start s message=ordered
  catch pay message=paid
  catch ship message=shipped
  catch close signal=closing
  s -> pay -> ship -> close`)))
	refused(t, errOf(engine.Send(ctx, potok.Message{Name: "paid", Key: "O-1"})), potok.ErrNotFound, "nothing waits")
	in := engine.Expect(must(engine.Send(ctx, potok.Message{Name: "ordered", BusinessKey: "O-1"}))[0]).WaitsAt("pay")
	equal(t, must(engine.Send(ctx, potok.Message{Name: "shipped", Key: "O-1", TTL: time.Hour})), nil)
	equal(t, must(engine.Send(ctx, potok.Message{Name: "paid", Key: "O-1", Vars: potok.Vars{"cents": 5}})),
		[]int64{in.Key})
	in.WaitsAt("close")
	check(engine.Signal(ctx, "closing", potok.Vars{"day": "Friday"}))
	in.Is(potok.Completed).HasVars(potok.Vars{"cents": 5, "day": "Friday"})
}

const feeDecision = `<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="fees" name="Fees" namespace="urn:fees">
  <decision id="fee" name="Fee"><literalExpression><text>amount * 0.1</text></literalExpression></decision>
</definitions>`

func TestDecide(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	must(engine.Deploy(ctx, potok.File{Name: "fee.dmn", Data: []byte(feeDecision)}))
	var fee float64
	check(engine.Decide(ctx, "fee", potok.Vars{"amount": 3}, &fee))
	equal(t, fee, 0.3)
	refused(t, engine.Decide(ctx, "tax", nil, &fee), potok.ErrNotFound, "tax")
}

func TestFunctions(t *testing.T) {
	engine := potoktest.New(t, potok.Options{Functions: map[string]any{
		"risk.high": func(amount int, flags ...string) (bool, error) {
			if amount < 0 {
				return false, errors.New("a negative amount")
			}
			return 100/amount < len(flags), nil
		},
	}})
	must(engine.Deploy(t.Context(), model("camunda7", `process p
  start s
  xor x
  s -> x
  x -> review if ${risk.high(amount, "a", "b")}
  x -> pay default`)))
	engine.MustStart("p", potok.Vars{"amount": 100}).WaitsAt("review")
	engine.MustStart("p", potok.Vars{"amount": 1}).WaitsAt("pay")
	for amount, text := range map[any]string{-1: "a negative amount", 0: "panicked", "much": "argument 1"} {
		if _, err := engine.Start(t.Context(), "p", potok.Vars{"amount": amount}); err == nil ||
			!strings.Contains(err.Error(), text) {
			t.Errorf("amount %v: got %v, want %q", amount, err, text)
		}
	}
}

func TestScriptsCanBeTurnedOff(t *testing.T) {
	script := potok.File{Name: "p.bpmn",
		Data: []byte(`<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="test">
  <process id="p" isExecutable="true">
    <startEvent id="s"/>
    <sequenceFlow id="f" sourceRef="s" targetRef="js"/>
    <scriptTask id="js" scriptFormat="javascript"><script>execution.setVariable("n", 1 + 1)</script></scriptTask>
  </process>
</definitions>`)}
	on, off := potoktest.New(t), potoktest.New(t, potok.Options{NoScripts: true})
	must(on.Deploy(t.Context(), script))
	must(off.Deploy(t.Context(), script))
	on.MustStart("p", nil).HasVars(potok.Vars{"n": 2})
	off.MustStart("p", nil).WaitsAt("js")
}

func TestTheLibraryLinksLittle(t *testing.T) {
	for pkg, unwanted := range map[string][]string{
		"./sqlite": {"grpc", "protobuf", "danielgtaylor", "internal/webapp", "prometheus", "jackc/pgx",
			"internal/api"},
		"./postgres": {"grpc", "protobuf", "danielgtaylor", "internal/webapp", "prometheus", "modernc.org/sqlite",
			"internal/api"},
	} {
		for dep := range strings.FieldsSeq(
			string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()))) {
			if slices.ContainsFunc(unwanted, func(part string) bool { return strings.Contains(dep, part) }) {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
}

func TestTextThatIsNotUTF8DoesNoHarm(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		engine, ctx, odd := open(), patient(t), "a\xff\x00b"
		must(engine.Deploy(ctx, review))
		refused(t, errOf(engine.Start(ctx, "review", nil, potok.StartOptions{BusinessKey: odd})), potok.ErrInvalid,
			"UTF-8")
		key := must(engine.As(odd).Start(ctx, "review", potok.Vars{"text": odd}))
		check(engine.Close())
		engine = open()
		check(engine.Amend(ctx, key, note{odd}))
		must(engine.Wait(ctx, key))
		must(engine.History(ctx, key))
	})
}
