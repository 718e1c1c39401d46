package ops

import (
	"context"
	_ "embed"
	"strconv"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

//go:embed items.sql
var itemsSchema string

func addItem(b *db.Batch, operation int64, t target) {
	b.Exec(`INSERT INTO potok_operation_items (operation, target, instance, root, tenant, state, tried)
		VALUES ($1, $2, $3, $4, $5, $6, 0)`, operation, t.key, t.instance, t.root, t.tenant, string(query.ItemOpen))
}

func (s *Service) settleItem(b *db.Batch, operation int64, t target, o outcome) {
	state := query.ItemDone
	if o.skipped {
		state = query.ItemSkipped
	} else if o.failure != "" {
		state = query.ItemFailed
	}
	b.Exec("UPDATE potok_operation_items SET state = $3, tried = $4, failure = $5 "+
		"WHERE operation = $1 AND target = $2",
		operation, t.key, string(state), s.opts.Now().UnixMilli(), o.failure)
}

// Pause holds a running operation after the batch that is under way, or lets it go on. An operation that has ended
// is refused with fault.ErrState.
func (s *Service) Pause(ctx context.Context, actor access.Actor, key int64, paused bool) error {
	o, err := s.Get(ctx, actor, key)
	if err != nil {
		return err
	}
	action := "resume-operation"
	if paused {
		action = "pause-operation"
	}
	defer s.nudge()
	return s.db.Write(ctx, func(tx db.Tx) error {
		n, err := tx.Exec(ctx, "UPDATE potok_operations SET paused = $2 WHERE key = $1 AND state = $3",
			key, paused, string(Running))
		if err != nil {
			return err
		}
		if n == 0 {
			return fault.New(fault.ErrState, "operation %d has already ended", key)
		}
		return s.audit(ctx, tx, actor, o.Tenants, action, strconv.FormatInt(key, 10))
	})
}

// nudge has this node look for operations now.
func (s *Service) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Relocation moves every token at one element to another.
type Relocation struct {
	From string `cbor:"1,keyasint"`
	To   string `cbor:"2,keyasint"`
}

// relocate returns the moves for the tokens that an instance has now, or errGone if it has none to move.
func (s *Service) relocate(ctx context.Context, instance int64, relocations []Relocation) ([]core.Move, error) {
	tokens, err := s.queries.Elements.List(ctx, access.System,
		query.And(query.Eq("instance", instance), query.Eq("state", core.Active)))
	if err != nil {
		return nil, err
	}
	var removals, starts []core.Move
	for _, t := range tokens {
		if t.Node == nil || t.Node.Outer() != t.Node { // an item of a loop moves with the whole loop
			continue
		}
		element, before := t.Element, len(starts)
		if t.Node.IsBody() {
			element = t.Node.Inner.ID
		}
		for _, r := range relocations {
			if r.From == element {
				starts = append(starts, core.Move{Kind: core.StartBefore, Element: r.To})
			}
		}
		if len(starts) > before {
			removals = append(removals, core.Move{Kind: core.Withdraw, Token: t.Key})
		}
	}
	if len(starts) == 0 {
		return nil, errGone
	}
	return append(removals, starts...), nil
}
