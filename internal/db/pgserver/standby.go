//go:build unix

package pgserver

import "os"

// Standby starts a server that streams this one's log.
func (s *Server) Standby() (*Server, error) {
	standby, err := reserve(Options{Settings: s.settings})
	if err != nil {
		return nil, err
	}
	if err := standby.Follow(s); err != nil {
		standby.Close()
		return nil, err
	}
	return standby, nil
}

// Follow replaces the data of a stopped server, and starts it as a standby of another.
func (s *Server) Follow(primary *Server) error {
	if err := os.RemoveAll(s.Data()); err != nil {
		return err
	}
	if err := s.run("pg_basebackup", "--dbname="+primary.URL("postgres"), "--pgdata=data", "--write-recovery-conf",
		"--checkpoint=fast", "--no-sync", "--no-manifest"); err != nil {
		return err
	}
	return s.Start()
}

// Promote makes a standby a primary.
func (s *Server) Promote() error { return s.run("pg_ctl", "promote") }
