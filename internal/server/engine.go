package server

import "context"

func (s *Server) openEngine(context.Context) error { return nil }
