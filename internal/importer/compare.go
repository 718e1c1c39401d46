package importer

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/restore"
	"github.com/potok/potok/internal/value"
)

// The comparison words each of Camunda's rows, and each that Potok has stored for it, as a
// fact. It does not go through the translation into tokens, so it finds what that has lost.

// fact is a record of one side. Instance is Potok's key.
type fact struct {
	kind     Kind
	instance int64
	text     string
}

// facts counts Camunda's up, and Potok's down.
type facts map[fact]int

// compare counts the trees that have moved. It reads back what was stored, unless nothing was.
func (r *run) compare(ctx context.Context, trees []*instance) error {
	var instances []*instance
	var ids []string
	for _, root := range trees {
		r.report.countTree(root, r.DryRun)
		instances = append(instances, root.all()...)
	}
	if r.DryRun {
		return nil
	}
	for _, in := range instances {
		ids = append(ids, in.ids()...)
	}
	keys, err := r.target.KeysOf(ctx, ids)
	if err != nil {
		return err
	}
	all, byKey := facts{}, map[int64]*instance{}
	for _, in := range instances {
		byKey[keys[in.id]] = in
		if err := r.sourceFacts(ctx, in, keys, all); err != nil {
			return err
		}
	}
	var stored []fact
	rows, err := r.target.RowsOf(ctx, slices.Collect(maps.Keys(byKey)), slices.Collect(maps.Values(keys)),
		func(v core.Variable) {
			if in := byKey[v.Instance]; in != nil && len(in.executions) > 0 {
				stored = append(stored, variableFact(v.Instance, v.Name, v.Value))
			}
		})
	if err != nil {
		return err
	}
	// A job that has no retries left has an incident in Potok, also if Camunda was set to make none.
	rows.Incidents = slices.DeleteFunc(rows.Incidents, func(i core.Incident) bool {
		return i.Ended != 0 || all[incidentFact(i.Instance, i.Key, i.Created)] == 0
	})
	for _, f := range append(stored, storedFacts(rows)...) {
		all[f]--
		r.report.add(f.kind, 0, 1)
	}
	for f, surplus := range all {
		if surplus != 0 {
			r.differ(cmp.Or(byKey[f.instance], &instance{}).id, f, surplus > 0)
		}
	}
	return nil
}

func (r *run) differ(instance string, f fact, onlyCamunda bool) {
	side := "Potok"
	if onlyCamunda {
		side = "Camunda"
	}
	r.report.Differences++
	r.say("Difference in instance %s: among its %s, only %s has %s", instance, f.kind, side, f.text)
}

// ids returns those of the instance and of what waits in it.
func (in *instance) ids() []string {
	ids := []string{in.id}
	for _, t := range in.tasks {
		ids = append(ids, t.ID)
	}
	for _, t := range in.externalTasks {
		ids = append(ids, t.ID)
	}
	for _, j := range in.jobs {
		ids = append(ids, j.ID)
	}
	for _, i := range in.incidents {
		ids = append(ids, i.ID)
	}
	return ids
}

func (r *run) sourceFacts(ctx context.Context, in *instance, keys map[string]int64, all facts) error {
	key, own := keys[in.id], in.own()
	if own == nil {
		all[fact{FinishedInstances, key, fmt.Sprintf("%q", in.past.BusinessKey)}]++
		return nil
	}
	all[instanceFact(core.Instance{
		Key: key, Definition: r.definitionKeys[own.Definition], BusinessKey: own.BusinessKey,
	})]++
	for _, v := range in.processVariables() {
		converted, err := r.value(ctx, v.Name, v.Type, v.content)
		if err != nil {
			return err
		}
		all[variableFact(key, v.Name, converted)]++
	}
	candidates := map[string][]string{}
	for _, link := range in.links {
		candidates[link.Task] = append(candidates[link.Task], link.User, link.Group)
	}
	for _, row := range in.tasks {
		t := row.record()
		t.Key, t.Instance, t.Created, t.CandidateUsers = keys[row.ID], key, row.Created, candidates[row.ID]
		all[taskFact(t)]++
	}
	for _, t := range in.externalTasks {
		retries := max(0, int(*cmp.Or(t.Retries, new(int64(defaultRetries)))))
		all[jobFact(key, keys[t.ID], t.Topic, retries, t.Worker, t.LockedUntil)]++
	}
	for _, j := range in.jobs {
		timer := core.Timer{Place: core.Place{Key: keys[j.ID], Instance: key}, Retries: max(0, j.Retries), Due: j.Due}
		if j.Handler == asyncHandler {
			timer.Kind = core.AsyncBefore
		}
		all[timerFact(timer)]++
	}
	for _, i := range in.incidents {
		all[incidentFact(key, keys[i.ID], i.Created)]++
	}
	for _, s := range in.subscriptions {
		if kind := eventKinds[s.Type]; kind != 0 {
			all[subscriptionFact(core.Subscription{
				Place: core.Place{Instance: key, Created: s.Created}, Kind: kind, Name: s.Name,
			})]++
		}
	}
	return nil
}

