//go:build unix

package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// MailPassword opens every mailbox of [MailServers].
const MailPassword = "secret"

// ErrNoMailServers means that Exim or Dovecot is not installed.
var ErrNoMailServers = errors.New("install Debian's exim4-daemon-light and dovecot-imapd")

// MailServers are Exim and Dovecot on loopback. Exim delivers by the local part of an
// address, whatever its domain, and bounces the rest. It has no route to another host.
type MailServers struct {
	// SMTP and IMAP are a host and a port.
	SMTP, IMAP string

	dir     string
	running []*exec.Cmd
}

const eximConfig = `primary_hostname = mx.example
spool_directory = DIR/spool
log_file_path = DIR/exim-%slog
pid_file_path = DIR/exim.pid
exim_user = UID
exim_group = GID
deliver_drop_privilege = true
keep_environment =
notifier_socket =
local_interfaces = 127.0.0.1
daemon_smtp_ports = SMTP
tls_advertise_hosts =
acl_smtp_rcpt = accept
begin routers
local:
  driver = accept
  local_parts = NAMES
  transport = maildir
begin transports
maildir:
  driver = appendfile
  maildir_format
  return_path_add
  directory = DIR/mail/$local_part_data
`

const dovecotConfig = `base_dir = DIR/run
state_dir = DIR/run
log_path = DIR/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl = no
disable_plaintext_auth = no
default_internal_user = USER
default_internal_group = GROUP
default_login_user = USER
first_valid_uid = 1
mail_location = maildir:DIR/mail/%n
mail_fsync = never
passdb {
  driver = static
  args = password=` + MailPassword + `
}
userdb {
  driver = static
  args = uid=UID gid=GID home=DIR/mail/%n
}
service anvil {
  chroot =
}
service imap-login {
  chroot =
  inet_listener imap {
    port = IMAP
  }
  inet_listener imaps {
    port = 0
  }
}
`

// StartMail runs both servers, with a mailbox for each name. Call [MailServers.Stop] when done with them.
func StartMail(ctx context.Context, names ...string) (_ *MailServers, err error) {
	for _, program := range []string{"/usr/sbin/exim4", "/usr/sbin/dovecot"} {
		if _, err := os.Stat(program); err != nil {
			return nil, ErrNoMailServers
		}
	}
	s := &MailServers{}
	defer func() {
		if err != nil {
			err = fmt.Errorf("start the mail servers: %w\n%s", err, s.Log())
			s.Stop()
		}
	}()
	owner, err := user.Current()
	if err == nil && owner.Uid == "0" { // neither delivers as root
		owner, err = user.Lookup("nobody")
	}
	if err != nil {
		return nil, err
	}
	group, err := user.LookupGroupId(owner.Gid)
	if err != nil {
		return nil, err
	}
	var faults [3]error
	s.dir, faults[0] = os.MkdirTemp("", "potok-mail")
	s.SMTP, faults[1] = FreeAddr()
	s.IMAP, faults[2] = FreeAddr()
	uid, _ := strconv.Atoi(owner.Uid) // they are numbers on Unix
	gid, _ := strconv.Atoi(owner.Gid)
	if err := errors.Join(append(faults[:], os.Chown(s.dir, uid, gid))...); err != nil {
		return nil, err
	}
	port := func(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
	fill := strings.NewReplacer("DIR", s.dir, "UID", owner.Uid, "GID", owner.Gid, "USER", owner.Username,
		"GROUP", group.Name, "SMTP", port(s.SMTP), "IMAP", port(s.IMAP), "NAMES", strings.Join(names, " : "))
	for _, server := range []struct{ name, config, address, flags string }{
		{"exim4", eximConfig, s.SMTP, "-bdf -C"}, {"dovecot", dovecotConfig, s.IMAP, "-F -c"},
	} {
		config := filepath.Join(s.dir, server.name+".conf")
		if err := os.WriteFile(config, []byte(fill.Replace(server.config)), 0o644); err != nil {
			return nil, err
		}
		cmd := exec.Command("/usr/sbin/"+server.name, append(strings.Fields(server.flags), config)...)
		if os.Getuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
		}
		if err := s.run(ctx, cmd, server.address); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *MailServers) run(ctx context.Context, cmd *exec.Cmd, address string) error {
	log, err := os.Create(filepath.Join(s.dir, filepath.Base(cmd.Path)+"-output.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running = append(s.running, cmd)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
	}
	return fmt.Errorf("%s does not listen", cmd.Path)
}

// Log returns what both have logged so far.
func (s *MailServers) Log() (all string) {
	files, _ := filepath.Glob(filepath.Join(s.dir, "*log")) // the pattern is sound
	for _, file := range files {
		text, _ := os.ReadFile(file) // gone after Stop
		all += string(text)
	}
	return all
}

// Stop ends both servers, and removes their mail.
func (s *MailServers) Stop() {
	for _, cmd := range s.running {
		_ = cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
		_ = cmd.Wait()
	}
	_ = os.RemoveAll(s.dir)
}
