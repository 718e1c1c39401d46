package query_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/core/memory"
	q "github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

func TestInstanceFilters(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const a, b, c, d = "100%", "Ёлка", "x' OR '1'='1", "done"
		long := strings.Repeat("k", 1000)
		s.order("", a, `{"amount": 5, "vip": true, "id": 9007199254740993}`, "red", "Большой")
		s.order("bank", b, `{"amount": 12.5, "customer": "Анна", "note": null, "id": 9007199254740992}`)
		_, shipping := s.order("", c, `{"amount": "5", "customer": "`+long+`"}`, "blue")
		_, done := s.order("", d, `{"amount": 1e2}`)
		job := s.step(shipping, core.CompleteTask{Key: shipping}).Jobs[0].Record.Key
		s.step(job, core.FailJob{Key: job, Retries: new(0), Message: "no tape"})
		s.finish(done)

		for _, test := range []struct {
			filter q.Filter
			want   []string
		}{
			{q.Filter{}, []string{a, b, c, d}},
			{q.Or(), nil},
			{q.In[string]("businessKey"), nil},
			{q.In("businessKey", c, d, "none"), []string{c, d}},
			{q.Ne("tenant", ""), []string{b}},
			{q.Eq("state", core.Active), []string{a, b, c}},
			{q.Ne("state", core.Active), []string{d}},
			{q.In("state", core.Active, core.Completed), []string{a, b, c, d}},
			{q.In("suspended", true, false), []string{a, b, c, d}},
			{q.Contains("businessKey", "%"), []string{a}},
			{q.Contains("businessKey", "ёЛ"), []string{b}},
			{q.Like("businessKey", "DO%"), nil},
			{q.In("businessKey", "DONE", "ЁЛКА").AnyCase(), []string{b, d}},
			{q.Gt("started", opening.Add(2*time.Minute)), []string{c, d}},
			{q.Lt("ended", "2031-01-01T00:00:00Z"), []string{d}},
			{q.Not(q.Lt("ended", "2031-01-01T00:00:00Z")), []string{a, b, c}},
			{q.Le("duration", "240000"), []string{d}},
			{q.Eq("tags", "red"), []string{a}},
			{q.Ne("tags", "red"), []string{b, c, d}},
			{q.Contains("tags", "больш"), []string{a}},
			{q.Missing("tags"), []string{b, d}},
			{q.In("activeElements", "ship", "other"), []string{c}},
			{q.Eq("processName", "Order"), []string{a, b, c, d}},
			{q.Var("amount", q.OpEq, 5.0), []string{a}},
			{q.Var("amount", q.OpEq, "5"), []string{c}},
			{q.Var("amount", q.OpNe, 5), []string{b, c, d}},
			{q.Var("amount", q.OpGt, 5), []string{b, d}},
			{q.Var("id", q.OpEq, value.Int(9007199254740993)), []string{a}},
			{q.Var("vip", q.OpEq, true), []string{a}},
			{q.Var("note", q.OpEq, nil), []string{b}},
			{q.Var("customer", q.OpEq, long), []string{c}},
			{q.Has("variables", q.Contains("value", "анна")), []string{b}},
			{q.Has("variables", q.Like("json", `"Ан%"`)), []string{b}},
			{q.Has("variables", q.Eq("json", `"Анна"`)), []string{b}},
			{q.Has("variables", q.Eq("json", `"5`)), nil},
			{q.Has("variables", q.In[any]("value", 100, "Анна")), []string{b, d}},
			{q.Has("definition", q.Eq("tenant", "bank"), q.Eq("latest", true)), []string{b}},
			{q.Has("children", q.Exists("incidents"), q.Has("incidents", q.Open(), q.Eq("message", "no tape"))),
				[]string{c}},
			{q.Has("tasks", q.Ended()), []string{c, d}},
			{q.Has("timers", q.Eq("element", "late")), []string{a, b}},
			{q.Has("subscriptions", q.Eq("kind", "message"), q.Eq("correlationKey", "Анна")), []string{b}},
			{q.Has("elements", q.Eq("element", "ship")), []string{c, d}},
			{q.Or(q.Eq("tags", "red"), q.Not(q.Has("elements", q.Open()))), []string{a, d}},
			{q.Has("scopedVariables", q.Eq("name", "shown"), q.Gt("value", 5)), []string{b, d}},
		} {
			expect(t, s.Instances, system, q.And(q.Eq("process", "order"), test.filter), instanceName, test.want...)
		}
		expect(t, s.Tasks, system, q.Has("locals", q.Eq("name", "shown"), q.Eq("value", 5)), taskName, a)
		expect(t, s.Tasks, system, q.And(q.Open(), q.Var("amount", q.OpGe, 6)), taskName, b)
	})
}

