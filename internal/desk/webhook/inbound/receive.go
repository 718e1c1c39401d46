package inbound

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/rules"
	"github.com/potok/potok/internal/desk/webhook"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/idempotency"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

const (
	// MaxBody is the largest delivery.
	MaxBody = 1 << 20
	// tolerance is how far a signature's time may be from now.
	tolerance = 5 * time.Minute
	// messageLife is how long a message waits for a process that is not there yet.
	messageLife = time.Hour
)

// Receipt is the answer to a delivery.
type Receipt struct {
	// Outcome is started, opened, sent, ignored or duplicate.
	Outcome  string `json:"outcome"`
	Instance int64  `json:"instance,omitempty"`
	Ticket   int64  `json:"ticket,omitempty"`
}

// Receive does what a delivery to the webhook with an id asks for, once.
func (s *Service) Receive(id string, r *http.Request) (receipt Receipt, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return receipt, err
	}
	w, err := s.authenticate(id, r, body)
	if err != nil {
		return receipt, err
	}
	d := delivery{Service: s, InboundWebhook: w, env: expr.Static{
		Vars: scopeOf(r, body), Time: s.Engine.Now(), Rand: rand.Uint64,
	}}
	wanted, own := d.evaluate(w.Condition, "true"), d.evaluate(w.DeliveryID, "null")
	if yes, _ := wanted.AsBool(); !yes || d.err != nil {
		return Receipt{Outcome: "ignored"}, d.err
	}
	query := d.env.Vars["query"].String()
	given := cmp.Or(own.String(), r.Header.Get("Webhook-Id"), r.Header.Get("Idempotency-Key"),
		r.Header.Get("X-GitHub-Delivery"), query+string(body))
	d.key = fmt.Sprintf("%s %x", w.ID, sha256.Sum256([]byte(given)))
	var failure error
	first, err := s.Requests.Do(r.Context(), idempotency.Request{Address: Prefix, Key: d.key},
		func(ctx context.Context) idempotency.Outcome {
			if receipt, failure = d.act(ctx); failure != nil {
				return idempotency.Outcome{}
			}
			reply, _ := json.Marshal(receipt) // it is text and numbers
			return idempotency.Outcome{Done: true, Reply: reply}
		})
	if first != nil || errors.Is(err, idempotency.ErrLost) {
		_ = json.Unmarshal(first, &receipt) // after a crash only the outcome is known
		receipt.Outcome, err = "duplicate", nil
	}
	return receipt, cmp.Or(err, failure)
}

// authenticate takes the secret itself, or a signature as Standard Webhooks or GitHub make one.
func (s *Service) authenticate(id string, r *http.Request, body []byte) (w InboundWebhook, err error) {
	refused := fault.New(fault.ErrUnauthenticated, "the webhook does not exist, is switched off, or has another secret")
	var key, settings string
	err = s.Engine.DB.QueryRow(r.Context(), "SELECT secret, body FROM potok_inbound_webhooks WHERE id = $1", id).
		Scan(&key, &settings)
	if errors.Is(err, db.ErrNoRows) {
		return w, refused
	}
	if err == nil {
		key, err = s.Keys.Decrypt(key)
	}
	if err = cmp.Or(err, json.Unmarshal([]byte(settings), &w)); err != nil {
		return w, err
	}
	is := func(want string) func(string) bool {
		return func(got string) bool { return hmac.Equal([]byte(got), []byte(want)) }
	}
	timestamp := r.Header.Get("Webhook-Timestamp")
	seconds, _ := strconv.ParseInt(timestamp, 10, 64) // anything else is long ago
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(body)
	ok := is(key)(r.URL.Query().Get("secret")) || is("Bearer "+key)(r.Header.Get("Authorization")) ||
		is("sha256="+hex.EncodeToString(mac.Sum(nil)))(r.Header.Get("X-Hub-Signature-256")) ||
		time.Since(time.Unix(seconds, 0)).Abs() <= tolerance &&
			slices.ContainsFunc(strings.Fields(r.Header.Get("Webhook-Signature")),
				is(webhook.Sign(key, r.Header.Get("Webhook-Id"), timestamp, body)))
	if !ok || w.Disabled {
		return w, refused
	}
	return w, nil
}

