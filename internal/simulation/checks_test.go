package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/graph"
)

// spans says which events open and which close a row of each table.
var spans = map[core.EventKind]struct {
	table string
	opens bool
}{
	core.InstanceStarted: {"instances", true}, core.InstanceCompleted: {"instances", false},
	core.InstanceCancelled: {"instances", false}, core.InstanceTerminated: {"instances", false},
	core.ElementEntered: {"elements", true}, core.ElementCompleted: {"elements", false},
	core.ElementTerminated: {"elements", false},
	core.JobCreated:        {"jobs", true}, core.JobCompleted: {"jobs", false}, core.JobThrew: {"jobs", false},
	core.JobCancelled: {"jobs", false},
	core.TaskCreated:  {"tasks", true}, core.TaskDone: {"tasks", false}, core.TaskDropped: {"tasks", false},
	core.TimerSet: {"timers", true}, core.TimerFired: {"timers", false}, core.TimerCancelled: {"timers", false},
	core.IncidentRaised: {"incidents", true}, core.IncidentResolved: {"incidents", false},
	core.IncidentDropped: {"incidents", false},
}

// checkHistory checks that commands took the steps that their callers were told
// of, that nothing happened twice, and that the tables are what history adds up to.
func (w *world) checkHistory() {
	open, seen := map[string]map[int64]bool{}, map[string]bool{}
	for _, span := range spans {
		open[span.table] = map[int64]bool{}
	}
	steps, revisions, variables := map[string]int{}, map[int64]int64{}, map[string]string{}
	shared := map[string][]byte{}
	check(db.Each(w.ctx, w.db, func(row db.Row) error {
		var root int64
		var digest string
		var data []byte
		check(row.Scan(&root, &digest, &data))
		shared[fmt.Sprint(root, digest)] = data
		return nil
	}, "SELECT root, digest, data FROM potok_values"))
	check(db.Each(w.ctx, w.db, func(row db.Row) error {
		var root, revision int64
		var actor string
		var data []byte
		check(row.Scan(&root, &revision, &actor, &data))
		if revisions[root]++; revisions[root] != revision {
			fail("the history of %d has a gap before revision %d", root, revision)
		}
		events := must(store.DecodeEvents(data))
		if len(events) == 1 && events[0].Kind == core.LateResult { // a refused outcome, which changes nothing
			if open["jobs"][events[0].Key] {
				fail("the result of job %d is called late, but the job is open", events[0].Key)
			}
			return nil
		}
		steps[actor]++
		for _, e := range events {
			if e.Digest != "" {
				e.Value.JSON = shared[fmt.Sprint(root, e.Digest)]
			}
			if e.Value != nil && e.Scope == e.Instance {
				variables[fmt.Sprint(e.Instance, e.Name)] = string(e.Value.Bytes())
			}
			span, ok := spans[e.Kind]
			if !ok {
				continue
			}
			id := fmt.Sprint(span.table, e.Key, span.opens)
			if seen[id] || !span.opens && !open[span.table][e.Key] {
				fail("%v of %d (%s) is out of turn, or came twice", e.Kind, e.Key, e.Element)
			}
			if seen[id], open[span.table][e.Key] = true, true; !span.opens {
				delete(open[span.table], e.Key)
			}
		}
		return nil
	}, "SELECT root, revision, actor, events FROM potok_history ORDER BY root, revision"))

	for _, c := range w.commands {
		if n := steps[c.name]; n < c.least || n > c.most {
			fail("%s took %d steps, but its caller was told of %d to %d", c.name, n, c.least, c.most)
		}
	}
	for table, condition := range map[string]string{
		"instances": "ended = 0", "tasks": "ended = 0", "incidents": "ended = 0", "jobs": "true", "timers": "true",
	} {
		stored, told := w.keys("SELECT key FROM potok_"+table+" WHERE "+condition+" ORDER BY key"),
			slices.Sorted(maps.Keys(open[table]))
		if !slices.Equal(stored, told) {
			fail("the open %s are %v, but history leaves %v", table, stored, told)
		}
	}
	if len(open["instances"]) == 0 && len(open["elements"]) > 0 {
		fail("history never leaves the elements %v", open["elements"])
	}
	for root, revision := range revisions {
		if stored := w.keys("SELECT revision FROM potok_instances WHERE key = $1", root); !slices.Equal(stored,
			[]int64{revision}) {
			fail("instance %d has the revision %v, and %d steps of history", root, stored, revision)
		}
	}
	for _, v := range rows(w, store.ScanVariable, "SELECT "+store.VariableColumns+" FROM potok_variables") {
		if variables[fmt.Sprint(v.Instance, v.Name)] != string(v.Value.Bytes()) {
			fail("variable %s of %d is not what history last says", v.Name, v.Instance)
		}
	}
	if twice := w.keys("SELECT message FROM potok_deliveries GROUP BY message, process HAVING count(*) > 1"); len(
		twice) > 0 {
		fail("the messages %v reached a process twice", twice)
	}
}

