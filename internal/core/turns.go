package core

import (
	"github.com/potok/potok/internal/graph"
)

// Java code is written for an engine that runs one piece of it at a time in an
// instance. So the jobs that stand for such code take turns: one holds the turn
// and can be handed out, and the others are Queued. A job that has an incident
// is out of the queue, and one that pauses lets those pass that are due before it.

// turns is the queue of an instance, in the order in which its jobs are available.
type turns struct {
	_                   struct{} `cbor:",toarray"`
	Holder, First, Last int64
}

// turn links a job into the queue of its instance.
type turn struct {
	_                    struct{} `cbor:",toarray"`
	Instance, Prev, Next int64
}

// replacesCode reports whether a job stands for what the model's own engine would run within a step.
func replacesCode(kind graph.JobKind) bool { return kind == graph.JavaJob || kind == graph.ScriptJob }

// planInTurn is planJob for a job that may have to queue. Such a job is planned
// again when its turn comes, so its arguments need not be there yet.
func (s *step) planInTurn(e *env, spec *graph.Job) (*wait, error) {
	w, err := s.planJob(e, spec)
	if !replacesCode(spec.Kind) || !s.rules(e.t).CodeJobsTakeTurns {
		return w, err
	}
	instance := s.token(e.t.Instance)
	if instance == nil { // the job is a listener of a called instance that has been cancelled
		return w, err
	}
	queued := instance.Turns.Holder != 0
	if err != nil && queued {
		bare := *spec
		bare.Headers, bare.Arguments = nil, nil
		w, err = s.planJob(e, &bare)
	}
	if err == nil {
		w.Turn.Instance, w.Job.Queued = instance.Key, queued
	}
	return w, err
}

// takeFreeTurn gives the turn to a new job that is not queued. It passes those that
// are, so that one path runs until it waits before the next goes on.
func (s *step) takeFreeTurn(w *wait) {
	if w.Turn.Instance != 0 && !w.Job.Queued {
		s.token(w.Turn.Instance).Turns.Holder = w.Key
	}
}

// enqueue puts a job behind those that are available no later.
func (s *step) enqueue(queue *turns, w *wait) {
	w.Turn.Prev, w.Turn.Next = queue.Last, 0
	for prev := s.wait(w.Turn.Prev); prev != nil && prev.Job.Available > w.Job.Available; prev = s.wait(w.Turn.Prev) {
		w.Turn.Prev, w.Turn.Next = prev.Turn.Prev, prev.Key
	}
	*s.linkAfter(queue, w.Turn.Prev), *s.linkBefore(queue, w.Turn.Next) = w.Key, w.Key
}

// linkAfter returns the link that leads on from a job, or into the queue if key is 0.
func (s *step) linkAfter(queue *turns, key int64) *int64 {
	if key == 0 {
		return &queue.First
	}
	return &s.wait(key).Turn.Next
}

func (s *step) linkBefore(queue *turns, key int64) *int64 {
	if key == 0 {
		return &queue.Last
	}
	return &s.wait(key).Turn.Prev
}

// leaveTurn takes from a job the turn, or its place in the queue.
func (s *step) leaveTurn(w *wait) {
	instance := s.token(w.Turn.Instance)
	if instance == nil {
		return
	}
	switch queue := &instance.Turns; {
	case queue.Holder == w.Key:
		queue.Holder = 0
	case queue.First == w.Key || w.Turn.Prev != 0:
		*s.linkAfter(queue, w.Turn.Prev), *s.linkBefore(queue, w.Turn.Next) = w.Turn.Next, w.Turn.Prev
		w.Turn.Prev, w.Turn.Next = 0, 0
	}
}

func (s *step) setQueued(w *wait, queued bool) {
	w.Job.Queued = queued
	s.noteWait(Updated, w, s.token(w.Token))
}

// endTurns frees the listener jobs that outlive their instance.
func (s *step) endTurns(instance *token) {
	for w := s.wait(instance.Turns.First); w != nil; w = s.wait(w.Turn.Next) {
		s.setQueued(w, false)
	}
}

// passTurns brings the queues up to date with what the step has done to their jobs.
func (s *step) passTurns() {
	var instances []*token
	for _, c := range s.changes.list {
		w := c.wait
		if w == nil || w.Turn.Instance == 0 {
			continue
		}
		instance := s.token(w.Turn.Instance)
		if instance == nil {
			w.Job.Queued = false
			continue
		}
		if len(instances) == 0 || instances[len(instances)-1] != instance {
			instances = append(instances, instance)
		}
		if !c.removed && (w.Job.Queued || w.Job.Incident != 0) {
			s.requeue(&instance.Turns, w)
		}
	}
	for _, instance := range instances {
		s.passTurn(&instance.Turns)
	}
}

func (s *step) requeue(queue *turns, w *wait) {
	s.leaveTurn(w)
	s.setQueued(w, true)
	if w.Job.Incident == 0 {
		s.enqueue(queue, w)
	}
}

func (s *step) passTurn(queue *turns) {
	for next := s.wait(queue.First); next != nil; next = s.wait(queue.First) {
		if holder := s.wait(queue.Holder); holder != nil {
			if holder.Job.Available <= max(s.now, next.Job.Available) {
				return
			}
			s.requeue(queue, holder)
		}
		s.leaveTurn(next)
		t := s.token(next.Token)
		if err := s.replan(next, t); err != nil {
			next.Job.Error = clip(failure(s.node(t), err).Error(), maxMessage)
			s.setRetries(next, t, 0, false)
			continue
		}
		queue.Holder = next.Key
		s.setQueued(next, false)
	}
}

// replan evaluates a job's arguments and fields over what the jobs before it have written.
func (s *step) replan(w *wait, t *token) error {
	e := &env{step: s, t: t, event: w.Job.Listener, task: s.wait(w.Job.Task)}
	spec := s.specOf(w, t)
	if spec == nil {
		return nil
	}
	planned, err := s.planJob(e, spec)
	if err == nil && planned.Job.Type == w.Job.Type { // a migration may have put another in its place
		w.Job.Headers, w.Job.Own = planned.Job.Headers, planned.Job.Own
		err = s.charge(sizeOf(w.Job.Own))
	}
	return err
}

// specOf returns what the model says of an open job, or nil if it no longer has it.
func (s *step) specOf(w *wait, t *token) *graph.Job {
	n, index := s.node(t), t.Index
	var actions []graph.Action
	switch {
	case w.Role == doesWork:
		return workSpec(n)
	case t.Phase == cancelling:
		for _, l := range lastListeners(n, s.taskOf(t) != nil, t.Triggered) {
			actions = append(actions, l.action)
		}
	case w.Job.Task != 0:
		for _, l := range n.Task.Listeners {
			actions = append(actions, l.Action)
		}
		if w.Role == detached {
			index = w.Index
		}
	case t.Phase == taking:
		actions = n.Process.Flows[t.Flow].Listeners
	case t.Phase == starting:
		actions = n.StartListeners
	default:
		actions = n.EndListeners
	}
	if index >= len(actions) {
		return nil
	}
	return actions[index].Job
}
