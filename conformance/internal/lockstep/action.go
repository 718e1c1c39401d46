package lockstep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/conformance/internal/survey"
)

// Action is one request, in terms that hold on any engine.
type Action struct {
	Verb string `json:"verb"`
	// Target is the identity of what waits. Of several alike, the oldest is meant.
	Target string `json:"target,omitempty"`
	// Name is a process key, a message's or signal's name, or an error code.
	Name      string                  `json:"name,omitempty"`
	Variables map[string]survey.Typed `json:"variables,omitempty"`
	// Prepare is set on the running instances first, for a request that
	// takes no variables or whose variables might not reach the caller.
	Prepare map[string]survey.Typed `json:"prepare,omitempty"`
}

func (a Action) String() string {
	parts := slices.DeleteFunc([]string{a.Verb, a.Name, a.Target}, func(s string) bool { return s == "" })
	vars := variables{}
	maps.Copy(vars, a.Prepare)
	maps.Copy(vars, a.Variables)
	if len(vars) > 0 {
		parts = append(parts, "with", strings.Join(vars.lines(), ", "))
	}
	return strings.Join(parts, " ")
}

// Step is an action and what followed.
type Step struct {
	Action Action `json:"action"`
	// Refusal is the status of the reply, or 0 for a success.
	Refusal int `json:"refusal,omitempty"`
	// Message explains a refusal. It is not compared.
	Message string   `json:"message,omitempty"`
	Lines   []string `json:"lines"`
}

const businessKey = "case-1"

// step performs an action and observes.
func (s *session) step(ctx context.Context, a Action) (Step, error) {
	step := Step{Action: a}
	err := s.perform(ctx, a)
	if refusal, ok := errors.AsType[*replyError](err); ok {
		step.Refusal, step.Message = refusal.status, refusal.message
	} else if err != nil {
		return step, err
	}
	err = s.observe(ctx)
	step.Lines = s.lines
	return step, err
}

func (s *session) perform(ctx context.Context, a Action) error {
	var target item
	if a.Target != "" {
		i := slices.IndexFunc(s.items, func(it item) bool { return matches(a.Target, it.identity) })
		if i < 0 {
			return &replyError{route: a.Verb, status: -1, message: "nothing waits as " + a.Target}
		}
		target = s.items[i]
	}
	if len(a.Prepare) > 0 {
		for _, in := range s.running {
			// A conditional event in one instance can end another, so only roots and the target's own are set.
			if in.SuperProcessInstanceID != "" && in.ID != target.instance && in.process.ID != a.Name {
				continue
			}
			if err := s.engine.call(ctx, at("POST /process-instance/{}/variables", in.ID),
				object{"modifications": a.Prepare}, nil); err != nil {
				return err
			}
		}
	}
	if a.Verb == "set" {
		return nil
	}
	r, body, err := s.request(a, target)
	if err != nil {
		return err
	}
	return s.engine.call(ctx, r, body, nil)
}

func (s *session) request(a Action, target item) (route, any, error) {
	body := object{"variables": a.Variables}
	resource := "/task/{}"
	if target.kind == "external" {
		resource, body["workerId"] = "/external-task/{}", worker
	}
	switch a.Verb {
	case "start":
		body["businessKey"] = businessKey
		return at("POST /process-definition/key/{}/start", a.Name), body, nil
	case "condition":
		body["businessKey"] = businessKey
		return at("POST /condition"), body, nil
	case "message":
		body = object{"messageName": a.Name, "processVariables": a.Variables, "businessKey": businessKey}
		if a.Target != "" {
			delete(body, "businessKey")
			body["processInstanceId"], body["all"] = target.instance, s.receivers(target) > 1
		}
		return at("POST /message"), body, nil
	case "signal":
		body["name"] = a.Name
		return at("POST /signal"), body, nil
	case "trigger":
		return at("POST /execution/{}/signal", target.id), body, nil
	case "execute":
		return at("POST /job/{}/execute", target.id), nil, nil
	case "complete":
		return at("POST "+resource+"/complete", target.id), body, nil
	case "throw":
		body["errorCode"], body["errorMessage"] = a.Name, "thrown on purpose"
		return at("POST "+resource+"/bpmnError", target.id), body, nil
	case "fail":
		delete(s.fetched, target.id)
		return at("POST /external-task/{}/failure", target.id), object{
			"workerId": worker, "errorMessage": "failed on purpose", "retries": 0, "retryTimeout": 0,
		}, nil
	case "retry":
		return at("PUT /external-task/{}/retries", target.id), object{"retries": 1}, nil
	}
	return route{}, nil, fmt.Errorf("the recording has an unknown action %q", a.Verb)
}

// receivers counts the subscriptions of the target's instance to its message.
func (s *session) receivers(target item) int {
	n := 0
	for _, it := range s.items {
		if it.kind == target.kind && it.name == target.name && it.instance == target.instance {
			n++
		}
	}
	return n
}
