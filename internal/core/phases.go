package core

import (
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

// phase is what a token does next. A phase that fails changes nothing that
// matters, so resolving its incident runs it again. The numbers are stored, and
// their order means nothing: see phases.
type phase uint8

const (
	taking      phase = iota + 1 // listeners of the incoming flow
	beforeAsync                  // asyncBefore
	joining
	entering
	mapping // input mappings
	arming
	starting
	working
	waiting
	completing
	routing
	ending
	exporting
	finishing
	afterAsync
	leaving

	spawning    // a loop body creates instances
	gathering   // a loop or ad-hoc subprocess writes its output
	listening   // a user task runs its listeners
	compensable // a finished activity, kept in its parent's Done
	undoing     // one that is to be compensated
	undoWaiting // one whose compensation runs
	cancelling  // listener jobs of an element that was cancelled
	closing     // a cancelled root that waits for such jobs
)

// traits say where in its element's life a token of some phase is.
type traits uint8

const (
	approaching traits = 1 << iota // it has not reached its element's join
	inside                         // history shows it as entered, and not yet as completed
	inSubtask                      // it has left the usual order for a loop's or a user task's own work
	workDone                       // it has at most listeners, mappings and flows before it
	exiting                        // its conditions, end listeners and output mappings have begun
	bookkeeping                    // it stands for no live element
)

// phases is the life of a token. When a phase has done its work, the token goes on
// with next or, where the model's rules satisfy when, with instead. The phases
// that have no next choose one themselves, or wait for a command to do so.
var phases = [...]struct {
	is      traits
	next    phase
	when    func(*graph.Rules) bool
	instead phase
}{
	taking:      {is: approaching, next: beforeAsync},
	beforeAsync: {is: approaching, next: joining},
	joining:     {},
	entering:    {},
	mapping:     {is: inside, next: starting, when: armsFirst, instead: arming},
	starting:    {is: inside, next: arming, when: armsFirst, instead: working},
	arming:      {is: inside, next: working, when: armsFirst, instead: starting},
	working:     {is: inside},
	waiting:     {is: inside},
	completing:  {is: inside | workDone, next: exporting, when: routesFirst, instead: routing},
	exporting:   {is: inside | workDone | exiting, next: ending, when: routesFirst, instead: finishing},
	ending:      {is: inside | workDone | exiting, next: routing, when: routesFirst, instead: exporting},
	routing:     {is: inside | workDone | exiting, next: finishing, when: routesFirst, instead: ending},
	finishing:   {is: inside | workDone | exiting, next: afterAsync},
	afterAsync:  {is: workDone, next: leaving},
	leaving:     {is: workDone},

	spawning:  {is: inside | inSubtask},
	gathering: {is: inside | inSubtask},
	listening: {is: inside | inSubtask},

	compensable: {is: bookkeeping},
	undoing:     {is: bookkeeping},
	undoWaiting: {is: bookkeeping},
	cancelling:  {is: bookkeeping},
	closing:     {is: bookkeeping},
}

func armsFirst(r *graph.Rules) bool   { return r.ArmBeforeStartListeners }
func routesFirst(r *graph.Rules) bool { return r.ConditionsFirst }

// nextPhase returns the phase that follows t's.
func (s *step) nextPhase(t *token) phase {
	p := &phases[t.Phase]
	if p.when != nil && p.when(s.rules(t)) {
		return p.instead
	}
	if p.next == 0 {
		s.abort(fault.New(fault.ErrInternal, "token %d is in phase %d, which no other follows by itself", t.Key,
			t.Phase))
	}
	return p.next
}

// is reports whether t's phase has any of the traits.
func (t *token) is(some traits) bool { return phases[t.Phase].is&some != 0 }

// entered reports whether t is inside its element.
func (t *token) entered() bool { return t.is(inside) }

// visible reports whether t stands for a live element.
func (t *token) visible() bool { return !t.is(bookkeeping) }