// Every field must work in SQL on both databases: in a filter, an order, a cursor and a group.
func tryFields[T any](t *testing.T, c *q.Collection[T]) {
	t.Helper()
	samples := map[q.Type][]any{q.Text: {"a", "b"}, q.List: {"a", "b"}, q.Number: {1, 2}, q.Time: {1, 2}, q.Flag: {true,
		false}, q.Variant: {1, "a"}}
	total := must(c.Count(t.Context(), system, q.Filter{}))
	for name, typ := range c.Fields() {
		for _, f := range []q.Filter{q.Exists(name),
			q.Or(q.In(name, samples[typ]...), q.And(q.Exists(name), q.Gt(name, samples[typ][0])))} {
			in, out := must(c.Count(t.Context(), system, f)), must(c.Count(t.Context(), system, q.Not(f)))
			if rows := must(c.CountUpTo(t.Context(), system, f, total+1)); in+out != total || in != rows {
				t.Errorf("%T, %s: %d match (%d row by row) and %d do not, of %d", c, name, in, rows, out, total)
			}
		}
		if typ == q.List || typ == q.Variant {
			continue
		}
		search := q.Search{Sort: []q.Sort{q.Desc(name)}, Limit: 1}
		search.After, search.Limit = must(c.Search(t.Context(), system, search)).Last, 1000
		rest := must(c.Search(t.Context(), system, search))
		var grouped int64
		for _, g := range must(c.Group(t.Context(), system, q.Filter{}, name)) {
			grouped += g.Count
		}
		if int64(len(rest.Items)) != max(0, total-1) || grouped != total {
			t.Errorf("%T, %s: %d follow the first and %d are in groups, of %d", c, name, len(rest.Items), grouped,
				total)
		}
	}
}

func TestEveryField(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.order("", "a", `{"groups": ["a"]}`)
		_, task := s.order("bank", "b", `{"boxes": 2}`)
		job := s.step(task, core.CompleteTask{Key: task}).Jobs[0].Record.Key
		s.step(job, core.FailJob{Key: job, Retries: new(0)})
		tryFields(t, s.Deployments)
		tryFields(t, s.Resources)
		tryFields(t, s.Definitions)
		tryFields(t, s.Triggers)
		tryFields(t, s.Instances)
		tryFields(t, s.Tasks)
		tryFields(t, s.Jobs)
		tryFields(t, s.Timers)
		tryFields(t, s.Subscriptions)
		tryFields(t, s.Incidents)
		tryFields(t, s.Variables)
		tryFields(t, s.Evaluations)
		tryFields(t, s.Deliveries)
		tryFields(t, s.Events)
		tryFields(t, s.Elements)
		tryFields(t, s.ScopedVariables)
	})
}

func TestTreesOfManyBlocks(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		root, task := s.order("", "big", `{"boxes": 1200}`)
		_, other := s.order("", "small", `{}`)
		s.step(other, core.CompleteTask{Key: other})
		s.step(task, core.CompleteTask{Key: task})
		for len(s.memory.Jobs) <= 1200 {
			timers := memory.Sorted(s.memory.Timers)
			s.step(timers[0].Key, core.Fire{Key: timers[0].Key})
		}
		child := must(s.Instances.First(t.Context(), system, q.Eq("parent", root)))
		jobs := must(s.Jobs.List(t.Context(), system, q.Eq("instance", child.Key)))
		if len(jobs) != 1200 {
			t.Fatalf("found %d jobs", len(jobs))
		}
		last := jobs[1199]
		expect(t, s.Jobs, system, q.Eq("token", last.Token), func(j store.Job) string { return fmt.Sprint(j.Key) },
			fmt.Sprint(last.Key))
		if e := must(s.Elements.Get(t.Context(), system, last.Token)); e.Element != "pack" || e.Instance != child.Key {
			t.Errorf("the last job's element is %+v", e)
		}
		var got []int64
		for job, err := range s.Jobs.All(t.Context(), system,
			q.Search{Filter: q.Eq("root", root), Offset: 99, Limit: 1100}) {
			got = append(got, must(job, err).Key)
		}
		if len(got) != 1100 || got[0] != jobs[99].Key || got[1099] != jobs[1198].Key {
			t.Errorf("an offset and a limit gave %d jobs", len(got))
		}
		if n := must(s.Jobs.CountUpTo(t.Context(), system, q.Filter{}, 7)); n != 7 {
			t.Errorf("counted up to %d", n)
		}
	})
}

