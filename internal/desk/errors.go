package desk

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/outbox"
)

// The kinds of refusal. A refused call changes nothing.
var (
	ErrNotFound = errors.New("not found")
	ErrInvalid  = errors.New("invalid request")
	ErrConflict = errors.New("not possible in this state")
	// ErrEngine means that a workspace's engine gave no answer, so the call may have worked.
	ErrEngine = errors.New("the engine does not answer")
)

type refusal struct {
	kinds []error
	text  string
}

func (r *refusal) Error() string   { return r.text }
func (r *refusal) Unwrap() []error { return r.kinds }

func refuse(kind error, format string, args ...any) error {
	return &refusal{[]error{kind}, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return refuse(ErrInvalid, format, args...) }

// Refused is for an [Engine] that knows a request had no effect. The kind is
// ErrNotFound, ErrInvalid or ErrConflict.
func Refused(kind error, message string) error {
	return &refusal{[]error{kind, outbox.ErrRefused}, message}
}

// fromEngine words an engine's error for the person who is waiting.
func fromEngine(err error) error {
	if err == nil || errors.Is(err, outbox.ErrRefused) {
		return err
	}
	return &unanswered{err}
}

// unanswered is an [ErrEngine]. Of its cause, it keeps only whether that was this server's own database.
type unanswered struct{ cause error }

func (u *unanswered) Error() string {
	return "the workspace's engine does not answer: " + u.cause.Error()
}

func (u *unanswered) Is(kind error) bool {
	return kind == ErrEngine || kind == db.ErrUnavailable && errors.Is(u.cause, kind)
}

// found turns an empty result into ErrNotFound.
func found(err error, format string, args ...any) error {
	if errors.Is(err, db.ErrNoRows) {
		return refuse(ErrNotFound, format+" does not exist", args...)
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
