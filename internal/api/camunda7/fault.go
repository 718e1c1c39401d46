package camunda7

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/runner"
)

// style is the status and Java class with which Camunda reports an error.
// Coded ones have passed through its engine, and carry the code 0.
type style struct {
	status int
	class  string
	coded  bool
}

var (
	badRequest     = style{400, "InvalidRequestException", false}
	notFound       = style{404, "InvalidRequestException", false}
	badRest        = style{400, "RestException", true}
	restNotFound   = style{404, "RestException", false}
	restFailure    = style{500, "RestException", true}
	engineFailure  = style{500, "ProcessEngineException", true}
	nullValue      = style{500, "NullValueException", true}
	nullPointer    = style{500, "NullPointerException", false}
	badUserRequest = style{400, "BadUserRequestException", true}
	badReference   = style{400, "NotFoundException", true}
	notValid       = style{400, "NotValidException", true}
	notServed      = style{501, "NotSupportedException", false}
)

func (s style) withCode() style {
	s.coded = true
	return s
}

func (s style) say(format string, args ...any) *fault {
	return &fault{style: s, message: fmt.Sprintf(format, args...)}
}

// fault is an error that is ready to be sent.
type fault struct {
	style
	message string
	more    object
}

func (f *fault) Error() string { return f.message }

func (f *fault) with(name string, v any) *fault {
	f.more = append(f.more, field{name, v})
	return f
}

func (f *fault) send(w http.ResponseWriter) {
	var code any
	if f.coded {
		code = 0
	}
	sendJSON(w, f.status, append(object{{"type", f.class}, {"message", f.message}, {"code", code}}, f.more...))
}

// styles says how one route reports the engine's refusals. Camunda has no
// common rule for them, and clients depend on what each route does.
type styles struct {
	missing style // core.ErrNotFound
	invalid style // core.ErrInvalid
	refused style // a wrong state or a failed step
	frozen  style // core.ErrSuspended, if it is not as refused
}

func ifMissing(s style) styles { return styles{missing: s} }

// wrapped is for the routes that report whatever the engine says in one way.
var wrapped = styles{missing: restFailure, refused: restFailure}

func (s styles) explain(c *call, err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	_, failed := errors.AsType[*core.Failure](err)
	switch {
	case errors.Is(err, runner.ErrLeaseLost):
		return badRest.say("%v", err)
	case failed, errors.Is(err, core.ErrState):
		return cmp.Or(s.refused, engineFailure).say("%v", err)
	case errors.Is(err, core.ErrSuspended):
		return cmp.Or(s.frozen, s.refused, style{400, "SuspendedEntityInteractionException", true}).say("%v", err)
	case errors.Is(err, core.ErrNotFound):
		return cmp.Or(s.missing, notFound).say("%v", err)
	case errors.Is(err, core.ErrInvalid):
		return cmp.Or(s.invalid, badRequest).say("%v", err)
	}
	refusal := api.Explain(c.ctx, err)
	refusal.SetHeaders(c.w.Header())
	return fromRefusal(refusal)
}

func fromRefusal(r *api.Refusal) *fault {
	class := "InvalidRequestException"
	switch {
	case r.Status == http.StatusUnauthorized:
		class = "AuthenticationException"
	case r.Status == http.StatusForbidden:
		class = "AuthorizationException"
	case r.Status >= http.StatusInternalServerError:
		class = "RestException"
	}
	return style{status: r.Status, class: class}.say("%s", r.Message)
}

// missing is the error for an id that names nothing.
func missing(what, id string) error {
	return core.Refuse(core.ErrNotFound, "%s with id %s does not exist", what, id)
}

// unlessMissing drops an error that only says that something does not exist.
func unlessMissing(err error) error {
	if errors.Is(err, core.ErrNotFound) {
		return nil
	}
	return err
}
