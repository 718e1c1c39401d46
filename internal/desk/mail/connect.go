package mail

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/potok/potok/internal/fault"
)

// connectTimeout bounds all from dialling to the opened folder.
const connectTimeout = 20 * time.Second

var sharedAddresses = netip.MustParsePrefix("100.64.0.0/10") // RFC 6598

// dialer keeps a workspace's administrator from reaching into the server's own network.
func (m *Mailbox) dialer() *net.Dialer {
	return &net.Dialer{Timeout: connectTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		ip := to.Addr().Unmap()
		if err == nil && !m.trusted && (!ip.IsGlobalUnicast() || ip.IsPrivate() || sharedAddresses.Contains(ip)) {
			return errPrivate
		}
		return err
	}}
}

var errPrivate = fault.Errorf("its address is private, so an administrator of the whole server must save this mailbox")

// connection is a login with the mailbox's folder open. It ends with its context.
type connection struct {
	*imapclient.Client
	folder *imap.SelectData
	// news gets a value when the server announces mail.
	news chan struct{}
}

func (s *Service) connect(ctx context.Context, m *Mailbox, readOnly bool) (*connection, error) {
	conn, err := m.dialer().DialContext(ctx, "tcp", m.address())
	if errors.Is(err, errPrivate) {
		err = errPrivate
	}
	if err != nil {
		return nil, fault.Errorf("the mail server %s cannot be reached: %v", m.address(), err)
	}
	hangUp := func() { _ = conn.Close() }
	context.AfterFunc(ctx, hangUp)
	defer time.AfterFunc(connectTimeout, hangUp).Stop()
	c := &connection{news: make(chan struct{}, 1)}
	if c.Client, err = c.greet(ctx, conn, m); err != nil {
		return nil, fault.Errorf("%s does not answer as an IMAP server; check the port and the encryption, "+
			"which are usually 993 with TLS or 143 with STARTTLS: %v", m.address(), err)
	}
	if m.OAuth.TokenURL == "" {
		err = c.Login(m.Username, m.secrets.Password).Wait()
	} else if token, failure := s.accessToken(ctx, m); failure != nil {
		return nil, failure
	} else {
		err = c.Authenticate(xoauth2{m.Username, token})
	}
	if err != nil {
		return nil, fault.Errorf("the mail server refuses the login of %s: %v", m.Username, err)
	}
	if c.folder, err = c.Select(m.Folder, &imap.SelectOptions{ReadOnly: readOnly}).Wait(); err != nil {
		return nil, fault.Errorf("the folder %q cannot be opened; the mailbox has: %.500s", m.Folder, c.folders())
	}
	c.folder.UIDNext = max(c.folder.UIDNext, 1)
	return c, nil
}

func (c *connection) greet(ctx context.Context, conn net.Conn, m *Mailbox) (*imapclient.Client, error) {
	config := &tls.Config{ServerName: m.Host}
	if m.Certificate != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(m.Certificate))
	}
	options := &imapclient.Options{TLSConfig: config, UnilateralDataHandler: &imapclient.UnilateralDataHandler{
		Mailbox: func(*imapclient.UnilateralDataMailbox) {
			select {
			case c.news <- struct{}{}:
			default:
			}
		}}}
	switch m.Security {
	case "starttls":
		return imapclient.NewStartTLS(conn, options)
	case "tls":
		secured := tls.Client(conn, config)
		if err := secured.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		conn = secured
	}
	client := imapclient.New(conn, options)
	return client, client.WaitGreeting()
}

func (c *connection) folders() string {
	var names []string
	listed, _ := c.List("", "*", nil).Collect() // it only helps with another error
	for _, folder := range listed {
		names = append(names, folder.Mailbox)
	}
	return strings.Join(names, ", ")
}

// folderState is what a look at a mailbox shows.
type folderState struct {
	validity, messages uint32
	next               imap.UID
	checker            string
}

func (s *Service) inspect(ctx context.Context, m *Mailbox) (folderState, error) {
	ctx, hangUp := context.WithTimeout(ctx, connectTimeout+5*time.Second)
	defer hangUp()
	c, err := s.connect(ctx, m, true)
	if err != nil {
		return folderState{}, err
	}
	state := folderState{validity: c.folder.UIDValidity, messages: c.folder.NumMessages, next: c.folder.UIDNext}
	if state.messages == 0 {
		return state, nil
	}
	header := &imap.FetchItemBodySection{Peek: true, Specifier: imap.PartSpecifierHeader,
		Partial: &imap.SectionPartial{Size: 64 << 10}}
	newest, _ := c.Fetch(imap.SeqSetNum(state.messages), &imap.FetchOptions{ // a broken mail is no failure of the test
		BodySection: []*imap.FetchItemBodySection{header}}).Collect()
	if len(newest) > 0 && len(newest[0].BodySection) > 0 {
		parsed, _ := parseSafely(bytes.NewReader(newest[0].BodySection[0].Bytes), 0) // it has no body
		state.checker = parsed.Checker()
	}
	return state, nil
}
