package query_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/potok/potok/internal/core"
	q "github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/value"
)

func TestHistory(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		root, task := s.order("", "a", `{"amount": 5, "draft": true}`)
		s.user = "ann"
		s.step(task, core.UpdateTask{Key: task, TaskChange: core.TaskChange{Assignee: new("ann")}})
		s.step(task, core.Comment{Key: task, Text: "looks fine"})
		s.step(root, core.SetVariables{Scope: root, Delete: []string{"draft"}, Data: core.Data{
			Variables: vars(`{"amount": 6}`), Documents: []core.Document{{Type: "invoice", Value: value.Int(7)}},
		}})
		job := s.step(task, core.CompleteTask{Key: task}).Jobs[0].Record
		failed := s.step(job.Key, core.FailJob{Key: job.Key, Retries: new(0), Message: "no tape"})
		s.order("", "b", `{}`)

		expect(t, s.Elements, system, q.Eq("root", root), elementName, "start completed", "review completed",
			"ship active",
			"ordered completed", "pack#multiInstanceBody active", "pack active")
		review := must(s.Elements.First(ctx, system, q.Eq("task", task)))
		if review.Name != "Review the order" || review.Type != "userTask" || review.Assignee != "ann" ||
			review.Parent != root || review.Duration() != 4*60_000 {
			t.Errorf("the review is %+v", review)
		}
		expect(t, s.Elements, system, q.Eq("called", job.Instance), elementName, "ship active")
		expect(t, s.Elements, system, q.Eq("incident", failed.Incidents[0].Record.Key), elementName, "pack active")
		expect(t, s.Elements, system, q.And(q.Open(), q.Has("instance", q.Eq("businessKey", "b"))), elementName,
			"review active")
		expect(t, s.Elements, system, q.And(q.Eq("process", "order"), q.Ge("ended", opening.Add(5*time.Minute))),
			elementName,
			"review completed", "start completed")

		event := func(e q.Event) string {
			return fmt.Sprintf("%s %s %s %s%s", e.Time.Time().Format("15:04"), e.User, e.Kind, e.Name, e.Text)
		}
		expect(t, s.Comments, system, q.Eq("scope", task), event, "09:03 ann commented looks fine")
		expect(t, s.Documents, system, q.Eq("instance", root), event, "09:04 ann document-added invoice")
		expect(t, s.Events, system, q.Eq("key", job.Key), event, "09:05 ann job-created pack",
			"09:06 ann job-failed packno tape")
		expect(t, s.Events, system, q.And(q.Eq("instance", root), q.Like("kind", "variable-%"), q.Eq("name", "amount")),
			event,
			"09:01  variable-created amount", "09:04 ann variable-updated amount")

		variable := func(v q.ScopedVariable) string {
			return fmt.Sprint(v.Name, "=", v.Value, " updates:", v.Updates, " ended:", v.Ended > 0, " deleted:",
				v.Deleted)
		}
		expect(t, s.ScopedVariables, system, q.And(q.Eq("instance", root), q.In("name", "amount", "draft", "shown")),
			variable,
			"amount=6 updates:1 ended:false deleted:false", "draft=true updates:0 ended:true deleted:true",
			"shown=5 updates:0 ended:true deleted:false")
		expect(t, s.ScopedVariables, system, q.And(q.Eq("scope", job.Token), q.Eq("local", true), q.Eq("name", "box")),
			variable,
			"box=1 updates:0 ended:false deleted:false")
	})
}

func TestStatistics(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		ctx, orders := t.Context(), s.orders[""].Key
		_, slow := s.order("", "slow", `{}`)
		_, quick := s.order("", "quick", `{"boxes": 3}`)
		job := s.step(quick, core.CompleteTask{Key: quick}).Jobs[0].Record.Key
		s.step(job, core.FailJob{Key: job, Retries: new(0)})
		s.now = s.now.Add(2 * time.Hour)
		s.finish(slow)
		s.order("", "open", `{}`)
		s.order("", "open too", `{}`)

		loads := slices.DeleteFunc(must(s.Loads(ctx, system, q.Filter{})), func(l q.Load) bool {
			return l.Element == "pack#multiInstanceBody"
		})
		if want := []q.Load{{Element: "pack", Tokens: 3, Incidents: 1}, {Element: "review", Tokens: 2},
			{Element: "ship", Tokens: 1}}; !slices.Equal(loads, want) {
			t.Errorf("loads: got %v, want %v", loads, want)
		}
		timings := must(s.Timings(ctx, system, orders, 0))
		want := q.Timing{
			Element: "review", Active: 2, Completed: 2, Mean: 125 * time.Minute / 2, Median: time.Minute,
			P95: 124 * time.Minute, Max: 124 * time.Minute,
		}
		if !slices.Contains(timings, want) {
			t.Errorf("timings: got %v, want %v among them", timings, want)
		}
		if got := fmt.Sprint(must(s.Instances.Group(ctx, system, q.Filter{}, "process", "state"))); got !=
			"[{[order active] 3} {[order completed] 1} {[shipping active] 1} {[shipping completed] 1}]" {
			t.Errorf("groups: got %s", got)
		}
		hours := must(s.Instances.Histogram(ctx, system, q.Eq("definition", orders), "started", opening,
			opening.Add(150*time.Minute), time.Hour))
		if got := shown(hours, func(b q.Bucket) string {
			return fmt.Sprint(b.Start.Hour(), b.Count)
		}); !slices.Equal(got, []string{"9 2", "10 0", "11 2"}) {
			t.Errorf("starts per hour: got %q", got)
		}
	})
}
