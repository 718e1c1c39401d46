package core

import (
	"errors"
	"fmt"
)

// The kinds of refusal. A refused command changes nothing.
var (
	ErrNotFound  = errors.New("not found")
	ErrInvalid   = errors.New("invalid request")
	ErrState     = errors.New("not possible in this state")
	ErrSuspended = errors.New("suspended")
	// ErrInternal is a panic in a step, or a state that does not decode.
	ErrInternal = errors.New("internal error")
)

type refusal struct {
	kind error
	text string
}

func (r *refusal) Error() string { return r.text }
func (r *refusal) Unwrap() error { return r.kind }

// Refuse returns an error of the given kind, whose text is the message alone.
func Refuse(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}

// Failure is an element that could not do its work. Step returns one where the
// model's rules roll back; elsewhere it becomes an incident.
type Failure struct {
	Kind             IncidentKind
	Process, Element string
	Label            string
	Cause            error
}

func (f *Failure) Error() string { return f.Label + ": " + f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }
