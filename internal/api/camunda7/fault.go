package camunda7

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/form"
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

func (s style) say(format string, args ...any) *rejection {
	return &rejection{style: s, message: fmt.Sprintf(format, args...)}
}

// rejection is an error that is ready to be sent.
type rejection struct {
	style
	message string
	more    object
}

func (f *rejection) Error() string { return f.message }

func (f *rejection) with(name string, v any) *rejection {
	f.more = append(f.more, field{name, v})
	return f
}

func (f *rejection) send(w http.ResponseWriter) {
	var code any
	if f.coded {
		code = 0
	}
	sendJSON(w, f.status, append(object{{"type", f.class}, {"message", f.message}, {"code", code}}, f.more...))
}

// styles says how one route reports the engine's refusals. Camunda has no
// common rule for them, and clients depend on what each route does.
type styles struct {
	missing style // fault.ErrNotFound
	invalid style // fault.ErrInvalid
	refused style // a wrong state or a failed step
	frozen  style // fault.ErrSuspended, if it is not as refused
}

func ifMissing(s style) styles { return styles{missing: s} }

// wrapped is for the routes that report whatever the engine says in one way.
var wrapped = styles{missing: restFailure, refused: restFailure}

func (s styles) explain(c *call, err error) *rejection {
	if f, ok := errors.AsType[*rejection](err); ok {
		return f
	}
	if faults, refused := errors.AsType[form.Faults](err); refused {
		return restFailure.say("Invalid value submitted for form field '%s': %v", faults[0].Field, err)
	}
	_, failed := errors.AsType[*core.Failure](err)
	switch {
	case errors.Is(err, fault.ErrLeaseLost):
		return badRest.say("%v", err)
	case failed, errors.Is(err, fault.ErrState), errors.Is(err, fault.ErrDenied):
		return cmp.Or(s.refused, engineFailure).say("%v", err)
	case errors.Is(err, fault.ErrSuspended):
		return cmp.Or(s.frozen, s.refused, style{400, "SuspendedEntityInteractionException", true}).say("%v", err)
	case errors.Is(err, fault.ErrNotFound):
		return cmp.Or(s.missing, notFound).say("%v", err)
	case errors.Is(err, fault.ErrInvalid):
		return cmp.Or(s.invalid, badRequest).say("%v", err)
	}
	refusal := api.Explain(c.ctx, err)
	refusal.SetHeaders(c.w.Header())
	return fromRefusal(refusal)
}

func fromRefusal(r *api.Refusal) *rejection {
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
	return fault.New(fault.ErrNotFound, "%s with id %s does not exist", what, id)
}

// unlessMissing drops an error that only says that something does not exist.
func unlessMissing(err error) error {
	if errors.Is(err, fault.ErrNotFound) {
		return nil
	}
	return err
}