func (in *instance) processVariables() []variable {
	return slices.DeleteFunc(slices.Clone(in.variables), func(v variable) bool {
		return v.Execution != in.id || v.Task != ""
	})
}

func storedFacts(rows restore.Rows) (all []fact) {
	for _, in := range rows.Instances {
		if in.Ended == 0 {
			all = append(all, instanceFact(in))
		} else {
			all = append(all, fact{FinishedInstances, in.Key, fmt.Sprintf("%q", in.BusinessKey)})
		}
	}
	for _, t := range rows.Tasks {
		if t.Ended == 0 {
			all = append(all, taskFact(t))
		}
	}
	for _, j := range rows.Jobs {
		all = append(all, jobFact(j.Instance, j.Key, j.Type, j.Retries, j.Worker, max(j.Deadline, j.Available)))
	}
	for _, t := range rows.Timers {
		all = append(all, timerFact(t))
	}
	for _, i := range rows.Incidents {
		all = append(all, incidentFact(i.Instance, i.Key, i.Created))
	}
	for _, s := range rows.Subscriptions {
		all = append(all, subscriptionFact(s))
	}
	return all
}

func instanceFact(in core.Instance) fact {
	return fact{RunningInstances, in.Key,
		fmt.Sprintf("one of definition %d with the business key %q", in.Definition, in.BusinessKey)}
}

func variableFact(instance int64, name string, v value.Value) fact {
	return fact{Variables, instance, fmt.Sprintf("%q = %.40s %s %v (checksum %x)", name, v.Bytes(), v.Type, v.Info,
		crc32.ChecksumIEEE(v.Bytes()))}
}

func taskFact(t core.Task) fact {
	candidates := slices.Compact(
		slices.Sorted(slices.Values(slices.Concat([]string{""}, t.CandidateUsers, t.CandidateGroups))))
	return fact{Tasks, t.Instance, fmt.Sprintf("%d %q for %q of %q or%s, priority %d, created %d, due %d, follow-up %d",
		t.Key, t.Name, t.Assignee, t.Owner, strings.Join(candidates, " "), t.Priority, t.Created, t.Due, t.FollowUp)}
}

func jobFact(instance, key int64, topic string, retries int, worker string, until core.Time) fact {
	return fact{ExternalTasks, instance,
		fmt.Sprintf("%d %q with %d retries, locked by %q until %d", key, topic, retries,
			worker, until)}
}

func timerFact(t core.Timer) fact {
	if t.Kind == core.AsyncBefore || t.Kind == core.AsyncAfter { // which in Camunda may have no date
		t.Due = 0
	}
	return fact{Jobs, t.Instance, fmt.Sprintf("%d with %d retries, due %d", t.Key, t.Retries, t.Due)}
}

func subscriptionFact(s core.Subscription) fact {
	return fact{Subscriptions, s.Instance, fmt.Sprintf("%q of kind %d, created %d", s.Name, s.Kind, s.Created)}
}

func incidentFact(instance, key int64, created core.Time) fact {
	return fact{Incidents, instance, fmt.Sprintf("%d, created %d", key, created)}
}
