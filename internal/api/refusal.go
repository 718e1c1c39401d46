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
}

func (r *Refusal) Error() string { return r.Message }

// SetHeaders sets Retry-After, if it applies.
func (r *Refusal) SetHeaders(h http.Header) {
	if r.RetryAfter > 0 {
		h.Set("Retry-After", strconv.Itoa(int((r.RetryAfter+time.Second-1)/time.Second)))
	}
}

func busy(message string) *Refusal {
	return &Refusal{http.StatusServiceUnavailable, message, time.Second}
}

func forbidden(message string) *Refusal {
	return &Refusal{Status: http.StatusForbidden, Message: message}
}

// Explain gives any error its usual status. What the caller did not cause goes
// to the request's log and not into the message, which could leak addresses or SQL.
func Explain(ctx context.Context, err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if throttled, ok := errors.AsType[*auth.Throttled](err); ok {
		return &Refusal{http.StatusTooManyRequests, err.Error(), throttled.Wait}
	}
	if _, ok := errors.AsType[*core.Failure](err); ok {
		return &Refusal{Status: http.StatusUnprocessableEntity, Message: err.Error()}
	}
	if _, ok := errors.AsType[bpmn.Problems](err); ok {
		return &Refusal{Status: http.StatusBadRequest, Message: err.Error()}
	}
	kind := fault.KindOf(err)
	if kind != nil && (kind.Status < http.StatusInternalServerError || errors.Is(kind, fault.ErrEngine) || errors.Is(kind, fault.ErrPending)) {
		return &Refusal{Status: kind.Status, Message: err.Error()}
	}
	if errors.Is(err, fault.ErrOverloaded) || errors.Is(err, fault.ErrClosed) {
		return busy(err.Error())
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return busy("the request was interrupted")
	}
	log, down := slog.Default(), errors.Is(err, fault.ErrUnavailable) || unreachable(err)
	if g := callOf(ctx).gate; g != nil {
		log, down = g.Log, down || g.Unavailable != nil && g.Unavailable(err)
	}
	log.Error("request failed", "error", err, "user", Actor(ctx).Name)
	switch {
	case errors.Is(err, auth.ErrProvider):
		return busy(auth.ErrProvider.Error())
	case down:
		return busy("the database is not available")
	}
	return &Refusal{Status: http.StatusInternalServerError, Message: "internal error; the server's log has the cause"}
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
	Type     string `json:"type"`
	Title    string `json:"title"`
	Status   int    `json:"status"`
	Detail   string `json:"detail"`
	Instance string `json:"instance,omitempty"`
}

// Problem returns the refusal in the form of RFC 9457.
func (r *Refusal) Problem() Problem {
	return Problem{Type: "about:blank", Title: http.StatusText(r.Status), Status: r.Status, Detail: r.Message}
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