// pages reads forwards to the end and then backwards, and checks that both give want.
func pages[T any](t *testing.T, c *q.Collection[T], search q.Search, show func(T) string, want []string) {
	t.Helper()
	var got []string
	page := q.Page[T]{More: true}
	for ; page.More; search.After = page.Last {
		page = must(c.Search(t.Context(), system, search))
		got = append(got, shown(page.Items, show)...)
	}
	back := shown(page.Items, show)
	for search.After, page.More = "", true; page.More; {
		search.Before = page.First
		page = must(c.Search(t.Context(), system, search))
		back = append(shown(page.Items, show), back...)
	}
	if !slices.Equal(got, want) || !slices.Equal(back, want) {
		t.Errorf("sorted by %v:\nforwards  %q\nbackwards %q\nwant      %q", search.Sort, got, back, want)
	}
}

func TestCursors(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 40 {
			_, task := s.order("", fmt.Sprint(i), `{}`)
			s.step(task, core.UpdateTask{Key: task, TaskChange: core.TaskChange{
				Assignee: &[]string{"", "ann", "Bob", "Ёж"}[random.IntN(4)], Priority: new(random.IntN(3)),
				Due: new(core.Time(random.IntN(3))),
			}})
		}
		tasks := memory.Sorted(s.memory.Tasks)
		pages(t, s.Tasks, q.Search{Limit: 7}, taskName, shown(tasks, taskName))
		reviews := q.Search{Filter: q.Eq("element", "review"), Limit: 7}
		ofElement := func(e q.Element) string { return e.BusinessKey }
		pages(t, s.Elements, reviews, ofElement, shown(tasks, taskName))

		slices.SortStableFunc(tasks, func(a, b core.Task) int { return strings.Compare(a.Assignee, b.Assignee) })
		reviews.Sort = []q.Sort{q.Asc("assignee")}
		pages(t, s.Elements, reviews, ofElement, shown(tasks, taskName))

		slices.SortFunc(tasks, func(a, b core.Task) int {
			return cmp.Or(b.Priority-a.Priority, int(cmp.Or(a.Due, 9)-cmp.Or(b.Due, 9)),
				strings.Compare(b.Assignee, a.Assignee), int(b.Key-a.Key))
		})
		order := []q.Sort{q.Desc("priority"), {Field: "due", NoneLast: true}, q.Desc("assignee")}
		pages(t, s.Tasks, q.Search{Sort: order, Limit: 6}, taskName, shown(tasks, taskName))
	})
}

