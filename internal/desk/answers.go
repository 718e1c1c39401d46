package desk

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

// TicketAnswer is what a person entered in a task, the result of a decision, or the way that a
// process took at a gateway.
type TicketAnswer struct {
	Name   string      `json:"name,omitempty" doc:"The variable. A gateway has none."`
	Label  string      `json:"label,omitempty" doc:"The label in the form, or the name of the gateway or of the decision's task."`
	Value  value.Value `json:"value" doc:"The variable's value, or the name of the sequence flow."`
	Option string      `json:"option,omitempty" doc:"The labels of the chosen options."`
	Shared bool        `json:"shared,omitempty" doc:"The requester sees it, although it is no field of theirs."`
}

// question is a component of a form-js schema, as far as it labels an answer.
type question struct {
	Key, Path, Label, DateLabel string
	Values                      []questionOption
	Components                  []question
}

type questionOption struct {
	Label string
	Value value.Value
}

// labelOf words one or several chosen options. It is empty unless each is one of the question's.
func (q question) labelOf(v value.Value) string {
	chosen, several := v.AsList()
	if !several {
		chosen = []value.Value{v}
	}
	var labels []string
	for _, item := range chosen {
		i := slices.IndexFunc(q.Values, func(o questionOption) bool { return o.Value.Equal(item) })
		if i < 0 {
			return ""
		}
		labels = append(labels, q.Values[i].Label)
	}
	return strings.Join(labels, ", ")
}

// questions lists what a task's form asks, in its order.
func (k *InboxTaskDetail) questions() (all []question) {
	for _, f := range k.FormFields {
		q := question{Key: f.ID, Label: f.Label}
		for _, o := range f.Options {
			q.Values = append(q.Values, questionOption{o.Name, value.Text(o.ID)})
		}
		all = append(all, q)
	}
	var add func(question)
	add = func(q question) {
		q.Key = cmp.Or(q.Path, q.Key)
		if q.Key != "" {
			all = append(all, q)
			return
		}
		for _, inner := range q.Components {
			add(inner)
		}
	}
	if k.Form != nil {
		var form question
		_ = json.Unmarshal(k.Form.JSON, &form) // what it cannot read gives no label
		add(form)
	}
	return all
}

// answers words the variables of a completion as its form did. A value that the task came with is no
// answer, unless it is a choice: a second approver may well decide as the first did.
func (k *InboxTaskDetail) answers(vars value.Vars) (all []TicketAnswer) {
	questions := k.questions()
	for _, name := range vars.Names() {
		questions = append(questions, question{Key: name})
	}
	listed := map[string]bool{}
	for _, q := range questions {
		v, given := vars[q.Key]
		_, isBool := v.AsBool()
		choice := isBool || len(q.Values) > 0 && v.String() != ""
		if !given || listed[q.Key] || !choice && v.String() == k.Variables[q.Key].String() {
			continue
		}
		listed[q.Key] = true
		a := TicketAnswer{Name: q.Key, Value: abridge(v)}
		if label := tidy(cmp.Or(q.Label, q.DateLabel)); !strings.HasPrefix(label, "=") {
			a.Label = label
		}
		a.Option = q.labelOf(v)
		all = append(all, a)
	}
	return all
}

// withoutAnswers drops the changes by which a person's answers come back from the engine.
// The entry of the completed task has them already, under that person's name.
func (e *edit) withoutAnswers(t *Ticket, changes []FieldChange) ([]FieldChange, error) {
	isField := func(c FieldChange) bool { return strings.HasPrefix(c.Field, "fields.") }
	if e.actor != "" || e.rule != "" || !slices.ContainsFunc(changes, isField) {
		return changes, nil
	}
	recent, err := db.All(e.ctx, e.tx, func(row db.Row) (entry TicketEvent, err error) {
		err = row.Scan(jsonColumn{&entry.Changes}, jsonColumn{&entry.Answers})
		return entry, err
	}, `SELECT changes, answers FROM potok_ticket_events WHERE ticket = $1 AND kind IN ('changed', 'task-completed')
		ORDER BY id DESC LIMIT 20`, t.key)
	answered := map[string]string{}
	for _, entry := range slices.Backward(recent) {
		for _, c := range entry.Changes {
			delete(answered, c.Field)
		}
		for _, a := range entry.Answers {
			answered["fields."+a.Name] = digest(a.Value)
		}
	}
	return slices.DeleteFunc(changes, func(c FieldChange) bool {
		return answered[c.Field] == digest(abridge(c.To))
	}), err
}

