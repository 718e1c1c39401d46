package application

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/websocket"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda7"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// maxResponse is the size in bytes of the largest reply, which is held in memory whole.
const maxResponse = 256 << 20

// session is one thread of an application.
type session struct {
	service *Service
	link    link
	name    string
	actor   access.Actor
	// scopes are those of the invocations under way, by their numbers.
	scopes []expr.Scope
}

// serve answers frames until the connection or ctx ends. A request that has begun is finished.
func (s *session) serve(ctx context.Context) {
	for alive := true; alive; {
		interrupt := context.AfterFunc(ctx, s.link.close)
		in, err := receive(s.link)
		if !interrupt() || err != nil {
			return
		}
		switch in.Type {
		case "request":
			s.service.requests.RLock()
			alive = s.respond(context.WithoutCancel(ctx), in) == nil
			s.service.requests.RUnlock()
		case "listen":
			alive = s.service.pool.offer(ctx, newSpare(s.link, s.name, s.actor))
		default:
			alive = in.Type == "ready" && send(s.link, &outbound{Type: "ready"}, nil) == nil
		}
	}
}

// respond serves a request by the REST door.
func (s *session) respond(ctx context.Context, in *inbound) error {
	if in.Clock != nil && s.service.SetClock != nil {
		s.service.SetClock(time.UnixMilli(*in.Clock))
	}
	if in.ContentType == "" {
		in.body = camunda7.Vouch(in.body)
	}
	w, direct := &response{session: s, header: http.Header{}}, &camunda7.Direct{Application: s.name}
	ctx = camunda7.WithDirect(api.WithActor(ctx, s.actor), direct)
	ctx = engine.WithCaller(ctx,
		&engine.Caller{Application: w, Name: s.name, User: in.User, Groups: in.Groups, Committed: w.committed})
	r, err := http.NewRequestWithContext(ctx, in.Method, camunda7.Prefix+in.Path, bytes.NewReader(in.body))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", in.ContentType)
	s.service.REST.Handler.ServeHTTP(w, r)
	if w.body.Len() > maxResponse {
		return send(s.link, &outbound{Type: "response", Status: http.StatusBadRequest},
			fmt.Appendf(nil, "the result is over the limit of %d MiB; read it with listPage", maxResponse>>20))
	}
	out := &outbound{
		Type: "response", Status: cmp.Or(w.status, http.StatusOK), Location: w.header.Get("Location"),
		Warnings: w.header.Values("Potok-Warning"), Kind: kindOf(direct.Cause), Instances: w.instances,
	}
	out.Succeeded = out.Status < http.StatusMultipleChoices
	if thrown, ok := errors.AsType[*expr.Exception](direct.Cause); ok && thrown.Origin == s {
		out.Exception = thrown.Number
	}
	return send(s.link, out, w.body.Bytes())
}

// kindOf tells what REST's statuses do not, since those differ from route to route.
func kindOf(err error) string {
	_, failed := errors.AsType[*core.Failure](err)
	switch {
	case failed:
		return "failure"
	case errors.Is(err, engine.ErrOutdated):
		return "conflict"
	case errors.Is(err, fault.ErrSuspended):
		return "suspended"
	case errors.Is(err, fault.ErrNotFound):
		return "missing"
	}
	return ""
}

// response gathers the reply to a request, and runs the Java code that the request needs.
type response struct {
	session *session
	header  http.Header
	status  int
	body    bytes.Buffer

	// mu is for a request that steps several trees at once.
	mu        sync.Mutex
	instances []int64
}

func (w *response) Header() http.Header    { return w.header }
func (w *response) WriteHeader(status int) { w.status = status }

func (w *response) Write(p []byte) (int, error) {
	if w.body.Len() > maxResponse {
		return len(p), nil
	}
	return w.body.Write(p)
}

func (w *response) committed(root int64) {
	const enough = 100 // for a line in a log
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.instances) < enough && !slices.Contains(w.instances, root) {
		w.instances = append(w.instances, root)
	}
}

func (w *response) Invoke(ctx context.Context, in expr.Invocation) (expr.Reply, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.session.Invoke(ctx, in)
}

// Invoke implements [runner.Application].
func (s *session) Invoke(ctx context.Context, in expr.Invocation) (reply expr.Reply, err error) {
	outer, inTurn := len(s.scopes), false
	defer func() {
		if s.scopes = s.scopes[:outer]; !inTurn { // also after a panic, it is not known whose turn it is
			s.link.close()
		}
	}()
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, s.link.close)()
	}
	result, refused, err := s.converse(ctx, s.invocation(in))
	switch inTurn = err == nil; {
	case ctx.Err() != nil && err != nil:
		return reply, context.Cause(ctx)
	case errors.Is(err, errMalformed), errors.Is(err, websocket.ErrFrameTooLarge):
		return reply, &expr.Exception{Text: err.Error()}
	case err != nil:
		return reply, fault.New(fault.ErrNoApplication, "the connection to the application %q ended while its code ran",
			s.name)
	case refused != nil:
		return reply, &expr.Exception{Text: refused.Error()}
	case result.Failure != nil:
		result.Failure.Origin = s
		return reply, result.Failure
	}
	reply = expr.Reply{Value: result.Value.Value, Declined: result.Declined, Variables: value.Vars{}}
	if in.Want == expr.WantJSON {
		reply.Value = value.Raw(reply.Value.JSON).WithDates(result.Dates)
	}
	for _, item := range result.Items {
		reply.Items = append(reply.Items, item.Value)
	}
	for name, v := range result.Variables {
		reply.Variables[name] = v.Value
	}
	return reply, nil
}

func (s *session) invocation(in expr.Invocation) *outbound {
	out := &outbound{Type: "invoke", Call: in.Call}
	for _, argument := range in.Arguments {
		out.Arguments = append(out.Arguments, camunda7.Variable{Value: argument})
	}
	for _, scope := range in.Scopes {
		out.Scopes = append(out.Scopes, s.open(scope))
	}
	if len(in.Scopes) == 0 {
		out.Scopes = []description{describeVariables(in.Variables, in.Context)}
	} else {
		c := in.Scopes[0].Context()
		out.User, out.Groups = c.User, c.Groups
	}
	return out
}

// converse sends an invocation, and serves its code until that has a result.
// refused is the first of the code's changes that could not be made.
func (s *session) converse(ctx context.Context, invocation *outbound) (result *inbound, refused, err error) {
	for err = s.sendScopes(ctx, invocation); err == nil; {
		if result, err = receive(s.link); err != nil {
			break
		}
		for _, write := range result.Writes {
			refused = cmp.Or(refused, s.write(write))
		}
		switch result.Type {
		case "result":
			return result, refused, nil
		case "ask":
			err = s.sendScopes(ctx, s.answer(result.Question))
		case "request":
			err = s.respond(ctx, result)
		default:
			err = fmt.Errorf("%w: a frame of the type %.50q", errMalformed, result.Type)
		}
	}
	return nil, nil, err
}

// sendScopes sends a frame that may describe scopes.
func (s *session) sendScopes(ctx context.Context, out *outbound) error {
	if err := s.showOldIDs(ctx, out.Scopes); err != nil {
		return err
	}
	return send(s.link, out, nil)
}
