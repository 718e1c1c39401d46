// Package smtptest is a mail server on loopback, for tests.
package smtptest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net"
	"net/http/httptest"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Mail is a message as the server took it.
type Mail struct {
	From, Data string
	To         []string
	// Login is "user:password", if the client logged in.
	Login     string
	Encrypted bool
}

// Server refuses recipients that begin with "unknown" for good, and those that begin with "busy" for now.
type Server struct {
	// Address is the host and the port.
	Address string
	// ClientTLS trusts the server.
	ClientTLS *tls.Config

	tls  *tls.Config
	mu   sync.Mutex
	mail []Mail
}

// Start returns a server that offers STARTTLS, or with implicitTLS one that expects TLS at once.
func Start(t testing.TB, implicitTLS bool) *Server {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	s := &Server{
		tls: &tls.Config{Certificates: certified.TLS.Certificates}, ClientTLS: &tls.Config{RootCAs: x509.NewCertPool()},
	}
	s.ClientTLS.RootCAs.AddCert(certified.Certificate())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	s.Address = listener.Addr().String()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if implicitTLS {
				conn = tls.Server(conn, s.tls)
			}
			go s.serve(conn, Mail{Encrypted: implicitTLS})
		}
	}()
	return s
}

// Received returns the mail so far.
func (s *Server) Received() []Mail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.mail)
}

func (s *Server) serve(conn net.Conn, m Mail) {
	defer conn.Close()
	text := textproto.NewConn(conn)
	for reply := "220 ready"; text.PrintfLine("%s", reply) == nil; {
		line, err := text.ReadLine()
		if err != nil {
			return
		}
		verb, rest, _ := strings.Cut(line, " ")
		_, address, _ := strings.Cut(rest, "<")
		address, _, _ = strings.Cut(address, ">")
		switch reply = "250 ok"; strings.ToUpper(verb) {
		case "STARTTLS":
			_ = text.PrintfLine("220 go on")
			text, m.Encrypted = textproto.NewConn(tls.Server(conn, s.tls)), true
			_, _ = text.ReadLine() // the second greeting
			fallthrough
		case "EHLO":
			reply = "250-hello\r\n250-STARTTLS\r\n250-8BITMIME\r\n250 AUTH PLAIN"
		case "AUTH":
			login, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(rest, "PLAIN "))
			m.Login, reply = strings.ReplaceAll(strings.TrimPrefix(string(login), "\x00"), "\x00", ":"), "235 ok"
		case "MAIL":
			m.From, m.To = address, nil
		case "RCPT":
			if m.To = append(m.To, address); strings.HasPrefix(address, "unknown") {
				reply = "550 no such user"
			} else if strings.HasPrefix(address, "busy") {
				reply = "451 try later"
			}
		case "DATA":
			_ = text.PrintfLine("354 go on")
			data, err := text.ReadDotBytes()
			if err != nil {
				return
			}
			m.Data = string(data)
			s.mu.Lock()
			s.mail = append(s.mail, m)
			s.mu.Unlock()
		case "QUIT":
			reply = "221 bye"
		}
	}
}
