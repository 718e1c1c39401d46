package core

import (
	"slices"

	"github.com/potok/potok/internal/graph"
)

// watches reports whether a change to a variable concerns a conditional event.
func watches(ev *graph.Event, name, change string) bool {
	return ev.Watches(name) && (len(ev.WatchChanges) == 0 || slices.Contains(ev.WatchChanges, change))
}

// variableChanged queues the conditional events that can see the change.
func (s *step) variableChanged(scope *token, name, change string) {
	if s.head.Conditions == 0 || !s.node(scope).Process.Watches(name) {
		return
	}
	s.walkInstance(scope, func(t *token) {
		for _, w := range s.waits(t) {
			if w.Sub != nil && w.Sub.Kind == graph.Conditional && watches(s.event(w, t), name, change) {
				if len(s.checks) > 64 || !slices.Contains(s.checks, w.Key) {
					s.checks = append(s.checks, w.Key)
				}
			}
		}
	})
}

// checkCondition triggers a conditional event if its condition holds. Until the
// variables that it reads exist, it does not.
func (s *step) checkCondition(key int64) {
	w := s.wait(key)
	if w == nil {
		return
	}
	t := s.token(w.Token)
	s.checkTime(t)
	e := s.env(t)
	v, err := s.event(w, t).Condition.Eval(e)
	if ok, _ := v.AsBool(); ok {
		s.trigger(w, t, nil)
		return
	}
	if err == nil || e.missed {
		return
	}
	f := failure(s.element(t, w.Element), failed(ConditionFailed, "condition", err))
	if s.rules(t).Rollback {
		s.abort(f)
	}
	if !slices.ContainsFunc(s.waits(t), func(o *wait) bool { return o.Incident != nil && o.Incident.Source == key }) {
		s.raise(t, w.Element, &Incident{Kind: f.Kind, Message: f.Error(), Source: key})
	}
}
