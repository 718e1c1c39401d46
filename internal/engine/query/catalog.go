package query

import (
	"context"
	"errors"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

// Resource returns a deployed file with its Data, or fault.ErrNotFound.
func (s *Service) Resource(ctx context.Context, actor access.Actor, key int64) (store.Resource, error) {
	r, err := s.Resources.Get(ctx, actor, key)
	if err != nil {
		return r, err
	}
	err = s.db.QueryRow(ctx, "SELECT data FROM potok_resources WHERE key = $1", key).Scan(&r.Data)
	if errors.Is(err, db.ErrNoRows) {
		err = fault.New(fault.ErrNotFound, "resource %d does not exist", key)
	}
	return r, err
}
