package camunda7

import (
	"errors"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

var eventKinds = map[graph.EventKind]string{
	graph.Message: "message", graph.Signal: "signal", graph.Conditional: "conditional",
}

func (d *door) addEvents() {
	d.handle("POST /message", withBody(correlate))
	d.handle("POST /signal", withBody(broadcast))
	d.handle("POST /condition", withBody(startOnCondition), styles{missing: engineFailure, invalid: engineFailure})
	shared := tenants("includeEventSubscriptionsWithoutTenantId").and(filters{
		"eventSubscriptionId": keyIs("key"), "eventName": is("name"), "activityId": is("element"),
		"eventType": func(a arg) query.Filter {
			for _, kind := range eventKinds {
				if kind == a.text() {
					return query.Eq("kind", kind)
				}
			}
			return nothing
		},
	})
	d.search("/event-subscription", &listing{
		sources: []source{
			stored(d.Query.Subscriptions, everything,
				shared.and(filters{"executionId": keyIs("token"), "processInstanceId": keyIs("instance")}),
				simply(showSubscription)),
			stored(d.Query.Triggers, query.Ne("kind", "timer"), shared, simply(func(t engine.StartTrigger) object {
				return showSubscription(core.Subscription{
					Place: core.Place{Key: t.Key, Element: t.Element, Tenant: t.Tenant, Created: t.Created},
					Kind:  t.Kind, Name: t.Name,
				})
			})),
		},
		sortsReplies: true, sorts: map[string]string{"created": "createdDate", "tenantId": "tenantId"},
	})
}

func showSubscription(s core.Subscription) object {
	return object{
		{"id", id(s.Key)}, {"eventType", eventKinds[s.Kind]}, {"eventName", optional(s.Name)},
		{"executionId", id(s.Token)},
		{"processInstanceId", id(s.Instance)}, {"activityId", s.Element}, {"createdDate", s.Created},
		{"tenantId", optional(s.Tenant)},
	}
}

// subscription returns an execution's wait for a message or a signal.
func (c *call) subscription(execution int64, kind graph.EventKind, name string) (core.Subscription, error) {
	s, err := c.Query.Subscriptions.First(c.ctx, c.actor,
		query.And(query.Eq("token", execution), query.Eq("kind", eventKinds[kind]), query.Eq("name", name)))
	if errors.Is(err, fault.ErrNotFound) {
		err = fault.New(fault.ErrNotFound, "Execution '%d' has not subscribed to a %s with name '%s'", execution,
			eventKinds[kind], name)
	}
	return s, err
}

func (c *call) deliverTo(execution int64, kind graph.EventKind, name string, vars variables) error {
	s, err := c.subscription(execution, kind, name)
	if err == nil {
		err = c.Engine.Deliver(c.ctx, c.actor, core.Deliver{Subscription: s.Key, Data: vars.data()})
	}
	return err
}

type messageRequest struct {
	MessageName, BusinessKey, ProcessInstanceID, ProcessDefinitionID          text
	CorrelationKeys, LocalCorrelationKeys                                     variables
	ProcessVariables, ProcessVariablesLocal, ProcessVariablesToTriggeredScope variables
	All, ResultEnabled, VariablesInResultEnabled, StartMessageOnly            flag
	tenancy
}

func correlate(c *call, m *messageRequest) (any, error) {
	tenants, err := m.tenants()
	switch {
	case err != nil:
		return nil, err
	case m.MessageName == "" && c.direct() == nil:
		return nil, badRequest.say("No message name specified")
	case bool(m.VariablesInResultEnabled && !m.ResultEnabled):
		return nil,
			badRequest.say("Parameter 'variablesInResultEnabled' cannot be used without 'resultEnabled' set to true.")
	}
	request := engine.Correlation{
		Name: string(m.MessageName), Tenants: tenants, BusinessKey: string(m.BusinessKey),
		Keys: value.Vars(m.CorrelationKeys), LocalKeys: value.Vars(m.LocalCorrelationKeys),
		Data:      core.Data{Variables: value.Vars(m.ProcessVariables), Local: value.Vars(m.ProcessVariablesLocal)},
		Triggered: value.Vars(m.ProcessVariablesToTriggeredScope), All: bool(m.All),
		WithVariables: bool(m.VariablesInResultEnabled),
	}
	if m.ProcessInstanceID != "" {
		request.Instance = parseKey(string(m.ProcessInstanceID))
	}
	if request.StartOnly = bool(m.StartMessageOnly); m.ProcessDefinitionID != "" && request.StartOnly {
		request.Definition = parseDefinition(string(m.ProcessDefinitionID))
	}
	made, err := c.Engine.Correlate(c.ctx, c.actor, request)
	if errors.Is(err, fault.ErrNoReceiver) || errors.Is(err, fault.ErrAmbiguous) {
		c.noteCause(err)
		// Clients tell this refusal from others by the name of the class.
		return nil, badRest.say(
			"org.camunda.bpm.engine.MismatchingMessageCorrelationException: Cannot correlate message '%s': %v",
			m.MessageName, err)
	}
	if err != nil || !m.ResultEnabled {
		return nil, err
	}
	return mapped(made, func(d engine.Delivery) object {
		// The token that waited has moved on, which Camunda shows as an execution that has ended.
		o := object{{"resultType", "Execution"}, {"execution", showExecution(d.Token, d.Instance, d.Tenant, true)},
			{"processInstance", nil}}
		if d.Started != nil {
			o = object{{"resultType", "ProcessDefinition"}, {"execution", nil},
				{"processInstance", showInstance(*d.Started, nil)}}
		}
		if m.VariablesInResultEnabled {
			o = append(o, field{"variables", showVariables(withTransient(d.Variables, m.ProcessVariables), false)})
		}
		return o
	}), nil
}

func broadcast(c *call, s *struct {
	Name, ExecutionID text
	Variables         variables
	tenancy
}) (any, error) {
	tenants, err := s.tenants()
	switch {
	case err != nil:
	case s.Name == "":
		err = badRequest.say("No signal name given")
	case s.ExecutionID == "":
		_, err = c.Engine.Broadcast(c.ctx, c.actor,
			engine.Signal{Name: string(s.Name), Tenants: tenants, Variables: value.Vars(s.Variables)})
	default:
		execution := parseKey(string(s.ExecutionID))
		if _, err = c.innermost(execution); errors.Is(err, fault.ErrNotFound) {
			err = nullValue.say("Cannot find execution with id '%s'", s.ExecutionID)
		} else if err = c.deliverTo(execution, graph.Signal, string(s.Name), s.Variables); errors.Is(err,
			fault.ErrNotFound) {
			err = restFailure.say("%v", err)
		}
	}
	return nil, err
}

func startOnCondition(c *call, body *struct {
	BusinessKey, ProcessDefinitionID text
	Variables                        variables
	tenancy
}) (any, error) {
	tenants, err := body.tenants()
	if err != nil {
		return nil, err
	}
	request := engine.Condition{
		Tenants: tenants, BusinessKey: string(body.BusinessKey), Variables: value.Vars(body.Variables),
	}
	if body.ProcessDefinitionID != "" {
		request.Definition = parseDefinition(string(body.ProcessDefinitionID))
	}
	started, err := c.Engine.StartIf(c.ctx, c.actor, request)
	return mapped(started, func(in core.Instance) object { return showInstance(in, nil) }), err
}