func TestTenantsAndRoles(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		as := func(tenant string, role access.Role) access.Actor {
			return access.Actor{Name: "ann", Groups: []string{"sales"}, Roles: map[string][]access.Role{tenant: {role}}}
		}
		ctx := t.Context()
		s.order("", "anyone", `{}`)
		s.order("", "sales", `{"groups": ["legal", "sales"]}`)
		_, hidden := s.order("", "legal", `{"groups": ["legal"]}`)
		_, assigned := s.order("", "assigned", `{"groups": ["legal"]}`)
		s.step(assigned, core.UpdateTask{Key: assigned, TaskChange: core.TaskChange{Assignee: new("ann")}})
		foreign, _ := s.order("bank", "bank", `{}`)
		s.user = "ann"
		_, own := s.order("", "own", `{"groups": ["sales"]}`)
		s.step(own, core.Fire{Key: must(s.Timers.First(ctx, system, q.Eq("businessKey", "own"))).Key})

		agent, operator := as("", access.Agent), as("bank", access.Operator)
		expect(t, s.Tasks, agent, q.Filter{}, taskName, "anyone", "sales", "assigned", "own")
		var workable []string
		for _, task := range memory.Sorted(s.memory.Tasks) {
			if agent.MayWork(task.Tenant, task.Assignee, task.CandidateUsers, task.CandidateGroups) {
				workable = append(workable, task.BusinessKey)
			}
		}
		expect(t, s.Tasks, agent, q.Open(), taskName, workable...)
		expect(t, s.Instances, agent, q.Filter{}, instanceName, "own")
		expect(t, s.Instances, operator, q.Or(q.Filter{}, q.Eq("tenant", "")), instanceName, "bank")
		expect(t, s.Elements, operator, q.Filter{}, elementName, "start completed", "review active")
		expect(t, s.Variables, operator, q.Eq("name", "boxes"), func(v core.Variable) string {
			return fmt.Sprint(v.Instance)
		}, fmt.Sprint(foreign))

		resource := must(s.Resources.First(ctx, operator, q.Filter{}))
		if !bytes.Equal(must(s.Resource(ctx, operator, resource.Key)).Data, orderModel) {
			t.Error("the resource's bytes differ")
		}
		for i, c := range []struct{ got, want error }{
			{failure(s.Tasks.Get(ctx, agent, hidden)), fault.ErrNotFound},
			{failure(s.Tasks.Get(ctx, operator, hidden)), fault.ErrNotFound},
			{failure(s.Resource(ctx, agent, resource.Key)), fault.ErrNotFound},
			{failure(s.Events.Count(ctx, agent, q.Filter{})), fault.ErrForbidden},
			{failure(s.Instances.Count(ctx, agent, q.Var("boxes", q.OpEq, 1))), fault.ErrForbidden},
			{failure(s.Tasks.Count(ctx, as("", access.Worker), q.Filter{})), fault.ErrForbidden},
			{failure(s.Definitions.Count(ctx, as("", access.Requester), q.Filter{})), fault.ErrForbidden},
			{failure(s.Instances.Count(ctx, access.Actor{}, q.Filter{})), fault.ErrForbidden},
		} {
			if !errors.Is(c.got, c.want) {
				t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
			}
		}
	})
}

func failure[T any](_ T, err error) error { return err }

func TestRefusals(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.order("", "a", `{}`)
		cursor := must(s.Instances.Search(t.Context(), system, q.Search{})).Last
		deep := q.Open()
		for range 30 {
			deep = q.Not(deep)
		}
		for want, search := range map[string]q.Search{
			`no field "key; --"`:   {Filter: q.Eq("key; --", 1)},
			`no field "colour"`:    {Sort: []q.Sort{q.Asc("colour")}},
			`no relation "locals"`: {Filter: q.Has("locals")},
			`"soon" is not`:        {Filter: q.Gt("started", "soon")},
			`"1.5" is not`:         {Filter: q.Eq("key", 1.5)},
			`"null" is not`:        {Filter: q.Eq("tenant", nil)},
			"has no operator":      {Filter: q.Filter{Field: "key"}},
			"unknown operator":     {Filter: q.Compare("key", "~", 1)},
			"takes one value":      {Filter: q.Filter{Op: q.OpEq, Field: "key"}},
			"only text":            {Filter: q.Like("key", "1%")},
			"not work with true":   {Filter: q.Var("a", q.OpLt, true)},
			"20 deep":              {Filter: deep},
			"500 conditions":       {Filter: q.Or(slices.Repeat([]q.Filter{q.Ended()}, 500)...)},
			"10001 values":         {Filter: q.In("key", make([]int, 10001)...)},
			"cannot be sorted":     {Sort: []q.Sort{q.Asc("tags")}},
			"at most 10000":        {Limit: 10001},
			"negative":             {Offset: -1},
			"not both":             {After: cursor, Before: cursor},
			"the cursor is not":    {After: "abc"},
			"in this order":        {After: cursor, Sort: []q.Sort{q.Desc("key")}},
		} {
			if _, err := s.Instances.Search(t.Context(), system, search); !errors.Is(err, fault.ErrInvalid) ||
				!strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		// The largest filter must still fit the database's own limits.
		expect(t, s.Instances, system, q.Or(slices.Repeat([]q.Filter{q.In("root", 64, 65)}, 498)...), instanceName, "a")
		nested := q.Eq("root", 64)
		for range 8 {
			nested = q.Has("tasks", q.Has("instance", nested))
		}
		expect(t, s.Instances, system, nested, instanceName, "a")
	})
}
