package desk

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/outbox"
	"github.com/potok/potok/internal/fault"
)

func invalid(format string, args ...any) error { return fault.New(fault.ErrInvalid, format, args...) }

// Refused is for an [Engine] that knows a request had no effect. The kind is
// fault.ErrNotFound, fault.ErrInvalid or fault.ErrState.
func Refused(kind error, format string, args ...any) error {
	return &refusal{fault.New(kind, format, args...)}
}

type refusal struct{ error }

func (r *refusal) Unwrap() []error { return []error{r.error, outbox.ErrRefused} }

// fromEngine words an engine's error for the person who is waiting.
func fromEngine(err error) error {
	if err == nil || errors.Is(err, outbox.ErrRefused) {
		return err
	}
	// Of the cause, only whether it was this server's own database is kept.
	kind := fault.ErrEngine
	if errors.Is(err, fault.ErrUnavailable) {
		kind = errors.Join(fault.ErrUnavailable, kind)
	}
	return fault.New(kind, "the workspace's engine does not answer: %v", err)
}

// found turns an empty result into fault.ErrNotFound.
func found(err error, format string, args ...any) error {
	if errors.Is(err, db.ErrNoRows) {
		return fault.New(fault.ErrNotFound, "%v does not exist", fault.Errorf(format, args...))
	}
	return err
}

// checkText refuses text that is too long, or that the database would change.
func checkText(what fault.Term, text string, limit int) error {
	switch n := utf8.RuneCountInString(text); {
	case n > limit:
		return invalid("%s has %d characters; the limit is %d", what, n, limit)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return invalid("%s holds a NUL or is not UTF-8", what)
	}
	return nil
}

// checkName is like checkText, for one that must not be blank.
func checkName(what fault.Term, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return invalid("%s is empty", what)
	}
	return checkText(what, text, limit)
}
