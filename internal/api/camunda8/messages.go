package camunda8

import (
	"context"
	"slices"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/engine"
)

func readMessage(r *wire.Publish) (m engine.Message, err error) {
	m = engine.Message{Name: r.Name, Key: r.CorrelationKey}
	m.Tenant, m.Variables, err = readInput(r.Tenant, r.Variables)
	return m, err
}

// PublishMessage delivers a message, and keeps it for its time to live.
func (g *Gateway) PublishMessage(ctx context.Context, r *wire.Publish) (*wire.Sent, error) {
	m, err := readMessage(r)
	if err != nil {
		return nil, err
	}
	m.ID, m.TTL = r.Id, max(millis(r.TimeToLive), 0)
	sent, err := g.engine.Publish(ctx, api.Actor(ctx), m)
	return &wire.Sent{Key: sent.Key, Tenant: tenantID(m.Tenant)}, err
}

// correlate delivers a message now or never. Of several receivers it returns
// one that the message started, if there is one.
func (g *Gateway) correlate(ctx context.Context, r *wire.Publish) (engine.DeliveryRecord, error) {
	m, err := readMessage(r)
	if err != nil {
		return engine.DeliveryRecord{}, err
	}
	m.Required = true
	sent, err := g.engine.Publish(ctx, api.Actor(ctx), m)
	if err != nil {
		return engine.DeliveryRecord{}, err
	}
	started := slices.IndexFunc(sent.Deliveries, func(d engine.Delivery) bool { return d.Started != nil })
	return sent.Deliveries[max(started, 0)].Delivery, nil
}

// BroadcastSignal sends a signal to all that wait for it in one tenant.
func (g *Gateway) BroadcastSignal(ctx context.Context, r *wire.Broadcast) (*wire.Sent, error) {
	tenant, variables, err := readInput(r.Tenant, r.Variables)
	if err != nil {
		return nil, err
	}
	key, err := g.engine.Broadcast(ctx, api.Actor(ctx),
		engine.Signal{Name: r.Name, Tenants: []string{tenant}, Variables: variables})
	return &wire.Sent{Key: key, Tenant: tenantID(tenant)}, err
}
