package camunda8

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
)

// countSubscriptions tells the connector runtime which versions of a process still wait for messages.
func (c *call) countSubscriptions(subscriptions source[core.Subscription]) (any, error) {
	var r struct {
		Filter any
		Page   struct {
			Limit *int
			After string
		}
	}
	if err := c.readStrictly(&r); err != nil {
		return nil, err
	}
	f, err := subscriptions.columns.filters().read(r.Filter)
	if err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	limit := *cmp.Or(r.Page.Limit, new(query.DefaultLimit))
	if limit < 0 || limit > query.MaxLimit {
		return nil, invalid("page: the limit is from 0 to %d, not %d", query.MaxLimit, limit)
	}
	after, err := readKeyCursor(r.Page.After)
	if err != nil {
		return nil, err
	}
	counts, err := c.query.SubscriptionCounts(c.ctx, c.actor, query.And(subscriptions.base, f))
	page := object{
		"totalItems": min(len(counts), maxTotal), "hasMoreTotalItems": len(counts) > maxTotal,
		"startCursor": nil, "endCursor": nil,
	}
	counts = slices.DeleteFunc(counts, func(n query.SubscriptionCount) bool { return n.Definition <= after })
	if counts = counts[:min(limit, len(counts))]; len(counts) > 0 {
		page["startCursor"] = keyCursor(counts[0].Definition)
		page["endCursor"] = keyCursor(counts[len(counts)-1].Definition)
	}
	return object{"page": page, "items": each(counts, func(n query.SubscriptionCount) object {
		return object{
			"processDefinitionKey": key(n.Definition), "processDefinitionId": n.Process, "tenantId": tenantID(n.Tenant),
			"activeSubscriptions": n.Subscriptions, "processInstancesWithActiveSubscriptions": n.Instances,
		}
	})}, err
}

// keyCursor is in base64, which clients check.
func keyCursor(key int64) string {
	return base64.StdEncoding.EncodeToString(strconv.AppendInt(nil, key, 10))
}

func readKeyCursor(cursor string) (int64, error) {
	if cursor == "" {
		return 0, nil
	}
	text, undecoded := base64.StdEncoding.DecodeString(cursor)
	key, err := readKey(string(text))
	if undecoded != nil || err != nil {
		return 0, invalid("page: %.40q is not the endCursor of an earlier page", cursor)
	}
	return key, nil
}
