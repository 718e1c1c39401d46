package mail

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// consentPath is the page of the web app to which a provider sends the browser back.
const consentPath = "/mail-consent"

// OAuth is a client at the provider of a mailbox.
type OAuth struct {
	TokenURL string `json:"tokenUrl"`
	AuthURL  string `json:"authUrl,omitempty" doc:"Where a person signs in. Without it or a refresh token, the client logs in as itself."`
	ClientID string `json:"clientId"`
	Scope    string `json:"scope,omitempty"`
}

func (o OAuth) tidy() (OAuth, error) {
	o = OAuth{strings.TrimSpace(o.TokenURL), strings.TrimSpace(o.AuthURL), strings.TrimSpace(o.ClientID),
		strings.Join(strings.Fields(o.Scope), " ")}
	if o == (OAuth{}) {
		return o, nil
	}
	for _, address := range []string{o.TokenURL, cmp.Or(o.AuthURL, o.TokenURL)} {
		u, err := url.Parse(address)
		if err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
			return o, invalid("the OAuth address %.200q must begin with https://", address)
		}
	}
	if o.ClientID == "" || len(encode(o)) > maxSetting {
		return o, invalid("OAuth needs a client id, and settings of at most %d bytes", maxSetting)
	}
	return o, nil
}

func (s *Service) oauthConfig(m *Mailbox) *oauth2.Config {
	return &oauth2.Config{ClientID: m.OAuth.ClientID, ClientSecret: m.secrets.ClientSecret,
		Scopes: strings.Fields(m.OAuth.Scope), RedirectURL: s.options.URL + consentPath,
		Endpoint: oauth2.Endpoint{AuthURL: m.OAuth.AuthURL, TokenURL: m.OAuth.TokenURL}}
}

// withClient makes the token requests of a context keep to the hosts that the mailbox may reach.
func (m *Mailbox) withClient(ctx context.Context) context.Context {
	transport := &http.Transport{DialContext: m.dialer().DialContext, DisableKeepAlives: true}
	if m.trusted {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: transport, Timeout: connectTimeout})
}

// accessToken also stores the refresh token, if the provider has replaced it.
func (s *Service) accessToken(ctx context.Context, m *Mailbox) (string, error) {
	config := s.oauthConfig(m)
	source := config.TokenSource(m.withClient(ctx), &oauth2.Token{RefreshToken: m.secrets.RefreshToken})
	switch {
	case m.secrets.RefreshToken != "":
	case m.OAuth.AuthURL != "":
		return "", fault.Errorf("nobody has signed in to this mailbox at its provider yet")
	default:
		own := clientcredentials.Config{ClientID: config.ClientID, ClientSecret: config.ClientSecret,
			TokenURL: m.OAuth.TokenURL, Scopes: config.Scopes}
		source = own.TokenSource(m.withClient(ctx))
	}
	token, err := source.Token()
	if err != nil {
		return "", noToken(err)
	}
	stored, _ := s.unseal(m.sealed) // then it has no token to replace
	if old := m.secrets.RefreshToken; old != "" && token.RefreshToken != old {
		m.secrets.RefreshToken = token.RefreshToken
		if stored.RefreshToken == old {
			stored.RefreshToken = token.RefreshToken
			err = s.reseal(ctx, s.db, m, stored)
		}
	}
	return token.AccessToken, err
}

// reseal replaces the stored secrets, unless someone else has.
func (s *Service) reseal(ctx context.Context, q db.Querier, m *Mailbox, secrets MailboxSecrets) error {
	sealed, err := s.seal(secrets)
	if err == nil {
		_, err = q.Exec(ctx, "UPDATE potok_mailboxes SET secrets = $3 WHERE id = $1 AND secrets = $2", m.ID, m.sealed,
			sealed)
		m.sealed = sealed
	}
	return err
}

