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
func Refused(kind error, message string) error {
	return &refusal{fault.New(kind, "%s", message)}
}

type refusal struct{ error }

func (r *refusal) Unwrap() []error { return []error{r.error, outbox.ErrRefused} }

// fromEngine words an engine's error for the person who is waiting.
func fromEngine(err error) error {
	if err == nil || errors.Is(err, outbox.ErrRefused) {
		return err
	}
	return &unanswered{err}
}

// unanswered is an [fault.ErrEngine]. Of its cause, it keeps only whether that was this server's own database.
type unanswered struct{ cause error }

func (u *unanswered) Error() string {
	return "the workspace's engine does not answer: " + u.cause.Error()
}

func (u *unanswered) Unwrap() error {
	if errors.Is(u.cause, fault.ErrUnavailable) {
		return errors.Join(fault.ErrUnavailable, fault.ErrEngine)
	}
	return fault.ErrEngine
}

// found turns an empty result into fault.ErrNotFound.
func found(err error, format string, args ...any) error {
	if errors.Is(err, db.ErrNoRows) {
		return fault.New(fault.ErrNotFound, format+" does not exist", args...)
	}
	return err
}

// checkText refuses text that is too long, or that the database would change.
func checkText(what, text string, limit int) error {
	switch n := utf8.RuneCountInString(text); {
	case n > limit:
		return invalid("%s has %d characters; the limit is %d", what, n, limit)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return invalid("%s holds a NUL or is not UTF-8", what)
	}
	return nil
}

// checkName is like checkText, for one that must not be blank.
func checkName(what, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return invalid("%s is empty", what)
	}
	return checkText(what, text, limit)
}
