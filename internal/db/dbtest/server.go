//go:build full

package dbtest

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/potok/potok/internal/testenv"
)

// Server is a PostgreSQL server on loopback.
type Server struct {
	URL       string
	bin, dir  string
	port      int
	owner     *syscall.Credential
	keeper    *exec.Cmd
	keepAlive io.Closer
}

// NewServer starts a server for this test alone, which it may stop and start.
func NewServer(t testing.TB) *Server {
	t.Helper()
	needBinaries(t)
	s, err := launch()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = s.keepAlive.Close()
		_ = s.keeper.Wait()
	})
	return s
}

// Stop ends the server at once, as a crash would.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	if err := s.run("pg_ctl", "stop", "--mode=immediate"); err != nil {
		t.Fatal(err)
	}
}

// Start starts a stopped server and waits until it answers.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	if err := s.start(); err != nil {
		t.Fatal(err)
	}
}

// binaries returns the folder of the server's programs, or "".
func binaries() string {
	if path, err := exec.LookPath("pg_ctl"); err == nil {
		return filepath.Dir(path)
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	return ""
}

func needBinaries(t testing.TB) {
	t.Helper()
	if binaries() == "" {
		testenv.Missing(t, "PostgreSQL; install it or set POTOK_TEST_POSTGRES")
	}
}

func launch() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	s := &Server{bin: binaries(), port: listener.Addr().(*net.TCPAddr).Port}
	s.URL = fmt.Sprintf("postgres://potok@127.0.0.1:%d/postgres?sslmode=disable", s.port)
	if s.dir, err = os.MkdirTemp("", "potok-postgres-"); err != nil {
		return nil, err
	}
	if err := s.leaveRoot(); err != nil {
		return nil, err
	}
	// The keeper cleans up when its input closes, so also if this process is killed.
	s.keeper = s.command("/bin/sh", "-c", `read line; "$0" stop --mode=immediate; rm -rf "$1"`, filepath.Join(s.bin, "pg_ctl"), s.dir)
	if s.keepAlive, err = s.keeper.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.keeper.Start(); err != nil {
		return nil, err
	}
	if err := s.run("initdb", "--auth=trust", "--username=potok", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"); err != nil {
		return nil, err
	}
	_ = listener.Close()
	return s, s.start()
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

func (s *Server) start() error {
	return s.run("pg_ctl", "start", "--log=log", "-o",
		fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300", s.port))
}

func (s *Server) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "PGDATA="+filepath.Join(s.dir, "data"))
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