// noToken repeats only what RFC 6749 defines of a refusal, and not a whole page.
func noToken(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		cause := strings.TrimSpace(refusal.ErrorCode + " " + refusal.ErrorDescription)
		return fault.Errorf("the OAuth provider gives no token: %.300s", cmp.Or(cause, refusal.Response.Status))
	}
	return fault.Errorf("the OAuth provider gives no token: %v", err)
}

// xoauth2 is the SASL mechanism of Gmail and Microsoft 365.
type xoauth2 struct{ user, token string }

func (x xoauth2) Start() (string, []byte, error) {
	return "XOAUTH2", []byte("user=" + x.user + "\x01auth=Bearer " + x.token + "\x01\x01"), nil
}

// Next answers the details of a refusal, after which the server refuses.
func (xoauth2) Next([]byte) ([]byte, error) { return []byte{}, nil }

// consent is a sign-in at the provider that has been begun.
type consent struct {
	State, Verifier, User string
	Expires               time.Time
}

// MailboxConsent is where to send the browser.
type MailboxConsent struct {
	URL string `json:"url"`
}

// BeginConsent returns the provider's page on which a person lets the desk read a mailbox.
func (s *Service) BeginConsent(
	ctx context.Context, actor access.Actor, workspace string, id int64,
) (MailboxConsent, error) {
	m, err := s.mailbox(ctx, actor, workspace, id)
	if err != nil {
		return MailboxConsent{}, err
	}
	if m.OAuth.AuthURL == "" {
		return MailboxConsent{}, fault.New(fault.ErrState, "the mailbox has no OAuth sign-in address")
	}
	c := consent{rand.Text(), oauth2.GenerateVerifier(), actor.Name, time.Now().Add(15 * time.Minute)}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(c.Verifier), oauth2.AccessTypeOffline,
		oauth2.SetAuthURLParam("login_hint", m.Username)}
	if !strings.Contains(m.OAuth.Scope, "offline_access") { // Google gives a refresh token only with a fresh consent
		options = append(options, oauth2.ApprovalForce)
	}
	_, err = s.db.Exec(ctx, "UPDATE potok_mailboxes SET consent = $2 WHERE id = $1", id, encode(c))
	return MailboxConsent{s.oauthConfig(&m).AuthCodeURL(c.State, options...)}, err
}

// ConsentCode is what the provider has sent the browser back with.
type ConsentCode struct {
	Code  string `json:"code"`
	State string `json:"state"`
}

// FinishConsent exchanges the code for a refresh token, and has the mailbox read.
func (s *Service) FinishConsent(
	ctx context.Context, actor access.Actor, workspace string, id int64, c ConsentCode,
) error {
	m, err := s.mailbox(ctx, actor, workspace, id)
	if err != nil {
		return err
	}
	if m.consent.State != c.State || m.consent.User != actor.Name || time.Now().After(m.consent.Expires) {
		return fault.New(fault.ErrState, "this sign-in is not the one that you began, or it has expired; sign in again")
	}
	token, err := s.oauthConfig(&m).Exchange(m.withClient(ctx), c.Code, oauth2.VerifierOption(m.consent.Verifier))
	if err != nil {
		return invalid("%v", noToken(err))
	}
	m.secrets.RefreshToken = token.RefreshToken
	if token.RefreshToken == "" {
		return invalid("the OAuth provider gave no refresh token; add offline_access to the scope")
	}
	return s.db.Write(ctx, func(tx db.Tx) error {
		if err := s.reseal(ctx, tx, &m, m.secrets); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `UPDATE potok_mailboxes SET consent = '', holder = '', next_fetch = 0, failing = 0,
			failure = '' WHERE id = $1`, id)
		if err != nil {
			return err
		}
		return auth.Record(ctx, tx, actor, auth.Entry{Action: "set-mailbox", Tenant: &workspace, Target: m.String(),
			Changes: []auth.AuditChange{{Field: "password"}}})
	})
}
