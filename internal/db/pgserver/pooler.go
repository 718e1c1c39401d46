//go:build unix

package pgserver

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// ErrNoPooler means that PgBouncer was not found.
var ErrNoPooler = errors.New("PgBouncer is not installed: it is neither on PATH nor in /usr/sbin")

// Pooler is a PgBouncer in transaction mode, on loopback. It ends with this process, however that ends.
type Pooler struct {
	// Addr is its host and port.
	Addr      string
	keeper    *exec.Cmd
	keepAlive io.Closer
}

// Pool starts a pooler that has size connections to each database of the server, for one role.
func (s *Server) Pool(role string, size int) (*Pooler, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			return nil, ErrNoPooler
		}
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	// Taking turns makes each transaction of a client land on another server process.
	config := fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%d user=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
max_client_conn = 900
server_round_robin = 1
server_login_retry = 1
`, s.port, role, port, size)
	path := filepath.Join(s.dir, fmt.Sprintf("pgbouncer-%d.ini", port))
	if err := os.WriteFile(path, []byte(config), 0o644); err != nil { // it runs as another user
		return nil, err
	}
	p := &Pooler{Addr: fmt.Sprintf("127.0.0.1:%d", port)}
	p.keeper = s.command("/bin/sh", "-c", `"$0" --quiet "$1" & read line; kill -9 $!; wait`, program, path)
	if p.keepAlive, err = p.keeper.StdinPipe(); err != nil {
		return nil, err
	}
	if err := p.keeper.Start(); err != nil {
		return nil, err
	}
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		var conn net.Conn
		if conn, err = net.Dial("tcp", p.Addr); err == nil {
			return p, conn.Close()
		}
	}
	p.Close()
	return nil, fmt.Errorf("start PgBouncer: %w", err)
}

// Close ends the pooler.
func (p *Pooler) Close() {
	_ = p.keepAlive.Close()
	_ = p.keeper.Wait() // says that it was killed
}