// hideAnswers leaves a requester their own answers, and those that are fields which they see.
func hideAnswers(entries []TicketEvent, requester access.Actor, kind *TicketType) {
	for i, entry := range entries {
		entries[i].Answers = slices.DeleteFunc(entry.Answers, func(a TicketAnswer) bool {
			return a.Name != "" && !a.Shared && entry.Actor != requester.Name && !kind.RequesterSees(a.Name)
		})
	}
}

// branches returns what the instance decided on the way to a stage: the results of its decisions,
// and the named ways that it took at its gateways.
func (s *snapshot) branches(to stage) (taken []TicketAnswer) {
	end := slices.IndexFunc(s.Visits, func(v Visit) bool { return v.ID == to.visit })
	if i := slices.IndexFunc(s.Tasks, func(k EngineTask) bool { return k.ID == to.visit }); end < 0 && i >= 0 {
		end = slices.IndexFunc(s.Visits, func(v Visit) bool { return v.Active && v.Element == s.Tasks[i].Element })
	}
	const maxBranches = 10
	for i := end - 1; i >= 0 && len(taken) < maxBranches; i-- {
		at := s.Visits[i]
		n := s.models[at.Definition].nodes[at.Element]
		if n == nil {
			continue
		}
		if statusOf(n) != "" || n.Kind == graph.UserTask && !s.models[at.Definition].hasStatus {
			break // the stage before
		}
		if at.Active || at.Cancelled {
			continue // it has decided nothing, wherever an operator has put the token since
		}
		if result, known := s.resultOf(i); known {
			taken = append(taken, result)
		}
		if n.Kind != graph.ExclusiveGateway || len(n.Out) < 2 {
			continue
		}
		if flow := flowTaken(n, at, s.Visits[i+1:end+1]); flow != nil && tidy(flow.Name) != "" {
			taken = append(taken, TicketAnswer{Label: tidy(n.Name), Value: value.Text(tidy(flow.Name))})
		}
	}
	slices.Reverse(taken)
	return taken
}

// resultOf returns what a visit's decision gave. An engine shows only the present variables, so
// it is not known once a later step may have changed it.
func (s *snapshot) resultOf(visit int) (result TicketAnswer, known bool) {
	at := s.Visits[visit]
	n := s.models[at.Definition].nodes[at.Element]
	if n.Decision == nil || at.Definition != s.Definition || n.Parent.Kind != graph.ProcessScope || len(n.Outputs) > 0 {
		return result, false
	}
	name := n.Decision.ResultVariable
	v, isSet := s.Variables[name]
	if !isSet || slices.ContainsFunc(s.Visits[visit+1:], func(later Visit) bool {
		return !later.Active && maySet(s.models[later.Definition].nodes[later.Element], name)
	}) {
		return result, false
	}
	return TicketAnswer{Name: name, Label: tidy(n.Name), Value: abridge(v)}, true
}

// maySet reports whether passing through an element may have set a variable.
func maySet(n *graph.Node, name string) bool {
	switch {
	case n == nil || len(n.Outputs)+len(n.StartListeners)+len(n.EndListeners) > 0:
		return true
	case n.Decision != nil:
		return n.Decision.ResultVariable == name
	}
	return !n.IsGateway() && (n.Kind != graph.EndEvent || n.Job != nil || n.Script != nil)
}

// flowTaken tells a gateway's choice from the visits after it, or returns nil if two flows lead there.
func flowTaken(gateway *graph.Node, at Visit, later []Visit) *graph.Flow {
	for _, v := range later {
		flows := slices.DeleteFunc(slices.Clone(gateway.Out), func(f *graph.Flow) bool {
			return v.Definition != at.Definition || f.Target.ID != v.Element
		})
		if len(flows) == 1 {
			return flows[0]
		}
		if len(flows) > 1 {
			break
		}
	}
	return nil
}
