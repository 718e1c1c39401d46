package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// Refusal is an error as an HTTP client should see it.
type Refusal struct {
	Status  int
	Message string
	// RetryAfter is set for 429 and 503.
	RetryAfter time.Duration
	// Kind and Wording are for the clients of /api/v1.
	Kind    string
	Wording fault.Message
}

// SetHeaders sets Retry-After, if it applies.
func (r *Refusal) SetHeaders(h http.Header) {
	if r.RetryAfter > 0 {
		h.Set("Retry-After", strconv.Itoa(int((r.RetryAfter+time.Second-1)/time.Second)))
	}
}

func busy(format string, args ...any) error { return fault.New(fault.ErrBusy, format, args...) }

func forbidden(format string, args ...any) error {
	return fault.New(fault.ErrForbidden, format, args...)
}

// Explain gives any error the status of its kind.
func Explain(ctx context.Context, err error) *Refusal {
	shown := disclose(ctx, err)
	kind := fault.KindOf(shown)
	r := &Refusal{Status: kind.Status, Message: shown.Error(), Kind: kind.Name, Wording: fault.Describe(shown)}
	if throttled, ok := errors.AsType[*auth.Throttled](err); ok {
		r.RetryAfter = throttled.Wait
	} else if r.Status == http.StatusTooManyRequests || r.Status == http.StatusServiceUnavailable {
		r.RetryAfter = time.Second
	}
	return r
}

// disclose returns what the caller is told of an error, which always has a kind. What the caller
// did not cause goes to the request's log and not into the message, which could leak addresses or SQL.
func disclose(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*core.Failure](err); ok {
		return fault.New(fault.ErrStepFailed, "%v", err)
	}
	if _, ok := errors.AsType[bpmn.Problems](err); ok {
		return fault.New(fault.ErrInvalid, "%v", err)
	}
	down := errors.Is(err, fault.ErrUnavailable)
	if fault.KindOf(err) != nil && !down && !errors.Is(err, fault.ErrInternal) {
		return err
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return busy("the request was interrupted")
	}
	log := slog.Default()
	if g := callOf(ctx).gate; g != nil {
		log, down = g.Log, down || g.Unavailable != nil && g.Unavailable(err)
	}
	log.Error("request failed", "error", err, "user", Actor(ctx).Name)
	switch {
	case errors.Is(err, auth.ErrProvider):
		return busy("%v", auth.ErrProvider)
	case down || unreachable(err):
		return fault.New(fault.ErrUnavailable, "the database is not available")
	}
	return fault.New(fault.ErrInternal, "internal error; the server's log has the cause")
}

// unreachable reports whether the database is down, restarting or overloaded.
func unreachable(err error) bool {
	var pg interface{ SQLState() string }
	if errors.As(err, &pg) && len(pg.SQLState()) == 5 && strings.Contains("08 53 57", pg.SQLState()[:2]) {
		return true // connection exception, insufficient resources, operator intervention
	}
	var lost interface{ SafeToRetry() bool }
	_, network := errors.AsType[net.Error](err)
	return network || errors.As(err, &lost) || db.IsBusy(err) || errors.Is(err, db.ErrClosed)
}

// Problem is an error in the form of RFC 9457.
type Problem struct {
	Type     string          `json:"type"`
	Title    string          `json:"title"`
	Status   int             `json:"status"`
	Detail   string          `json:"detail"`
	Instance string          `json:"instance,omitempty"`
	Kind     string          `json:"kind,omitempty" doc:"The class of the error, for programs, such as not-found or suspended."`
	Code     string          `json:"code,omitempty" doc:"The pattern of detail, by which an app finds its own wording."`
	Values   []fault.Message `json:"values,omitempty" doc:"What fills the pattern, in order. Without a code, a list of errors."`
}

// Problem returns the refusal in the form of RFC 9457.
func (r *Refusal) Problem() Problem {
	return Problem{
		Type: "about:blank", Title: http.StatusText(r.Status), Status: r.Status, Detail: r.Message,
		Kind: r.Kind, Code: r.Wording.Code, Values: r.Wording.Values,
	}
}

// WriteProblem answers with the refusal as RFC 9457.
func WriteProblem(w http.ResponseWriter, r *http.Request, refusal *Refusal) {
	problem := refusal.Problem()
	problem.Instance = r.URL.EscapedPath()
	refusal.SetHeaders(w.Header())
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(problem) // the client has gone
}