// scopeOf is what expressions see of a request, which is not its credentials.
func scopeOf(r *http.Request, body []byte) value.Vars {
	members := func(all map[string][]string, name func(string) string, without ...string) value.Value {
		vars := value.Vars{}
		for key, values := range all {
			if !slices.Contains(without, key) {
				vars[name(key)] = value.Text(strings.Join(values, ", "))
			}
		}
		return vars.Object()
	}
	same := func(name string) string { return name }
	text := strings.ToValidUTF8(strings.TrimPrefix(string(body), "\uFEFF"), "\uFFFD")
	var content value.Value
	if json.Unmarshal([]byte(text), &content) != nil {
		content = value.Text(text)
		if form, err := url.ParseQuery(text); err == nil &&
			strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
			content = members(form, same)
		}
	}
	return value.Vars{"body": content, "query": members(r.URL.Query(), same, "secret"),
		"headers": members(r.Header, strings.ToLower, "Authorization", "Cookie")}
}

// delivery is one request that has been let in.
type delivery struct {
	*Service
	InboundWebhook
	env expr.Static
	key string
	// err is the first expression that failed.
	err error
}

func (d *delivery) evaluate(source, otherwise string) (v value.Value) {
	p, err := compile(source, otherwise)
	if err == nil {
		v, err = p.Eval(d.env)
	}
	if err != nil && d.err == nil {
		d.err = fault.New(fault.ErrInvalid, "%.200s: %v", source, err)
	}
	return v
}

func (d *delivery) act(ctx context.Context) (Receipt, error) {
	mapped, key := d.evaluate(d.Mapping, "body"), d.evaluate(d.Key, "null").String()
	vars, isContext := mapped.AsMap()
	switch {
	case d.err != nil:
		return Receipt{}, d.err
	case !isContext && mapped.String() != "":
		return Receipt{}, fault.New(fault.ErrInvalid,
			"the delivery must be a JSON object, or the webhook's mapping must give one")
	case key == "" && strings.TrimSpace(d.Key) != "":
		return Receipt{}, fault.New(fault.ErrInvalid, "the webhook's key %.200s gives no value for this delivery",
			d.Key)
	}
	actor := access.Actor{Roles: map[string][]access.Role{d.Tenant: {access.Administrator}}}
	switch d.Action {
	case "start":
		started, err := d.Engine.Start(ctx, actor,
			engine.Start{Ref: engine.Ref{Tenant: d.Tenant, ID: d.Target}, BusinessKey: key,
				Data: core.Data{Variables: vars}, IdempotencyKey: d.key})
		return Receipt{Outcome: "started", Instance: started.Key}, err
	case "message":
		_, err := d.Engine.Publish(ctx, actor, engine.Message{Tenant: d.Tenant, Name: d.Target, Key: key,
			Data: core.Data{Variables: vars}, TTL: messageLife, IdempotencyKey: d.key})
		return Receipt{Outcome: "sent"}, err
	case "ticket-message":
		return Receipt{Outcome: "sent"}, d.Desk.SendMessage(ctx, actor, d.Tenant, key,
			desk.TicketMessage{Name: d.Target, Variables: vars})
	}
	fields, _ := vars["fields"].AsMap()
	t, err := d.Desk.CreateTicket(ctx, actor, d.Tenant,
		desk.NewTicket{Type: d.Target, Title: cmp.Or(vars["title"].String(), d.Name),
			Description: vars["description"].String(), Requester: vars["requester"].String(), Fields: fields,
			Priority: desk.Priority(rules.Priority(vars["priority"].String()))})
	if err != nil {
		return Receipt{}, err
	}
	return Receipt{Outcome: "opened", Ticket: t.Number}, nil
}
