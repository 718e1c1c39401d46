package server

import (
	"context"

	"github.com/potok/potok/internal/desk/transfer"
)

// openTransfer follows openMail.
func openTransfer(_ context.Context, s *Server) error {
	s.Transfer = &transfer.Service{Desk: s.Desk, Auth: s.Auth, Mail: s.Mail, Notices: s.Notices, Engine: s.Engine}
	return nil
}
