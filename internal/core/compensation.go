package core

import (
	"slices"

	"github.com/potok/potok/internal/graph"
)

// handler returns what compensates the activity of t, or nil.
func (s *step) handler(t *token) *graph.Node {
	if t.NoHandler {
		return nil
	}
	n := s.node(t)
	if s.rules(t).CompensateLoopOnce {
		if n.Outer() != n {
			return nil
		}
		if n.Inner != nil {
			return n.Inner.Compensation
		}
	}
	return n.Compensation
}

// leavesWorkToUndo reports whether t is to be compensated although it was interrupted.
func (s *step) leavesWorkToUndo(t *token) bool {
	n := s.node(t)
	if n.Inner != nil {
		return n.Inner.CompensateUnfinished && t.Done.N > 0 && t.visible()
	}
	begun := t.Phase == waiting || t.is(workDone)
	return n.CompensateUnfinished && begun && !t.refused
}

// retire takes a finished token out of its scope. If it can be compensated, it
// is kept with its variables in the scope's Done.
func (s *step) retire(t *token) {
	if s.handler(t) == nil && t.Done.N == 0 || s.node(t).Kind == graph.EventSubprocess {
		s.discard(t)
		return
	}
	for _, w := range s.waits(t) {
		s.cancelWait(w, t, "")
	}
	s.dropLoop(t)
	s.count(t, -1)
	parent := s.unlink(t)
	t.Phase = compensable
	s.link(parent, &parent.Done, t)
}

// compensate undoes the finished activities of t's scope, the newest first.
// From an event subprocess, that includes the scope around it.
func (s *step) compensate(t *token, ev *graph.Event) {
	scope := s.token(t.Parent)
	done := s.items(scope.Done)
	if s.node(scope).Kind == graph.EventSubprocess {
		done = append(s.items(s.token(scope.Parent).Done), done...)
	}
	if ev.Activity != nil {
		done = slices.DeleteFunc(done, func(d *token) bool { return s.node(d) != ev.Activity })
	}
	if ev.NoWait {
		s.adopt(scope, done, true)
		return
	}
	t.Phase = waiting
	s.adopt(t, done, s.rules(t).CompensateAtOnce)
	if len(done) == 0 {
		s.undoNext(t)
	}
}

// adopt makes finished activities children of t, and begins to undo them.
func (s *step) adopt(t *token, done []*token, atOnce bool) {
	for i, d := range slices.Backward(done) {
		s.unlink(d)
		d.Phase = undoing
		s.link(t, &t.Children, d)
		if !atOnce && i == len(done)-1 {
			s.push(d)
		}
	}
	if atOnce {
		for _, d := range done {
			s.push(d)
		}
	}
}

// undo runs the handler of a finished activity or, with none, those inside it.
func (s *step) undo(t *token) {
	t.Phase = undoWaiting
	if h := s.handler(t); h != nil {
		if b := s.node(t).CompensationBoundary; b != nil {
			key := s.newKey()
			s.emit(t, Event{Kind: ElementEntered, Key: key, Element: b.ID, Scope: t.Parent})
			s.emit(t, Event{Kind: ElementCompleted, Key: key, Element: b.ID})
		}
		s.spawn(t, h.Outer())
		return
	}
	s.adopt(t, s.items(t.Done), s.rules(t).CompensateAtOnce)
	if t.Children.N == 0 {
		s.undoNext(t)
	}
}

// undoNext goes on when one of the compensations below t has finished.
func (s *step) undoNext(t *token) {
	if next := s.token(t.Children.First); next != nil {
		if next.Phase == undoing && !next.Ready {
			s.push(next)
		}
		return
	}
	if t.Phase == undoWaiting {
		s.childEnded(s.discard(t))
		return
	}
	if s.node(t).Event(graph.Cancel) != nil {
		scope := s.token(t.Parent)
		if c := s.match(scope, s.node(scope).Boundaries, graph.Cancel, ""); c != nil {
			t.threw = true
			s.happen(scope, c.node, nil)
			return
		}
	}
	s.resume(t, completing)
}