// finish works every instance to its end, as users would once the faults are over.
func (w *world) finish() {
	n := w.nodes[0]
	for _, other := range w.nodes {
		if other.feed != nil {
			other.feed.Close()
		}
	}
	for _, key := range w.keys("SELECT key FROM potok_instances WHERE suspended AND parent = 0 ORDER BY key") {
		w.apply(key, core.Suspend{Instance: key, Resume: true, Called: true})
	}
	for last := int64(-1); ; {
		w.now = w.now.Add(3 * time.Hour)
		check(n.Settle(w.ctx))
		w.checkMail()
		running := w.keys("SELECT key FROM potok_instances WHERE ended = 0")
		if len(running) == 0 {
			break
		}
		steps := w.keys("SELECT count(*) FROM potok_history")[0]
		if steps == last {
			fail("the instances %v are stuck", running)
		}
		last = steps
		w.serve(n)
	}
	for _, table := range []string{"jobs", "timers", "subscriptions", "pages", "chores", "candidates"} {
		if w.keys("SELECT count(*) FROM potok_" + table)[0] > 0 {
			fail("every instance has ended, but %s are left", table)
		}
	}
}

// serve does all that instances wait for, but for events that would only add to their work.
func (w *world) serve(n *node) {
	for _, incident := range rows(w, store.ScanIncident,
		"SELECT "+store.IncidentColumns+" FROM potok_incidents WHERE ended = 0 ORDER BY key") {
		if incident.Kind != core.JobFailed {
			fail("a sound model has the incident %q", incident.Message)
		}
		w.apply(incident.Key, core.Resolve{Incident: incident.Key, Retries: 1})
	}
	if len(w.topics) > 0 {
		for _, j := range must(n.Fetch(w.ctx, access.System, runner.JobRequest{Topics: w.topics, Max: runner.MaxJobs},
			0)) {
			w.step(j.Fence(), core.CompleteJob{Key: j.Key})
		}
	}
	for _, key := range w.keys("SELECT key FROM potok_tasks WHERE ended = 0 ORDER BY key") {
		w.step(runner.Fence{Job: key}, core.CompleteTask{Key: key})
	}
	for _, sub := range w.subscriptions() {
		if must(n.Graph(w.ctx, sub.Definition)).Nodes[sub.Element].Kind == graph.CatchEvent {
			w.step(runner.Fence{Job: sub.Key}, core.Deliver{Subscription: sub.Key})
		}
	}
}

// checkMail checks that no subscription has missed a message that was buffered
// when it began. Each message of a random model has one process that waits for it.
func (w *world) checkMail() {
	missed := w.keys(`SELECT m.key FROM potok_messages m JOIN potok_subscriptions s ON s.name = m.name
		AND s.address = m.correlation_key
		WHERE s.buffered AND NOT s.suspended AND m.taken = '' AND m.expires > $1`, w.now.UnixMilli())
	if len(missed) > 0 {
		fail("the messages %v wait beside their receivers", missed)
	}
}
