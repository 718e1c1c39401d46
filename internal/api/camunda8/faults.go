package camunda8

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/fault"
)

// rejection is a refusal in Zeebe's terms. Its code decides the HTTP status too.
type rejection struct {
	code codes.Code
	text string
}

func (f *rejection) Error() string { return f.text }

// maxStatusText keeps a message, which gRPC sends percent-encoded in a header,
// within the 8 KiB of headers that clients accept.
const maxStatusText = 2400

func (f *rejection) status() error {
	text := f.text
	if len(text) > maxStatusText {
		text = text[:maxStatusText] + "..."
	}
	return status.Error(f.code, validText(text))
}

func refuse(code codes.Code, format string, args ...any) error {
	return &rejection{code, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return refuse(codes.InvalidArgument, format, args...) }

// recode gives an error of one kind another code, and leaves any other as it is.
func recode(err, kind error, code codes.Code) error {
	if errors.Is(err, kind) {
		return &rejection{code, err.Error()}
	}
	return err
}

// codeOfKind holds the errors for which the usual HTTP status does not tell the code.
var codeOfKind = map[error]codes.Code{
	fault.ErrExists:     codes.AlreadyExists,
	fault.ErrNoReceiver: codes.NotFound,
	fault.ErrLeaseLost:  codes.FailedPrecondition,
	fault.ErrOverloaded: codes.ResourceExhausted,
}

var codeOfStatus = map[int]codes.Code{
	http.StatusBadRequest:            codes.InvalidArgument,
	http.StatusUnauthorized:          codes.Unauthenticated,
	http.StatusForbidden:             codes.PermissionDenied,
	http.StatusNotFound:              codes.NotFound,
	http.StatusConflict:              codes.FailedPrecondition,
	http.StatusRequestEntityTooLarge: codes.InvalidArgument,
	http.StatusUnprocessableEntity:   codes.FailedPrecondition,
	http.StatusTooManyRequests:       codes.ResourceExhausted,
	http.StatusServiceUnavailable:    codes.Unavailable,
}

func explain(ctx context.Context, err error) *rejection {
	if f, ok := errors.AsType[*rejection](err); ok {
		return &rejection{f.code, err.Error()}
	}
	for kind, code := range codeOfKind {
		if errors.Is(err, kind) {
			return &rejection{code, err.Error()}
		}
	}
	refusal := api.Explain(ctx, err)
	if code, ok := codeOfStatus[refusal.Status]; ok {
		return &rejection{code, refusal.Message}
	}
	return &rejection{codes.Internal, refusal.Message}
}

// backpressure is the title by which REST clients know that they should slow down.
const backpressure = "RESOURCE_EXHAUSTED"

var problems = map[codes.Code]api.Problem{
	codes.InvalidArgument:    {Status: http.StatusBadRequest, Title: "INVALID_ARGUMENT"},
	codes.Unauthenticated:    {Status: http.StatusUnauthorized, Title: "Unauthorized"},
	codes.PermissionDenied:   {Status: http.StatusForbidden, Title: "FORBIDDEN"},
	codes.NotFound:           {Status: http.StatusNotFound, Title: "NOT_FOUND"},
	codes.FailedPrecondition: {Status: http.StatusConflict, Title: "INVALID_STATE"},
	codes.AlreadyExists:      {Status: http.StatusConflict, Title: "ALREADY_EXISTS"},
	codes.Internal:           {Status: http.StatusInternalServerError, Title: "INTERNAL"},
	codes.ResourceExhausted:  {Status: http.StatusServiceUnavailable, Title: backpressure},
	codes.Unavailable:        {Status: http.StatusServiceUnavailable, Title: "UNAVAILABLE"},
	codes.DeadlineExceeded:   {Status: http.StatusGatewayTimeout, Title: "DEADLINE_EXCEEDED"},
}

func writeFault(w http.ResponseWriter, r *http.Request, err error) {
	f := explain(r.Context(), err)
	problem := problems[f.code]
	problem.Detail = f.text
	writeProblem(w, r, problem)
}

// writeRefusal answers for the gate.
func writeRefusal(w http.ResponseWriter, r *http.Request, refusal *api.Refusal) {
	problem := refusal.Problem()
	if refusal.RetryAfter > 0 {
		problem.Title = backpressure
	}
	writeProblem(w, r, problem)
}

func writeProblem(w http.ResponseWriter, r *http.Request, problem api.Problem) {
	problem.Type, problem.Instance = "about:blank", r.URL.EscapedPath()
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.Status)
	_ = writeJSON(w, problem) // the client has gone
}

// unlessGone drops the error of something that has been deleted.
func unlessGone(err error) error {
	if errors.Is(err, fault.ErrNotFound) {
		return nil
	}
	return err
}
