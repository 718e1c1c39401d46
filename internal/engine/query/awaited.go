package query

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
)

// SubscriptionCount is how much waits in the instances of one definition.
type SubscriptionCount struct {
	Definition               int64
	Process, Tenant          string
	Subscriptions, Instances int64
}

// SubscriptionCounts counts the matching subscriptions of each definition that has any, in the order of their keys.
func (s *Service) SubscriptionCounts(
	ctx context.Context, actor access.Actor, f Filter,
) (counts []SubscriptionCount, err error) {
	where, err := s.confine(subscriptions, actor, f)
	if err != nil {
		return nil, err
	}
	if where, err = s.resolve(ctx, subscriptions, where); err != nil {
		return nil, err
	}
	src := newSource(s.db.Dialect, subscriptions)
	query := "SELECT definition, process, tenant, count(*), count(DISTINCT instance)" + src.from(where) +
		" GROUP BY 1, 2, 3 ORDER BY 1"
	err = s.each(ctx, func(row db.Row) error {
		var c SubscriptionCount
		err := row.Scan(&c.Definition, &c.Process, &c.Tenant, &c.Subscriptions, &c.Instances)
		counts = append(counts, c)
		return err
	}, query, src.args...)
	return counts, err
}
