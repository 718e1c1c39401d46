package camunda8

import (
	"encoding/json"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/value"
)

// correlationKey is text or a number, as the key that a model waits for is.
type correlationKey string

func (k *correlationKey) UnmarshalJSON(data []byte) error {
	if v := value.Raw(data); v.IsNumber() {
		*k = correlationKey(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(k))
}

type messageBody struct {
	Name, MessageID, TenantID string
	CorrelationKey            correlationKey
	TimeToLive                int64
	Variables                 document
}

func (m messageBody) wire() *wire.Publish {
	return &wire.Publish{
		Name: m.Name, CorrelationKey: string(m.CorrelationKey), Id: m.MessageID, Tenant: m.TenantID,
		TimeToLive: m.TimeToLive, Variables: string(m.Variables),
	}
}

func (g *Gateway) messageRoutes() map[string]route {
	subscriptions := source[core.Subscription]{records: g.query.Subscriptions, base: query.Eq("kind", "message"),
		show: showSubscription,
		columns: placed(columns{
			"messageSubscriptionKey": numberColumn("key"), "messageName": textColumn("name"),
			"correlationKey": textColumn("correlationKey"), "lastUpdatedDate": timeColumn("created"),
			// A subscription that has ended is not kept, so it cannot be asked for.
			"messageSubscriptionState": {"kind",
				choice(map[string]query.Filter{"CREATED": query.And(), "MIGRATED": nothing})},
		})}
	deliveries := source[engine.DeliveryRecord]{records: g.query.Deliveries, show: showDelivery,
		columns: placed(columns{
			"messageKey": numberColumn("message"), "subscriptionKey": numberColumn("subscription"),
			"messageName":    textColumn("name"),
			"correlationKey": textColumn("correlationKey"), "correlationTime": timeColumn("time"),
		})}
	return map[string]route{
		"POST /messages/publication": with(func(c *call, body messageBody) (any, error) {
			sent, err := g.PublishMessage(c.ctx, body.wire())
			return object{"messageKey": key(sent.GetKey()), "tenantId": sent.GetTenant()}, err
		}),
		"POST /messages/correlation": with(func(c *call, body messageBody) (any, error) {
			to, err := g.correlate(c.ctx, body.wire())
			return object{
				"messageKey": key(to.Message), "processInstanceKey": key(to.Instance), "tenantId": tenantID(to.Tenant),
			}, err
		}),
		"POST /signals/broadcast": with(func(c *call, body struct {
			SignalName, TenantID string
			Variables            document
		}) (any, error) {
			sent, err := g.BroadcastSignal(c.ctx,
				&wire.Broadcast{Name: body.SignalName, Tenant: body.TenantID, Variables: string(body.Variables)})
			return object{"signalKey": key(sent.GetKey()), "tenantId": sent.GetTenant()}, err
		}),
		"POST /process-definitions/statistics/message-subscriptions": func(c *call) (any, error) {
			return c.countSubscriptions(subscriptions)
		},
		"POST /message-subscriptions/search":            subscriptions.search,
		"POST /correlated-message-subscriptions/search": deliveries.search,
	}
}

func showSubscription(_ *call, s core.Subscription) object {
	return located(s.Place, object{
		"messageSubscriptionKey": key(s.Key), "messageSubscriptionState": "CREATED", "lastUpdatedDate": date(s.Created),
		"messageName": s.Name, "correlationKey": optional(s.CorrelationKey),
	})
}

func showDelivery(_ *call, d engine.DeliveryRecord) object {
	place := core.Place{
		Instance: d.Instance, Root: d.Root, Token: d.Token, Element: d.Element, Definition: d.Definition,
		Process: d.Process, Tenant: d.Tenant,
	}
	return located(place, object{
		"messageKey": key(d.Message), "subscriptionKey": key(d.Subscription), "messageName": d.Name,
		"correlationKey": d.CorrelationKey, "correlationTime": date(d.Time), "partitionId": partition,
	})
}
