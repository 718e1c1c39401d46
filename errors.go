package potok

import (
	"errors"
	"fmt"
	"time"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/worker"
)

// The kinds of refusal, for [errors.Is]. A refused call changes nothing.
var (
	// ErrNotFound means that nothing has the key or the name, that it is no
	// longer open, or that nothing waits for a message.
	ErrNotFound = fault.ErrNotFound
	// ErrInvalid means that the call is wrong whatever the state of the engine.
	ErrInvalid = fault.ErrInvalid
	// ErrState means that the call does not fit the present state, as when a task
	// has been claimed by someone else.
	ErrState = fault.ErrState
	// ErrSuspended means that the instance is suspended.
	ErrSuspended = fault.ErrSuspended
	// ErrForbidden means that the user of [Engine.As] may not do this.
	ErrForbidden = fault.ErrForbidden
	// ErrDenied means that a task listener has denied a change to a task. The text gives its reason.
	ErrDenied = fault.ErrDenied
)

var (
	// ErrCancelled is what [Engine.Wait] returns for an instance that did not run to its end.
	ErrCancelled = errors.New("the instance was cancelled")
	// ErrFailed is what [Engine.Wait] returns for an instance that ended as [Failed].
	ErrFailed = errors.New("the instance failed")
	// ErrPending means that a change to a task is stored, but the task's listeners
	// have not answered within 15 seconds, or before the context ended. It takes
	// effect when they do, unless they deny it.
	ErrPending = fault.ErrPending
	// ErrLocked means that another program runs an engine on the SQLite file.
	ErrLocked = db.ErrLocked
	// ErrClosed is returned once an engine or a worker has been closed.
	ErrClosed = fault.ErrClosed
	// ErrOverloaded refuses new instances and messages while too many calls are under way. Try again later.
	ErrOverloaded = fault.ErrOverloaded
	// ErrUnavailable means that the database is down, busy or full. The call may
	// have taken effect, so repeat it with an idempotency key.
	ErrUnavailable = fault.ErrUnavailable
)

// explain gives an error one of the exported kinds, if any fits.
func (n *node) explain(err error) error {
	switch {
	case err == nil, errors.Is(err, ErrPending):
		return err
	case errors.Is(err, fault.ErrNoReceiver):
		return fault.New(ErrNotFound, "%v", err)
	case errors.Is(err, fault.ErrExists), errors.Is(err, fault.ErrLeaseLost):
		return fault.New(ErrState, "%v", err)
	case errors.Is(err, db.ErrOtherDatabase):
		return invalid("%v", err)
	case n.closed.Load():
		return ErrClosed
	case !errors.Is(err, ErrUnavailable) && n.core.DB.Unavailable(err):
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}

func invalid(format string, args ...any) error { return fault.New(ErrInvalid, format, args...) }

// Throw returns the error with which a handler ends its job with a BPMN error.
// A boundary event or an event subprocess with that code catches it, and gets
// the variables, if any are given. The job is not tried again.
//
// If Throw's error is wrapped, the whole text is the BPMN error's message.
func Throw(code string, vars ...Vars) error {
	return &thrown{code, one(vars)}
}

type thrown struct {
	code string
	vars Vars
}

func (t *thrown) Error() string { return "BPMN error " + t.code }

// message returns what a handler said by wrapping t in err.
func (t *thrown) message(err error) string {
	if text := err.Error(); text != t.Error() {
		return text
	}
	return ""
}

// Exhausted is the code for [Step.OnError] that stands for a task whose attempts
// are used up. It then leads on instead of raising an incident.
const Exhausted = graph.Exhausted

// Snooze returns the error with which a handler asks for its job again after d,
// as when a result is not ready yet. It costs no attempt.
func Snooze(d time.Duration) error { return snoozed(d) }

type snoozed time.Duration

func (s snoozed) Error() string { return fmt.Sprint("snoozed for ", time.Duration(s)) }

// Permanent marks a handler's error as one that trying again cannot mend, so
// that it raises an incident at once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return worker.Permanent(err)
}
