package core

import (
	"slices"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

// newToken adds a token for n below parent. It is not yet on the agenda.
func (s *step) newToken(parent *token, n *graph.Node, p phase) *token {
	t := &token{Key: s.newKey(), Instance: parent.Instance, Node: n.ID, Phase: p, Started: s.now, node: n}
	s.store(t)
	s.link(parent, &parent.Children, t)
	s.count(t, 1)
	return t
}

// spawn starts n below parent, as if a flow had led there.
func (s *step) spawn(parent *token, n *graph.Node) *token {
	t := s.newToken(parent, n, beforeAsync)
	s.push(t)
	return t
}

// spawnAll starts several nodes, so that they run in the given order.
func (s *step) spawnAll(parent *token, nodes []*graph.Node) {
	for _, n := range nodes {
		s.spawn(parent, n)
	}
	s.inOrder(len(nodes))
}

func (s *step) store(t *token) {
	p := s.page(t.Key)
	p.Tokens = append(p.Tokens, t)
}

// count keeps the instance's tally of tokens.
func (s *step) count(t *token, delta int) {
	if t.isProcess() || !t.visible() {
		return
	}
	info := s.noteInstance(t)
	if info.Tokens == nil {
		info.Tokens = map[string]int{}
	}
	info.Tokens[t.Node] += delta
	if info.Tokens[t.Node] == 0 {
		delete(info.Tokens, t.Node)
	}
}

// link appends t to l, which is one of parent's lists.
func (s *step) link(parent *token, l *list, t *token) {
	t.Parent, t.Prev, t.Next = parent.Key, l.Last, 0
	if l.N == 0 {
		l.First = t.Key
	} else {
		s.token(l.Last).Next = t.Key
	}
	l.Last = t.Key
	l.N++
}

// unlink takes t out of its parent, which it returns.
func (s *step) unlink(t *token) *token {
	parent := s.token(t.Parent)
	if parent == nil {
		return nil
	}
	l := &parent.Children
	if t.Phase == compensable {
		l = &parent.Done
	}
	if t.Prev == 0 {
		l.First = t.Next
	} else {
		s.token(t.Prev).Next = t.Next
	}
	if t.Next == 0 {
		l.Last = t.Prev
	} else {
		s.token(t.Next).Prev = t.Prev
	}
	l.N--
	if t.Phase == joining {
		forgetArrival(parent, t)
	}
	if len(parent.Arrived) > 0 && !slices.Contains(s.joins, parent.Key) {
		s.joins = append(s.joins, parent.Key)
	}
	return parent
}

// discard removes t, which has no children left, with all that it owns. It
// returns t's parent and tells it nothing.
func (s *step) discard(t *token) *token {
	for _, w := range s.waits(t) {
		s.cancelWait(w, t, "")
	}
	for _, done := range s.items(t.Done) {
		s.discard(done)
	}
	for _, v := range t.Vars {
		if v.Paged {
			s.write(v.Key, nil)
		}
	}
	for _, doc := range t.Docs {
		s.write(doc.Key, nil)
	}
	s.dropLoop(t)
	s.endTurns(t)
	s.count(t, -1)
	parent := s.unlink(t)
	p := s.page(t.Key)
	p.Tokens = slices.DeleteFunc(p.Tokens, func(other *token) bool { return other == t })
	t.gone = true
	return parent
}

// addWait gives t the wait w.
func (s *step) addWait(t *token, w *wait) *wait {
	w.Key, w.Token, w.Created = s.newKey(), t.Key, s.now
	p := s.page(w.Key)
	p.Waits = append(p.Waits, w)
	t.Waits = append(t.Waits, w.Key)
	s.tally(w, 1)
	s.noteWait(Added, w, t)
	return w
}

// tally counts the subscriptions that have to be searched for, so that a tree
// without any is never searched.
func (s *step) tally(w *wait, delta int) {
	switch {
	case w.Sub == nil:
	case w.Sub.Kind == graph.Signal:
		s.head.Signals += delta
	case w.Sub.Kind == graph.Conditional:
		s.head.Conditions += delta
	}
}

// dropWait removes a wait that has served, and any incident about it.
func (s *step) dropWait(w *wait, t *token) {
	s.leaveTurn(w)
	p := s.page(w.Key)
	p.Waits = slices.DeleteFunc(p.Waits, func(other *wait) bool { return other == w })
	t.Waits = slices.DeleteFunc(t.Waits, func(key int64) bool { return key == w.Key })
	s.tally(w, -1)
	s.noteWait(Removed, w, t)
	if w.Key == s.head.Continuation {
		s.head.Continuation = 0
	}
	if w.Incident == nil {
		for _, other := range s.waits(t) {
			if other.Incident != nil && other.Incident.Source == w.Key {
				s.closeIncident(other, t, true)
			}
		}
	}
}

// cancelWait removes a wait that has not served, unless it has already gone.
func (s *step) cancelWait(w *wait, t *token, reason string) {
	switch {
	case !slices.Contains(t.Waits, w.Key):
		return
	case w.Incident != nil:
		s.closeIncident(w, t, true)
		return
	case w.Job != nil:
		s.emit(t, Event{Kind: JobCancelled, Key: w.Key, Name: w.Job.Type})
		s.head.CancelledJobs = true
	case w.Timer != nil:
		s.emit(t, Event{Kind: TimerCancelled, Key: w.Key, Element: w.Element, Name: string(w.Timer.Kind)})
	case w.Task != nil:
		if reason != "" {
			w.Task.Reason = reason
		}
		w.Task.State, w.Task.Ended = TaskCancelled, s.now
		s.emit(t, Event{Kind: TaskDropped, Key: w.Key, Text: w.Task.Reason})
	}
	s.dropWait(w, t)
}

// awake refuses a command for a suspended instance.
func (s *step) awake(t *token) {
	if s.process(t).Info.Suspended {
		s.abort(fault.New(fault.ErrSuspended, "process instance %d is suspended; resume it first", t.Instance))
	}
}

// inOrder makes the n tokens pushed last run in the order they were pushed.
func (s *step) inOrder(n int) { slices.Reverse(s.agenda[len(s.agenda)-n:]) }
