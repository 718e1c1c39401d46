package server

import (
	"context"
	"fmt"
	"time"

	"github.com/potok/potok/internal/desk/sla"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/ops"
)

func (s *Server) openEngine(ctx context.Context) error {
	c := &s.config
	zone, err := time.LoadLocation(c.TimeZone)
	if err != nil {
		return fmt.Errorf("--time-zone takes a name such as Europe/Berlin: %w", err)
	}
	s.engine, err = engine.Open(ctx, s.db, engine.Options{
		Now: s.clock.now, Location: zone, Logger: s.log, NoScripts: c.NoScripts, NoTimers: c.NoTimers,
		Calendar: sla.Finder(s.db), Tracer: s.tracer,
		Retention: ops.Retention{MaxAge: time.Duration(c.Retention), Cleanup: c.HistoryCleanup},
	})
	if err == nil {
		s.onClose(s.engine.Close)
	}
	return err
}
