package server

import "github.com/potok/potok/internal/db"

// DatabaseOf returns the connections that a server itself uses.
func DatabaseOf(s *Server) *db.DB { return s.db }
