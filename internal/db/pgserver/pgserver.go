//go:build unix

// Package pgserver runs a private PostgreSQL from the installed binaries, for
// tests and benchmarks.
package pgserver

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// ErrMissing means that PostgreSQL's server programs were not found.
var ErrMissing = errors.New("PostgreSQL is not installed: pg_ctl is neither on PATH nor under /usr/lib/postgresql")

// Options are the settings of [Launch].
type Options struct {
	// Dir keeps the data between runs. Without it they are removed at the end.
	Dir string
	// Settings are the server's parameters, as name=value.
	Settings []string
}

// Server listens on loopback. It ends with this process, however that ends.
type Server struct {
	port      int
	bin, dir  string
	settings  []string
	owner     *syscall.Credential
	keeper    *exec.Cmd
	keepAlive io.Closer
}

// Launch starts a server and waits until it answers.
func Launch(opts Options) (*Server, error) {
	s, err := reserve(opts)
	if err != nil {
		return nil, err
	}
	if err := s.prepare(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// reserve gives a server its folder.
func reserve(opts Options) (_ *Server, err error) {
	s := &Server{bin: binaries(), dir: opts.Dir, settings: opts.Settings}
	if s.bin == "" {
		return nil, ErrMissing
	}
	cleanUp := `"$0" stop --mode=fast`
	if s.dir == "" {
		cleanUp = `"$0" stop --mode=immediate; rm -rf "$1"`
		s.dir, err = os.MkdirTemp("", "potok-postgres-")
	} else {
		err = os.MkdirAll(s.dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	if err := s.leaveRoot(); err != nil {
		return nil, err
	}
	// The keeper cleans up when its input closes, so also if this process is killed.
	s.keeper = s.command("/bin/sh", "-c", "read line; "+cleanUp, filepath.Join(s.bin, "pg_ctl"), s.dir)
	if s.keepAlive, err = s.keeper.StdinPipe(); err != nil {
		return nil, err
	}
	return s, s.keeper.Start()
}

func (s *Server) prepare() error {
	if _, err := os.Stat(s.Data()); err != nil {
		if err := s.run("initdb", "--auth=trust", "--username=potok", "--encoding=UTF8", "--locale=C.UTF-8",
			"--no-sync"); err != nil {
			return err
		}
	}
	return s.Start()
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// Addr returns the host and port. The superuser is "potok" and has no password.
func (s *Server) Addr() string { return fmt.Sprintf("127.0.0.1:%d", s.port) }

// URL returns the address of a database.
func (s *Server) URL(database string) string {
	return "postgres://potok@" + s.Addr() + "/" + database + "?sslmode=disable"
}

// Data returns the server's data folder.
func (s *Server) Data() string { return filepath.Join(s.dir, "data") }

// PID returns the process whose children do all the server's work.
func (s *Server) PID() (int, error) {
	text, err := os.ReadFile(filepath.Join(s.Data(), "postmaster.pid"))
	if err != nil {
		return 0, err
	}
	first, _, _ := strings.Cut(string(text), "\n")
	return strconv.Atoi(first)
}

// Crash ends the server at once. [Server.Start] brings it back on the same port.
func (s *Server) Crash() error { return s.run("pg_ctl", "stop", "--mode=immediate") }

// Replicate makes a replica of the server as it is now, which gets no later commit.
func (s *Server) Replicate() error {
	return s.run("pg_basebackup", "--dbname="+s.URL("postgres"), "--pgdata=replica", "--checkpoint=fast", "--no-sync")
}

// FailOver crashes the server, and promotes that replica in its place.
func (s *Server) FailOver() error {
	if err := s.Crash(); err != nil {
		return err
	}
	swap := s.command("/bin/sh", "-c", "rm -rf data && mv replica data && touch data/standby.signal")
	if err := swap.Run(); err != nil {
		return err
	}
	if err := s.Start(); err != nil {
		return err
	}
	return s.Promote()
}

// Start starts a stopped server and waits until it answers.
func (s *Server) Start() (err error) {
	if s.port == 0 {
		if s.port, err = freePort(); err != nil {
			return err
		}
	}
	settings := append([]string{"listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300"},
		s.settings...)
	return s.run("pg_ctl", "start", "--timeout=300", "--log=log", "-o",
		fmt.Sprintf("-p %d -c %s", s.port, strings.Join(settings, " -c ")))
}

// Close ends the server for good.
func (s *Server) Close() {
	_ = s.keepAlive.Close()
	_ = s.keeper.Wait() // fails if the server had already stopped
}

// binaries returns the folder of the server's programs, or "".
func binaries() string {
	if path, err := exec.LookPath("pg_ctl"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil { // not all of the programs may be linked
			return filepath.Dir(path)
		}
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	return ""
}

// leaveRoot hands the server to "nobody", because PostgreSQL refuses to run as root.
func (s *Server) leaveRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

func (s *Server) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "PGDATA="+s.Data())
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Setpgid: true}
	return cmd
}

func (s *Server) run(program string, args ...string) error {
	if out, err := s.command(filepath.Join(s.bin, program), args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, out, log)
	}
	return nil
}
