package server

import (
	"context"

	"github.com/potok/potok/internal/auth/ldapsync"
)

func openLDAP(ctx context.Context, s *Server) (err error) {
	if s.LDAP, err = ldapsync.Open(ctx, s.db, s.Auth, s.keys, s.log); err == nil {
		s.background(s.LDAP.Run)
	}
	return err
}
