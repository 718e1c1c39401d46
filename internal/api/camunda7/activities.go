package camunda7

import (
	"cmp"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/graph"
)

// eventTypes holds Camunda's names for events, by kind of node and of event. Kind 0 is the none event.
var eventTypes = map[graph.Kind]map[graph.EventKind]string{
	graph.StartEvent: {
		0: "startEvent", graph.Message: "messageStartEvent", graph.Timer: "startTimerEvent",
		graph.Signal:      "signalStartEvent",
		graph.Conditional: "conditionalStartEvent", graph.Error: "errorStartEvent",
		graph.Escalation: "escalationStartEvent",
		graph.Compensate: "compensationStartEvent",
	},
	graph.CatchEvent: {
		graph.Message: "intermediateMessageCatch", graph.Timer: "intermediateTimer",
		graph.Signal: "intermediateSignalCatch", graph.Conditional: "intermediateConditional",
	},
	graph.ThrowEvent: {
		0: "intermediateNoneThrowEvent", graph.Message: "intermediateMessageThrowEvent",
		graph.Signal:     "intermediateSignalThrow",
		graph.Compensate: "intermediateCompensationThrowEvent", graph.Escalation: "intermediateEscalationThrowEvent",
	},
	graph.BoundaryEvent: {
		graph.Message: "boundaryMessage", graph.Timer: "boundaryTimer", graph.Signal: "boundarySignal",
		graph.Error:      "boundaryError",
		graph.Escalation: "boundaryEscalation", graph.Conditional: "boundaryConditional",
		graph.Cancel:     "cancelBoundaryCatch",
		graph.Compensate: "compensationBoundaryCatch",
	},
	graph.EndEvent: {
		0: "noneEndEvent", graph.Message: "messageEndEvent", graph.Signal: "signalEndEvent",
		graph.Error:      "errorEndEvent",
		graph.Escalation: "escalationEndEvent", graph.Cancel: "cancelEndEvent", graph.Terminate: "terminateEndEvent",
		graph.Compensate: "compensationEndEvent",
	},
}

func activityType(n *graph.Node) optional {
	if n == nil {
		return ""
	}
	var event graph.EventKind
	if len(n.Events) > 0 {
		event = n.Events[0].Kind
	}
	return optional(cmp.Or(eventTypes[n.Kind][event], n.Type))
}

// maxFinished bounds the finished instances that are shown of one multi-instance activity.
const maxFinished = 10_000

// liveInstance is a running instance with its tokens.
type liveInstance struct {
	core.Instance
	children map[int64][]core.Token
	// finished counts, for each parallel multi-instance body, the instances that are done.
	finished map[int64]int64
}

func (c *call) liveInstance(key int64) (in liveInstance, err error) {
	err = c.within(key, func(tree *core.Tree) (err error) {
		if in.Instance, err = tree.Instance(key); err != nil {
			return err
		}
		tokens, err := tree.Tokens(key)
		in.children, in.finished = map[int64][]core.Token{}, map[int64]int64{}
		throwers := map[int64]int64{} // the scope of each event that waits for compensation
		for _, t := range tokens {
			// Camunda shows a compensation handler beside the event that threw, not within it.
			t.Parent = cmp.Or(throwers[t.Parent], t.Parent)
			if in.children[t.Parent] = append(in.children[t.Parent], t); t.Node.IsEvent() {
				throwers[t.Key] = t.Parent
			}
			if t.Node.Kind == graph.MultiInstance && !t.Node.Loop.Sequential && !t.After {
				// only Camunda 7's models have it
				counter, _ := tree.Variables(t.Key, true, []string{"nrOfCompletedInstances"})
				in.finished[t.Key], _ = engine.ByName(counter)["nrOfCompletedInstances"].AsInt()
			}
		}
		return err
	})
	return in, err
}

// execution returns the id of the execution that a token runs in. A lone token
// that is not a scope runs in that of its parent.
func (in liveInstance) execution(t core.Token) int64 {
	if t.Node != nil && len(in.children[t.Parent]) == 1 &&
		(t.Node.SharesScope && t.Node.Outer() == t.Node || t.Before || t.After) {
		return t.Parent
	}
	return t.Key
}

func activityInstances(c *call) (any, error) {
	in, err := c.liveInstance(c.key())
	if err != nil {
		return nil, c.named("Process instance", err)
	}
	process, err := c.process(in.Definition)
	if err != nil {
		return nil, err
	}
	root := core.Token{Key: in.Key, Node: &graph.Node{ID: process.Ref(), Name: process.Name, Type: "processDefinition"}}
	return in.showToken(root, process.Ref()), nil
}

func (in liveInstance) showToken(t core.Token, definition string) object {
	o := object{
		{"id", id(t.Key)}, {"parentActivityInstanceId", id(t.Parent)}, {"activityId", t.Node.ID},
		{"activityType", activityType(t.Node)},
		{"activityName", optional(t.Node.Name)}, {"processInstanceId", id(in.Key)}, {"processDefinitionId", definition},
		{"incidentIds", mapped(t.Incidents, func(key int64) id { return id(key) })},
		{"incidents",
			mapped(t.Incidents, func(key int64) object { return object{{"id", id(key)}, {"activityId", t.Node.ID}} })},
	}
	if t.Before || t.After {
		return append(o, object{{"targetActivityId", t.Node.ID}, {"executionId", id(in.execution(t))}}...)
	}
	var activities, transitions []object
	for _, child := range in.children[t.Key] {
		if shown := in.showToken(child, definition); child.Before || child.After {
			transitions = append(transitions, shown)
		} else {
			activities = append(activities, shown)
		}
	}
	// Camunda keeps the execution of a finished instance until all are done, and shows it as a transition.
	for range min(in.finished[t.Key], maxFinished) {
		transitions = append(transitions,
			in.showToken(core.Token{Key: t.Key, Parent: t.Key, Node: t.Node.Inner, After: true}, definition))
	}
	return append(o, object{
		{"name", optional(t.Node.Name)}, {"executionIds", []id{id(in.execution(t))}},
		{"childActivityInstances", activities}, {"childTransitionInstances", transitions},
	}...)
}
