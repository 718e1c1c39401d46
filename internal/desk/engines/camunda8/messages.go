package camunda8

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/desk/engines"
	"github.com/potok/potok/internal/desk/outbox"
)

// receipt says when a message was published, and its key if a reply has told that.
type receipt struct {
	published time.Time
	key       string
}

func (r receipt) String() string { return fmt.Sprint(r.published.UnixMilli(), " ", r.key) }

func readReceipt(text string) receipt {
	at, key, _ := strings.Cut(text, " ")
	millis, _ := strconv.ParseInt(at, 10, 64) // no receipt is as good as a very old one
	return receipt{time.UnixMilli(millis), key}
}

// publish has the engine buffer a row's variables as a message. A repeated id gives no key, and no error.
func (e *Engine) publish(ctx context.Context, name, correlationKey, id string, r outbox.Row) (key string, err error) {
	var reply struct{ MessageKey string }
	err = e.Call(ctx, "POST /messages/publication", e.inTenant(object{"name": name, "correlationKey": correlationKey,
		"messageId": id, "timeToLive": r.Life.Milliseconds(), "variables": r.Variables.Object()}), &reply)
	if errors.Is(err, engines.ErrExists) {
		return "", nil
	}
	return reply.MessageKey, err
}

// Send publishes a message whose correlation key is the ticket's id. The engine does not tell
// whether it arrives, so later calls look for it among the correlated ones. If it is not there
// when it has left the engine's buffer, it is unheard, and a further call publishes it anew.
func (e *Engine) Send(ctx context.Context, r outbox.Row) (string, error) {
	last := readReceipt(r.Receipt)
	if r.Attempts > 1 {
		key, err := e.correlated(ctx, r, last.key)
		if err != nil {
			return r.Receipt, err
		}
		if key != "" {
			return receipt{last.published, key}.String(), nil
		}
	}
	searchLag := r.Life / 3
	switch {
	case r.Receipt != "" && time.Since(last.published) < r.Life+searchLag:
		return r.Receipt, outbox.ErrBuffered
	case r.Receipt != "":
		return "", outbox.ErrUnheard
	}
	key, err := e.publish(ctx, r.Message, r.Ticket, fmt.Sprint("potok-", r.ID), r)
	if err != nil {
		return "", err
	}
	return receipt{time.Now(), key}.String(), outbox.ErrBuffered
}

// correlated returns the key of the row's message, if a process has taken it. With no key to
// look for, that is the first one after the last that was delivered: messages with one correlation
// key share a partition, so their keys grow.
func (e *Engine) correlated(ctx context.Context, r outbox.Row, key string) (string, error) {
	type correlation struct {
		MessageKey      string
		CorrelationTime time.Time
	}
	const clockError = time.Hour
	all, err := search[correlation](ctx, e, "/correlated-message-subscriptions/search",
		object{"correlationKey": r.Ticket, "messageName": r.Message})
	slices.SortFunc(all, func(a, b correlation) int { return compareKeys(a.MessageKey, b.MessageKey) })
	earlier := readReceipt(r.EarlierReceipt).key
	for _, c := range all {
		recent := compareKeys(c.MessageKey, earlier) > 0 && c.CorrelationTime.After(r.Created.Add(-clockError))
		if c.MessageKey == key || key == "" && recent {
			return c.MessageKey, nil
		}
	}
	return "", err
}
