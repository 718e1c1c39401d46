package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

// engineRecords is the engine as an [auth.Holder].
type engineRecords struct{ engine *engine.Engine }

func (r engineRecords) Release(ctx context.Context, _ access.Actor, name, former string) error {
	if err := r.engine.ReplaceUser(ctx, name, former); err != nil || former != auth.Erased {
		return err
	}
	return store.RenameActor(ctx, r.engine.DB, name, former)
}

func (engineRecords) Disown(ctx context.Context, tx db.Tx, name, former string) error {
	if err := store.RenameUploader(ctx, tx, name, former); err != nil {
		return err
	}
	if err := store.RenameStarter(ctx, tx, name, former); err != nil || former != auth.Erased {
		return err
	}
	return ops.RenameCreator(ctx, tx, name, former)
}

func (engineRecords) OpenWork(ctx context.Context, r db.Reader, name string) (string, error) {
	tasks, err := store.OpenTasksOf(ctx, r, name)
	if len(tasks) == 0 {
		return "", err
	}
	return fmt.Sprintf("user task %d", tasks[0]), nil
}

// checkAssignee holds a ticket's task to the desk's rule at the engine's doors too.
func (s *Server) checkAssignee(ctx context.Context, tenant, businessKey, user string) (string, error) {
	name, err := s.Desk.CheckTaskAssignee(ctx, tenant, businessKey, user)
	if errors.Is(err, fault.ErrInvalid) {
		err = fault.New(fault.ErrInvalid, "%v", err)
	}
	return name, err
}

// emptyTenant removes what the engine holds for a workspace that is being deleted.
func (s *Server) emptyTenant(ctx context.Context, tenant string) error {
	if err := s.Engine.DeleteTenant(ctx, tenant); err != nil {
		return err
	}
	return errors.Join(s.Ops.ForgetTenant(ctx, tenant), s.forgetSteps(ctx, tenant))
}
