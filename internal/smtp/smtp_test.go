package smtp_test

import (
	"strings"
	"testing"

	"github.com/wneessen/go-mail"

	"github.com/potok/potok/internal/smtp"
	"github.com/potok/potok/internal/smtp/smtptest"
)

func TestSendsWithEachSecurity(t *testing.T) {
	for _, security := range []smtp.Security{smtp.StartTLS, smtp.TLS, smtp.Plain} {
		server := smtptest.Start(t, security == smtp.TLS)
		account, err := smtp.Parse("smtp://desk%40example.com:p%2Fw@"+server.Address, "Desk <desk@example.com>")
		if err != nil {
			t.Fatal(err)
		}
		send := func(to string) error {
			m := mail.NewMsg()
			_ = m.To(to)
			m.SetBodyString(mail.TypeTextPlain, "hello")
			return account.Send(t.Context(), m)
		}
		account.Security = security
		if err := send("a@example.com"); (err == nil) != (security == smtp.Plain) {
			t.Errorf("security %d with an unknown certificate: %v", security, err)
		}
		account.TLS = server.ClientTLS
		if err := send("a@example.com"); err != nil {
			t.Fatal(err)
		}
		got := server.Received()[0]
		if got.Login != "desk@example.com:p/w" || got.From != "desk@example.com" ||
			got.Encrypted == (security == smtp.Plain) {
			t.Errorf("security %d: %+v", security, got)
		}
		if busy := send("busy@example.com"); !smtp.Permanent(send("unknown@example.com")) || busy == nil ||
			smtp.Permanent(busy) {
			t.Errorf("security %d: refusals are not told apart", security)
		}
	}
}

func TestParse(t *testing.T) {
	for url, want := range map[string]smtp.Account{
		"smtp://mail.example.com":            {Port: 587, Security: smtp.StartTLS},
		"smtps://mail.example.com/":          {Port: 465, Security: smtp.TLS},
		"smtp://mail.example.com:25?tls=off": {Port: 25, Security: smtp.Plain},
		"smtp://localhost:1025":              {Port: 1025, Security: smtp.Plain},
	} {
		if got, err := smtp.Parse(url, "a@example.com"); err != nil || got.Port != want.Port ||
			got.Security != want.Security {
			t.Errorf("%s: %+v, %v", url, got, err)
		}
	}
	for _, url := range []string{"mail.example.com", "smtp://u:hunter2/x@host", "smtp://u:hunter2@host?tls=maybe", ""} {
		if _, err := smtp.Parse(url, "a@example.com"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
